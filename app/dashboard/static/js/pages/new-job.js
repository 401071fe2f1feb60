// The form of any kind, made from its schema. The query gives first values, and `like` names a job to copy.

import { Refusal, get, send } from "../api.js";
import { fill, h, prose } from "../dom.js";
import { checker } from "../forms/checker.js";
import { fieldsOf, valuesOf } from "../forms/fields.js";
import { takesTerms } from "../forms/formula.js";
import { arranged } from "../forms/layout.js";
import { loadOffers } from "../forms/offers.js";
import { mayWrite, state } from "../state.js";
import { heading, readOnlyNotice, whileBusy } from "../widgets.js";

export async function newJobPage({ kind, query: { like, ...given }, signal }) {
  if (!state.kinds.has(kind)) throw new Refusal(`There is no job kind '${kind}'.`, 404);
  const { title, summary, spec_schema: root } = state.kinds.get(kind);
  const header = heading(title, { above: h("a", { href: "#/new" }, "New job"), below: h("p.quiet", prose(summary)) });
  if (!mayWrite()) return [header, readOnlyNotice()];

  const { kind: _, ...properties } = root.properties;
  const offers = await loadOffers(root);
  const first = like
    ? { ...(await get(`/v1/jobs/${encodeURIComponent(like)}/spec`)), ...given }
    : firstValues(root, offers, given);
  const form = { fields: [], spec: () => ({ kind, ...valuesOf(form.fields) }) };
  const [body, submit, check] = [h(".stack"), h("button.primary", "Run"), checker(form, signal)];

  function build(values) {
    const offer = (name, refers) => offers.options(name, refers, values.network_id);
    form.fields = fieldsOf({ ...root, properties }, values, {
      root,
      offer,
      network: offers.network(values.network_id),
    });
    const set = form.spec();
    const isData = (schema) => (schema["x-refers"] ?? "job") !== "job" && !values.fit_id;
    fill(
      body,
      arranged(form.fields, ({ name, schema }) => name in set || isData(schema)),
    );
  }

  /** Another network has other attributes and other jobs to offer. */
  function onchange({ target }) {
    const networkField = () => form.fields.find(({ name }) => name === "network_id")?.control;
    if (target !== networkField()) return;
    build(form.spec());
    networkField().focus();
  }

  async function run() {
    const [fault] = await check.now(true);
    const blamed = fault?.field ?? fault?.detail.match(/`(\w+)`/)?.[1];
    if (fault) return reveal(form.fields.find(({ name }) => name === blamed));
    location.hash = `#/jobs/${(await send("POST", "/v1/jobs", form.spec())).id}`;
  }

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(submit, run);
  }

  build(first);
  check.now(false);
  return [
    header,
    h("form.card", { onsubmit, onchange, oninput: check.soon }, body, h(".launch", check.element, submit)),
  ];
}

/** A required network is the newest unless one is given, and a required formula starts with `edges`. */
function firstValues({ properties, required = [] }, offers, given) {
  const values = {};
  for (const name of required) {
    const { "x-refers": refers, type } = properties[name];
    if (refers && refers !== "job" && type === "string") values[name] = offers.lists[refers][0]?.id;
    if (name === "formula" && takesTerms(properties[name])) values[name] = "edges";
  }
  return { ...values, ...given };
}

function reveal(field) {
  field?.element.closest("details")?.setAttribute("open", "");
  field?.element.querySelector("input, select, textarea")?.focus();
}
