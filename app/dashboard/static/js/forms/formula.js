// A formula as text, with a builder that adds terms from the catalogue on the network's own attributes.

import { fill, h, prose } from "../dom.js";
import { state } from "../state.js";
import { button } from "../widgets.js";
import { menu } from "./inputs.js";

const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

export const takesTerms = (schema) => schema["x-names"] !== "effects";

export function formulaInput(schema, value, network) {
  const placeholder = schema.examples && `As in: ${schema.examples[0]}`;
  const element = h("textarea", { rows: 2, spellcheck: "false", autocapitalize: "off", placeholder }, value);
  function append(term) {
    const before = element.value.replace(/[\s+]+$/, "");
    element.value = before ? `${before} + ${term}` : term;
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return {
    element,
    after: takesTerms(schema) && builder(network, append),
    read: () => element.value.trim() || undefined,
    isWide: true,
  };
}

function builder(network, append) {
  const unsuitable = network && (network.directed ? "undirected" : "directed");
  const terms = state.terms.filter((term) => term.networks !== unsuitable);
  const group = (label, independent) => {
    const members = terms.filter((term) => term.dyad_independent === independent);
    return h(
      "optgroup",
      { label },
      members.map(({ name }) => h("option", name)),
    );
  };
  const choice = h(
    "select",
    { onchange: showTerm },
    group("Ties and attributes", true),
    group("Dependence between ties", false),
  );
  const [place, about] = [h(".arguments"), h("p.note")];
  const adder = button("Add to the formula", () => {
    const written = parts.map((part) => part.write()).filter(Boolean);
    append(written.length ? `${choice.value}(${written.join(", ")})` : choice.value);
  });
  let parts;

  function showTerm() {
    const term = terms.find(({ name }) => name === choice.value);
    const signature = term.usage.match(/\((.*)\)/)?.[1].split(", ") ?? [];
    parts = signature.map((each, position) => argument(each.split("="), position, network));
    adder.disabled = parts.some((part) => part.impossible);
    fill(
      place,
      parts.map((part) => part.element),
    );
    fill(about, prose(term.description), adder.disabled && " This network has nothing to apply it to.");
  }

  /** Enter in an argument would otherwise run the job without the term. */
  function onkeydown(event) {
    if (event.key !== "Enter" || event.target === adder) return;
    event.preventDefault();
    adder.click();
  }

  if (network?.attributes.length) choice.value = "nodematch";
  showTerm();
  return h(
    ".builder.nested",
    { role: "group", "aria-label": "Add a term", onkeydown },
    h("label", "Term", choice),
    place,
    adder,
    about,
  );
}

/** A name that has a column for each wave is offered by its stem, which stands for the value at the time. */
function withStems(names, waves = []) {
  if (!names || waves.length < 2) return names;
  const ending = `_${waves[0].label}`;
  const stems = names
    .filter((name) => name.endsWith(ending))
    .map((name) => name.slice(0, -ending.length))
    .filter((stem) => waves.slice(0, -1).every(({ label }) => names.includes(`${stem}_${label}`)));
  const isOfWave = (name) => stems.some((stem) => waves.some(({ label }) => name === `${stem}_${label}`));
  return [...new Set([...stems, ...names.filter((name) => !isOfWave(name))])];
}

function argument([name, usual], position, network) {
  const offered = { attr: network?.attributes.map((attribute) => attribute.name), x: network?.pair_covariates };
  if (name in offered) {
    const names = withStems(offered[name], network?.waves);
    const input = names ? menu(names.map((each) => [each, each])) : { element: h("input") };
    const write = () => quoted(names ? input.read() : input.element.value);
    return {
      element: h("label", name === "x" ? "Covariate" : "Attribute", input.element),
      write,
      impossible: names?.length === 0,
    };
  }
  if (name === "fixed") return { write: () => "fixed=TRUE" }; // a decay is never estimated
  const input = h("input", { value: usual ?? "2", spellcheck: "false" });
  function write() {
    const text = input.value.trim();
    if (position === 0 && (usual === undefined || name === "decay")) return text;
    return text && text !== usual && `${name}=${text}`;
  }
  return { element: h("label", name, input), write };
}
