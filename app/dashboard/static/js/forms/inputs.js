// The plain inputs. Each is `{element, read}`, and `read()` gives undefined while it is empty.

import { h, newId } from "../dom.js";
import { inWords } from "../format.js";
import { allows, membersOf, namedValues, same } from "./schema.js";

export const spoken = (value) => (value === true ? "yes" : value === false ? "no" : inWords(String(value)));

/** `options` are pairs of a value and its text. With `blank`, the text for it, nothing need be chosen. */
export function menu(options, value, blank) {
  const listed = blank === undefined ? options : [[undefined, blank], ...options];
  const element = h(
    "select",
    listed.map(([each, text]) => h("option", { selected: same(each, value) }, text)),
  );
  return { element, read: () => listed[element.selectedIndex]?.[0] };
}

export function radios(options, value) {
  const { element, checked } = boxes("radio", options, [value]);
  return { element, read: () => checked()[0], isGroup: true };
}

export function checkboxes(options, values = []) {
  const { element, checked } = boxes("checkbox", options, values);
  return { element, read: checked, isGroup: true };
}

function boxes(type, options, values) {
  const name = newId();
  const inputs = options.map(([value]) => h("input", { type, name, checked: values.includes(value) }));
  return {
    element: h(
      ".choices",
      inputs.map((input, place) => h("label", input, h("span", options[place][1]))),
    ),
    checked: () => options.filter((_, place) => inputs[place].checked).map(([value]) => value),
  };
}

/** Text that is no number where one is needed goes to the service as it is, which then says what is wrong. */
function scalarIn(text, schema) {
  const named = namedValues(schema).find((value) => String(value).toLowerCase() === text.trim().toLowerCase());
  if (
    named === undefined &&
    membersOf(schema).some((member) => member.type === "string" && !namedValues(member).length)
  ) {
    return text; // an id such as 007 is no number
  }
  const isGrouped = !allows(schema, "number") && /^\s*\d{1,3}([,.'’\s])(\d{2,3}\1)*\d{3}\s*$/.test(text);
  if (isGrouped && allows(schema, "integer")) return Number(text.replace(/\D/g, ""));
  const isNumber = allows(schema, "integer", "number") && /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?\s*$/i.test(text);
  return named ?? (isNumber ? Number(text) : text);
}

export function line(schema, value) {
  const offered = namedValues(schema).map((each) => h("option", { value: String(each) }));
  const list = offered.length ? h("datalist", { id: newId() }, offered) : null;
  const element = h("input", { type: "text", value: value?.toString(), list: list?.id, autocomplete: "off" });
  return { element, after: list, read: () => (element.value.trim() ? scalarIn(element.value, schema) : undefined) };
}

function listIn(text, itemSchema) {
  const isText = allows(itemSchema, "string");
  const parts = text.match(isText ? /\s*"(?:[^"]|"")*"|[^,\t]+/g : /[^\s,;]+/g) ?? [];
  return parts
    .map((part) => part.trim())
    .filter(Boolean)
    .flatMap((part) => (isText ? [unquoted(part)] : spelledOut(part, itemSchema)))
    .map((part) => scalarIn(part, itemSchema));
}

const unquoted = (text) => (/^".*"$/.test(text) ? text.slice(1, -1).replaceAll('""', '"') : text);
const quotedIfNeeded = (value) => (/[,"\t]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
const written = (values) => values.map((value) => quotedIfNeeded(String(value))).join(", ");

/** A range of whole numbers, such as 2-16, as its members. */
function spelledOut(text, itemSchema) {
  const [, from, to] = (allows(itemSchema, "integer") && text.match(/^(\d+)(?:[-–:]|\.\.)(\d+)$/)) || [];
  return to - from >= 0 && to - from < 1000 ? Array.from({ length: to - from + 1 }, (_, step) => `${+from + step}`) : [text];
}

/** In a row of text without commas, spaces part the values. */
const rowIn = (text, cellSchema) => listIn(/[,\t"]/.test(text) ? text : text.replace(/ +/g, ","), cellSchema);

const unlessEmpty = (list) => (list.length ? list : undefined);

export function commaList(itemSchema, values = []) {
  const placeholder = allows(itemSchema, "string") ? 'Separated by commas: a, b, "c, d"' : "Separated by commas";
  const element = h("input", { type: "text", value: written(values), placeholder });
  return { element, read: () => unlessEmpty(listIn(element.value, itemSchema)) };
}

/** A list of lists, such as a matrix. */
export function rows(cellSchema, values = []) {
  const text = values.map(written).join("\n");
  const element = h(
    "textarea",
    { rows: 3, spellcheck: "false", placeholder: "One a line, with commas between its values" },
    text,
  );
  const lines = () => element.value.split("\n").map((each) => rowIn(each, cellSchema));
  return { element, read: () => unlessEmpty(lines().filter((row) => row.length)) };
}

/** For what has no fixed shape. A list may leave out its brackets. */
export function json(schema, value) {
  const isList = allows(schema, "array");
  const shapes = [isList && "1.5, -2", allows(schema, "object") && '{"name": …}'].filter(Boolean).join("  or  ");
  const placeholder = schema.examples ? `As in: ${JSON.stringify(schema.examples[0])}` : shapes;
  const element = h("textarea", { rows: 2, spellcheck: "false", placeholder }, value && JSON.stringify(value));
  function read() {
    const text = element.value.trim();
    if (isList && /^[-+.\de]+(\s+[-+.\de]+)+$/.test(text)) return listIn(text, { type: "number" });
    try {
      return text ? JSON.parse(isList && !/^[[{]/.test(text) ? `[${text}]` : text) : undefined;
    } catch {
      return text;
    }
  }
  return { element, read };
}
