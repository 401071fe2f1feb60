import { h, prose } from "../dom.js";
import { newJobLink, state } from "../state.js";
import { heading } from "../widgets.js";

const ROLES = { fit: "Fit a model", diagnostic: "Check a fit", other: "Describe, simulate and compare" };

export function kindsPage({ query }) {
  const tile = ({ kind, title, summary }) =>
    h("a.tile", { href: newJobLink(kind, query) }, title, h("span.note", prose(summary)));
  const sections = Object.entries(ROLES).map(([role, title]) => {
    const kinds = [...state.kinds.values()].filter((kind) => kind.role === role);
    return kinds.length && [h("h2", title), h(".tiles", kinds.map(tile))];
  });
  return [heading("New job"), sections];
}
