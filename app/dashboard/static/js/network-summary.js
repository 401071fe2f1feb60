// How a network was understood: its size, what became of the files' rows, and its attributes.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { card, empty, figures } from "./widgets.js";

const ROW_FATES = {
  duplicate_edges: ["repeated tie", "counted once"],
  self_loops: ["loop", "not counted"],
  zero_weights: ["zero weight", "taken as no tie"],
  reverse_edges_added: ["reverse tie", "added"],
  skipped_rows: ["row", "skipped"],
};

/** `typeCell` makes what stands in an attribute's column of types. */
export function networkSummary(network, typeCell = (attribute) => attribute.type) {
  const { n_nodes, n_edges, directed, attributes } = network;
  const extras = [
    network.tie_columns.length && h("p", `The ties also have: ${network.tie_columns.join(", ")}.`),
    network.pair_covariates.length && h("p", `Covariates of pairs: ${network.pair_covariates.join(", ")}.`),
  ];
  return [
    figures({
      Nodes: number(n_nodes),
      Ties: number(n_edges),
      Direction: directed ? "Directed" : "Undirected",
      "Mean degree": (((directed ? 1 : 2) * n_edges) / (n_nodes || 1)).toFixed(1),
    }),
    network.import_report && reportCard(network.import_report),
    card(
      "Node attributes",
      attributes.length ? attributeTable(attributes, typeCell) : empty("None. A table of nodes would add some."),
      extras,
    ),
  ];
}

function reportCard(report) {
  const fates = Object.entries(ROW_FATES)
    .filter(([name]) => report[name])
    .map(([name, [noun, fate]]) => ` ${counted(report[name], noun)} ${fate}.`);
  const nodes = report.node_rows_read && ` and ${counted(report.node_rows_read, "row")} of nodes`;
  const notes = report.notes.length && h("ul", report.notes.map((note) => h("li", note)));
  return card("How the files were read", h("p", `Read ${counted(report.rows_read, "row")} of ties`, nodes, ".", fates), notes);
}

function attributeTable(attributes, typeCell) {
  const column = (selector, text) => h(selector, { scope: "col" }, text);
  const head = h("tr", column("th", "Name"), column("th", "Type"), column("th.number", "Values"), column("th.number", "Missing"));
  const rows = attributes.map((each) => {
    const counts = [each.n_levels, each.n_missing].map((count) => h("td.number", number(count)));
    return h("tr", h("th", { scope: "row" }, each.name), h("td", typeCell(each)), counts);
  });
  const region = { tabindex: 0, role: "region", "aria-label": "Node attributes" };
  return h(".scroll", region, h("table", h("thead", head), h("tbody", rows)));
}
