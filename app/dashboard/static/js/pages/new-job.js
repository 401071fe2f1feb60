// The form of any kind, made from its schema. The query gives first values, as `spec` in JSON, or as the job to be `like`.

import { Refusal, get, send } from "../api.js";
import { fill, h, prose } from "../dom.js";
import { checker } from "../forms/checker.js";
import { fieldsOf, valuesOf } from "../forms/fields.js";
import { firstFormula } from "../forms/formula.js";
import { arranged } from "../forms/layout.js";
import { loadOffers } from "../forms/offers.js";
import { mayWrite, state } from "../state.js";
import { heading, readOnlyNotice, whileBusy } from "../widgets.js";

export async function newJobPage({ kind, query: { like, spec, ...given }, signal }) {
  if (!state.kinds.has(kind)) throw new Refusal(`There is no job kind '${kind}'.`, 404);
  const { title, summary, spec_schema: root, start } = state.kinds.get(kind);
  const header = heading(title, { above: h("a", { href: "#/new" }, "New job"), below: h("p.quiet", prose(summary)) });
  if (!mayWrite()) return [header, readOnlyNotice()];

  const { kind: _, ...properties } = root.properties;
  const offers = await loadOffers(root);
  const draft = history.state?.draft ?? (spec && JSON.parse(spec));
  const copied = like && !draft && { ...(await get(`/v1/jobs/${encodeURIComponent(like)}/spec`)), ...given };
  const first = draft ?? (copied || { ...firstValues(root, offers, start), ...given });
  const form = { fields: [], spec: () => ({ kind, ...valuesOf(form.fields) }), giveWay };
  const filledIn = new Set(like || spec ? [] : Object.keys({ ...start, ...given }));
  const [body, submit, check] = [h(".stack"), h("button.primary", "Run"), checker(form, signal)];
  const changed = new Set();
  let hasRun = false;

  function build(values) {
    const offer = (name, refers) => offers.options(name, refers, values.network_id);
    form.fields = fieldsOf({ ...root, properties }, values, {
      root,
      offer,
      network: offers.network(values.network_id),
      ofCounts: Boolean(values.response),
    });
    const set = form.spec();
    const isData = (schema) => (schema["x-refers"] ?? "job") !== "job" && !values.fit_id;
    fill(
      body,
      arranged(form.fields, ({ name, schema }) => name in set || isData(schema)),
    );
  }

  /** Another network has other attributes and other jobs to offer, and a model of counts has other terms. */
  function onchange({ target }) {
    const name = form.fields.find(({ control }) => control === target)?.name;
    if (name !== "network_id" && name !== "response") return;
    build(form.spec());
    form.fields.find((field) => field.name === name).control.focus();
  }

  /** The history's entry keeps what was typed, through Reload and Back. */
  function oninput({ target }) {
    const name = form.fields.find((field) => field.element.contains(target))?.name;
    changed.add(name);
    filledIn.delete(name);
    check.soon();
    keepDraft();
  }
  const keepDraft = () => history.replaceState({ draft: form.spec() }, "");

  /** What the page filled in is taken back if it clashes with what the user has set. True if anything was. */
  function giveWay(fault) {
    const [words, values] = [fault.detail.match(/\w+/g), form.spec()];
    const isClash = (field) => filledIn.has(field.name) && !field.required && words.includes(field.name);
    const clashing = words.some((word) => changed.has(word) && word in values) ? form.fields.filter(isClash) : [];
    for (const { name, control } of clashing) {
      filledIn.delete(name);
      if (control.options) control.selectedIndex = 0;
      else control.value = "";
    }
    if (clashing.length) keepDraft();
    return clashing.length > 0;
  }

  async function run() {
    if (hasRun) return;
    for (const field of form.fields) if ((await field.unsaved?.()) === false) return;
    const [fault] = await check.now(true);
    const blamed = fault?.field ?? fault?.detail.match(/`(\w+)`/)?.[1];
    if (fault) return reveal(form.fields.find(({ name }) => name === blamed));
    const job = await send("POST", "/v1/jobs", form.spec());
    hasRun = true; // the form stays on show until the job's page is ready
    location.hash = `#/jobs/${job.id}`;
  }

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(submit, run);
  }

  build(first);
  check.now(false);
  return [
    header,
    h("form.card", { onsubmit, onchange, oninput }, body, h(".launch", check.element, submit)),
  ];
}

/** A required network is the newest that suits, and the rest starts from values that can be run. */
function firstValues({ properties, required = [] }, offers, start) {
  const values = { ...start };
  const newest = (all) => all.find((each) => (each.n_waves > 1) === ("waves" in properties)) ?? all[0];
  for (const name of required) {
    const { "x-refers": refers, type } = properties[name];
    if (refers && refers !== "job" && type === "string") values[name] = newest(offers.lists[refers])?.id;
    if (name === "formula") values[name] = firstFormula(properties[name]);
  }
  return values;
}

function reveal(field) {
  field?.element.closest("details")?.setAttribute("open", "");
  field?.element.querySelector("input, select, textarea")?.focus();
}
