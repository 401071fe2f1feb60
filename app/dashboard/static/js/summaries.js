// How a network or a survey was understood: its size, and what became of its files.

import { h } from "./dom.js";
import { counted, isSurvey, number } from "./format.js";
import { card, empty, figures } from "./widgets.js";

const READING = "How the files were read";
const ROW_FATES = {
  duplicate_edges: ["repeated tie", "counted once"],
  self_loops: ["loop", "not counted"],
  zero_weights: ["zero weight", "taken as no tie"],
  reverse_edges_added: ["reverse tie", "added"],
  skipped_rows: ["row", "skipped"],
};

/** `typeCell` makes what stands in an attribute's column of types. */
export function summary(data, typeCell = (attribute) => attribute.type) {
  return isSurvey(data) ? surveySummary(data) : networkSummary(data, typeCell);
}

function surveySummary(survey) {
  const names = survey.hidden_groups.map((name) => `“${name}”`);
  const hidden = names.length && h("p", `Groups of unknown size: ${names.join(", ")}.`);
  return [
    figures({
      Respondents: number(survey.n_respondents),
      Groups: number(survey.n_groups),
      Population: survey.population_size ? number(survey.population_size) : "Not given",
      "Missing answers": number(survey.n_missing),
    }),
    card(READING, hidden, bullets(survey.notes)),
  ];
}

function networkSummary(network, typeCell) {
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
  const read = Object.entries({ ties: report.rows_read, nodes: report.node_rows_read })
    .filter(([, count]) => count)
    .map(([what, count]) => `${counted(count, "row")} of ${what}`);
  return card(READING, h("p", read.length && `Read ${read.join(" and ")}.`, fates), bullets(report.notes));
}

const bullets = (notes) =>
  notes.length &&
  h(
    "ul",
    notes.map((note) => h("li", note)),
  );

function attributeTable(attributes, typeCell) {
  const column = (selector, text) => h(selector, { scope: "col" }, text);
  const head = h(
    "tr",
    column("th", "Name"),
    column("th", "Type"),
    column("th.number", "Values"),
    column("th.number", "Missing"),
  );
  const rows = attributes.map((each) => {
    const counts = [each.n_levels, each.n_missing].map((count) => h("td.number", number(count)));
    return h("tr", h("th", { scope: "row" }, each.name), h("td", typeCell(each)), counts);
  });
  const region = { tabindex: 0, role: "region", "aria-label": "Node attributes" };
  return h(".scroll", region, h("table", h("thead", head), h("tbody", rows)));
}
