// Which fields a form shows at once, and which it folds away.

import { h } from "../dom.js";
import { isChoice } from "./schema.js";

/** `isCommon` may name further fields to show. */
export function arranged(fields, isCommon = () => false) {
  const shown = (each) => each.required || each.schema["x-shown"] === "first" || isCommon(each);
  const common = fields.filter(shown).sort((one, other) => rank(one) - rank(other));
  const rare = fields.filter((each) => !shown(each));
  const grid = (some) =>
    h(
      ".fields",
      some.map((each) => each.element),
    );
  const summary = h("summary", "More options", h("span.quiet", String(rare.length)));
  return [common.length && grid(common), rare.length && h("details", summary, grid(rare))];
}

/** What the job is about comes first, and its name last. */
function rank({ name, schema, required }) {
  if (schema["x-refers"] && (required || schema["x-refers"] !== "job" || name === "fit_id")) return 0;
  if (name.endsWith("formula")) return 1;
  if (name === "label" || name === "name") return 5;
  return required ? 2 : isChoice(schema) ? 4 : 3;
}
