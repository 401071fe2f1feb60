// A labelled control for any schema. `context` has the root schema, the chosen network, and the ids on offer.

import { fill, h, newId, prose } from "../dom.js";
import { inWords } from "../format.js";
import { button } from "../widgets.js";
import { formulaInput } from "./formula.js";
import { checkboxes, commaList, json, line, menu, radios, rows, spoken } from "./inputs.js";
import { isChoice, isScalar, namedValues, resolve, same } from "./schema.js";

const optionsOf = (schema) => namedValues(schema).map((value) => [value, spoken(value)]);

/** A field for each of an object's properties. */
export function fieldsOf(schema, values, context) {
  return Object.entries(schema.properties).map(([name, property]) => {
    const required = schema.required?.includes(name) ?? false;
    return field(name, resolve(property, context.root), values?.[name] ?? undefined, required, context);
  });
}

/** What is left at its default is left out, for the service to fill in. */
export function valuesOf(fields) {
  const isUsual = (value, { schema, required }) =>
    schema.default == null ? !required && (same(value, []) || same(value, {})) : same(value, schema.default);
  const values = fields
    .map((each) => [each.read(), each])
    .filter(([value, each]) => value !== undefined && !isUsual(value, each));
  return Object.fromEntries(values.map(([value, { name }]) => [name, value]));
}

function field(name, schema, value, required, context) {
  // A choice that the user must make, and whose description asks a question, is put as that question.
  const isQuestion = schema.default === undefined && isChoice(schema) && schema.description?.includes("?");
  const input = isQuestion
    ? radios(optionsOf(schema), value)
    : inputFor(name, schema, value ?? schema.default ?? undefined, required, context);
  const [, question, explanation] = isQuestion ? schema.description.match(/^(.*?\?)\s*(.*)$/s) : [];
  const words = question ?? schema.title ?? name;
  // Messages and descriptions call a field by its name in the API.
  const title = [prose(words), words.toLowerCase() !== inWords(name) && h("code", { "aria-hidden": "true" }, name)];
  const about = explanation ?? schema.description;
  const note = about ? h("p.note", { id: newId() }, prose(about)) : null;
  const wide = isQuestion ? ".wide.question" : input.isWide ? ".wide" : "";
  let element;
  if (input.isGroup) {
    const parts = input.isWide ? [note, input.element] : [input.element, note];
    element = h(`fieldset.field${wide}`, { "aria-describedby": note?.id }, h("legend", title), parts);
  } else {
    input.element.id = newId();
    if (note) input.element.setAttribute("aria-describedby", note.id);
    if (required) input.element.ariaRequired = "true";
    element = h(`.field${wide}`, h("label", { for: input.element.id }, title), input.element, input.after, note);
  }
  element.dataset.field = name;
  return { name, schema, required, element, control: input.element, read: input.read, unsaved: input.unsaved };
}

function inputFor(name, schema, value, required, context) {
  const blank = required ? "Choose…" : "None";
  if (schema["x-refers"]) return references(context.offer(name, schema["x-refers"]), schema, value, blank);
  if (schema["x-names"] === "attribute" && context.network) {
    const options = context.network.attributes.map((attribute) => [attribute.name, attribute.name]);
    return schema.type === "array" ? checkboxes(options, value) : menu(options, value, blank);
  }
  if (name.endsWith("formula")) return formulaInput(schema, value, context);
  if (isChoice(schema))
    return menu(optionsOf(schema), value, schema.default == null ? (required ? blank : "Automatic") : undefined);
  if (isScalar(schema)) return line(schema, value);
  if (schema.properties) return nested(schema, value, required, context);
  if (schema.members?.every((member) => member.properties)) return alternatives(schema, value, required, context);
  if (schema.type !== "array" || !schema.items) return json(schema, value);
  const item = resolve(schema.items, context.root);
  if (isChoice(item)) return checkboxes(optionsOf(item), value);
  if (isScalar(item)) return commaList(item, value);
  const cell = item.type === "array" && resolve(item.prefixItems?.[0] ?? item.items ?? {}, context.root);
  if (cell && isScalar(cell)) return rows(cell, value);
  return item.properties ? repeated(item, value, context) : json(schema, value);
}

function references(options, schema, value, blank) {
  if (schema.type !== "array")
    return { ...menu(options, value, options.length ? blank : "There are none yet"), isWide: true };
  const input = checkboxes(options, typeof value === "string" ? value.split(",") : value);
  input.element.classList.add("long");
  if (!options.length) fill(input.element, h("p.note", "There are none yet."));
  return { ...input, isWide: true };
}

function nested(schema, value, required, context) {
  const fields = fieldsOf(schema, value, context);
  const element = h(
    ".fields.nested",
    { onchange: hideMoot },
    fields.map((each) => each.element),
  );
  const conditional = fields.filter((each) => each.schema["x-matters-with"]);

  /** A question that matters only with some other answers waits for one of those. Till then, any answer will do. */
  function hideMoot() {
    const values = valuesOf(fields);
    for (const each of conditional) each.element.hidden = !each.schema["x-matters-with"].some((name) => values[name]);
  }
  hideMoot();

  function read() {
    const values = valuesOf(fields);
    for (const { name, schema, element } of conditional)
      if (element.hidden && Object.keys(values).length) values[name] ??= namedValues(schema).at(-1);
    return required || Object.keys(values).length ? values : undefined;
  }
  return { element, read, isGroup: true, isWide: true };
}

/** One of several shapes of object. */
function alternatives(schema, value, required, context) {
  const fits = (member) =>
    Object.entries(value).every(
      ([name, given]) => (member.properties[name]?.const ?? given) === given && name in member.properties,
    );
  const chosen = value && schema.members.find(fits);
  const inputs = schema.members.map((member) => nested(member, member === chosen ? value : undefined, true, context));
  const options = schema.members.map((member, place) => [place, member.description ?? member.title]);
  const choice = menu(options, chosen && schema.members.indexOf(chosen), required ? "Choose…" : "None");
  const showChosen = () => inputs.forEach((input, place) => (input.element.hidden = place !== choice.read()));
  Object.assign(choice.element, { ariaLabel: schema.title, onchange: showChosen });
  showChosen();
  function read() {
    const constants = Object.entries(schema.members[choice.read()]?.properties ?? {}).filter(
      ([, each]) => "const" in each,
    );
    const values = inputs[choice.read()]?.read();
    return values && { ...values, ...Object.fromEntries(constants.map(([name, each]) => [name, each.const])) };
  }
  return {
    element: h(
      "div",
      choice.element,
      inputs.map((input) => input.element),
    ),
    read,
    isGroup: true,
    isWide: true,
  };
}

/** A list of objects. */
function repeated(item, values = [], context) {
  const entries = new Set();
  const adder = button("Add one", () => add().querySelector("input, select")?.focus());
  const element = h("div", adder);
  const changed = () => element.dispatchEvent(new Event("input", { bubbles: true }));
  function add(value) {
    const entry = nested(item, value, true, context);
    const remove = () => {
      entries.delete(entry);
      entry.element.remove();
      adder.focus();
      changed();
    };
    entry.element.append(h(".wide", button("Remove", remove, ".link")));
    entries.add(entry);
    adder.before(entry.element);
    changed();
    return entry.element;
  }
  values.forEach((value) => add(value));
  const read = () => (entries.size ? [...entries].map((entry) => entry.read()) : undefined);
  return { element, read, isGroup: true, isWide: true };
}
