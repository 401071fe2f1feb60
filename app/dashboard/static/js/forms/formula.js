// A formula as text, with a builder that adds terms from the catalogue on the network's own attributes.

import { fill, h, prose } from "../dom.js";
import { state } from "../state.js";
import { ask, button } from "../widgets.js";
import { menu } from "./inputs.js";

const PARTS = { Form: "the forming of ties", Persist: "the keeping of ties" };
const LONGEST_GLOSS = 48;

const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
const exampleOf = (schema) => schema.examples?.[0] ?? "edges";
const isSeparable = (schema) => exampleOf(schema).startsWith("Form(");

/** The least formula that can be run. */
export const firstFormula = (schema) =>
  isSeparable(schema) ? "Form(~edges) + Persist(~edges)" : exampleOf(schema).split(" +")[0];

export function formulaInput(schema, value, { network, ofCounts }) {
  const placeholder = schema.examples && `As in: ${schema.examples[0]}`;
  const element = h("textarea", { rows: 2, spellcheck: "false", autocapitalize: "off", placeholder }, value);
  function add(term, part) {
    element.value = withTerm(element.value.replace(/[\s+]+$/, ""), term, part);
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const terms = schema["x-names"] !== "effects" && builder(network, isSeparable(schema), ofCounts, add);
  return {
    element,
    after: terms.element,
    unsaved: terms.unsaved,
    read: () => element.value.trim() || undefined,
    isWide: true,
  };
}

/** At the end of the formula, or of one of its parts. */
function withTerm(formula, term, part) {
  const start = part ? formula.search(new RegExp(`\\b${part}\\(`)) : -1;
  const end = start < 0 ? -1 : closing(formula, start);
  if (end >= 0) return `${formula.slice(0, end)} + ${term}${formula.slice(end)}`;
  return [formula, part ? `${part}(~${term})` : term].filter(Boolean).join(" + ");
}

/** The place of the parenthesis that closes the first one from `start` on. Those in quotes do not count. */
function closing(formula, start) {
  let depth = 0;
  for (const { 0: mark, index } of formula.slice(start).matchAll(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()]/g)) {
    depth += (mark === "(") - (mark === ")");
    if (mark === ")" && !depth) return start + index;
  }
  return -1;
}

function suits(term, network, hasWaves, ofCounts) {
  if (ofCounts ? !term.of_counts && !term.dyad_independent : term.of_counts) return false;
  if (term.needs_waves && !hasWaves) return false;
  if (!network || term.networks === "any") return true;
  if (term.networks === "two-mode") return Boolean(network.mode_sizes);
  return term.networks === (network.directed ? "directed" : "undirected");
}

/** Its name, and the beginning of its description. */
function gloss({ name, description }) {
  const words = description.replaceAll("`", "").match(/^[^.;:]*/)[0];
  return `${name}: ${words.length > LONGEST_GLOSS ? `${words.slice(0, LONGEST_GLOSS).replace(/\W+\w*$/, "")}…` : words}`;
}

function builder(network, hasWaves, ofCounts, add) {
  const terms = state.terms.filter((term) => suits(term, network, hasWaves, ofCounts));
  const group = (label) =>
    h(
      "optgroup",
      { label },
      terms.filter(({ topic }) => topic === label).map((term) => h("option", { value: term.name }, gloss(term))),
    );
  const choice = h("select", { onchange: showTerm }, [...new Set(terms.map(({ topic }) => topic))].map(group));
  const part = hasWaves && menu([...Object.entries(PARTS), ["", "the next wave as a whole"]]);
  const [place, about] = [h(".arguments"), h("p.note")];
  const adder = button("Add to the formula", addTerm);
  let [parts, isPending] = [[], false];

  function written() {
    const given = parts.map((each) => each.write()).filter(Boolean);
    return given.length ? `${choice.value}(${given.join(", ")})` : choice.value;
  }

  function addTerm() {
    isPending = false;
    add(written(), part && part.read());
  }

  function showTerm() {
    const term = terms.find(({ name }) => name === choice.value);
    const signature = term.usage.match(/\((.*)\)/)?.[1].split(/, (?![^(]*\))/) ?? [];
    parts = signature.map((each, position) => argument(each.split("="), position, network));
    adder.disabled = parts.some((each) => each.impossible);
    fill(
      place,
      parts.map((each) => each.element),
    );
    fill(about, prose(term.description), adder.disabled && " This network has nothing to apply it to.");
  }

  /** Enter in an argument would otherwise run the job without the term. */
  function onkeydown(event) {
    if (event.key !== "Enter" || event.target === adder) return;
    event.preventDefault();
    adder.click();
  }

  /** Resolves to false if the user goes back. They are asked once. */
  async function unsaved() {
    if (!isPending || adder.disabled) return true;
    isPending = false;
    const words = h("p", h("code", written()), " is chosen, but is not in the formula. To run without it, go back and run again.");
    const isWanted = await ask("Add this term first?", words, "Add it and run");
    if (isWanted) addTerm();
    return isWanted;
  }

  if (network?.attributes.length) choice.value = "nodematch";
  showTerm();
  const element = h(
    ".builder.nested",
    { role: "group", "aria-label": "Add a term", onkeydown, oninput: () => (isPending = true) },
    h("label.term", "Term", choice),
    place,
    part && h("label", "For", part.element),
    adder,
    about,
  );
  return { element, unsaved };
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

/** `usual` is the default as R writes it, if there is one. */
function argument([name, usual], position, network) {
  const named = (text) => (position === 0 ? text : `${name}=${text}`);
  const isAttribute = /attr$|^by$/.test(name);
  if (isAttribute || name === "x") {
    const all = isAttribute ? network?.attributes.map((attribute) => attribute.name) : network?.pair_covariates;
    const names = withStems(all, network?.waves);
    const options = names?.map((each) => [each, each]);
    const input = names ? menu(options, undefined, usual && "None") : { element: h("input") };
    const chosen = () => (names ? input.read() : input.element.value);
    return {
      element: h("label", name === "x" ? "Covariate" : name === "attr" ? "Attribute" : name, input.element),
      write: () => (chosen() || !usual) && named(quoted(chosen() ?? "")),
      impossible: !usual && names?.length === 0,
    };
  }
  if (/^(TRUE|FALSE)$/.test(usual) && !/^(.*levels2?|nodes)$/.test(name)) {
    // An estimated decay is slower and often poorly determined, so it is the user's choice.
    const box = h("input", { type: "checkbox", checked: usual === "TRUE" || name === "fixed" });
    const text = () => (box.checked ? "TRUE" : "FALSE");
    return { element: h("label.flag", box, name), write: () => text() !== usual && `${name}=${text()}` };
  }
  const input = h("input", { value: usual ?? "2", spellcheck: "false" });
  function write() {
    const text = input.value.trim();
    return text && (text !== usual || name === "decay") && named(text);
  }
  return { element: h("label", name, input), write };
}
