// How a network or a survey was understood: its size, and what became of its files.

import { h } from "./dom.js";
import { counted, isSurvey, number } from "./format.js";
import { card, empty, excerpt, figures, table } from "./widgets.js";

const READING = "How the files were read";
const ROW_FATES = {
  duplicate_edges: ["repeated tie", "counted once"],
  recurring_edges: ["tie", "seen again in a later wave"],
  self_loops: ["loop", "not counted"],
  zero_weights: ["zero weight", "taken as no tie"],
  reverse_edges_added: ["reverse tie", "added"],
  skipped_rows: ["row", "skipped"],
};
const UNORDERED = "The labels do not say which wave came first.";

/** While the files can be read again, `typeCell` makes an attribute's menu of types, and `reorder` a list of waves. */
export function summary(data, { typeCell = (attribute) => attribute.type, reorder } = {}) {
  return isSurvey(data) ? surveySummary(data) : networkSummary(data, typeCell, reorder);
}

function surveySummary(survey) {
  const names = survey.hidden_groups.map((name) => `“${name}”`);
  const hidden = names.length && h("p", `Groups of unknown size: ${names.join(", ")}.`);
  const groups = survey.groups.map(({ name, size, total_count }) => [
    name,
    size === null ? "Unknown" : number(size),
    number(total_count),
  ]);
  const columns = ["Group", ["Size", ".number"], ["Known, in all", ".number"]];
  return [
    figures({
      Respondents: number(survey.n_respondents),
      Groups: number(survey.n_groups),
      Population: survey.population_size ? number(survey.population_size) : "Not given",
      "Missing answers": number(survey.n_missing),
    }),
    card(READING, hidden, bullets(survey.notes)),
    groups.length && card("Groups", table("Groups", columns, groups)),
  ];
}

function networkSummary(network, typeCell, reorder) {
  const { n_nodes, n_edges, directed, attributes } = network;
  const extras = [
    network.tie_columns.length && h("p", `The ties also have: ${network.tie_columns.join(", ")}.`),
    network.n_unobserved > 0 && h("p", `Unobserved pairs: ${number(network.n_unobserved)}.`),
    network.pair_covariates.length && h("p", `Covariates of pairs: ${network.pair_covariates.join(", ")}.`),
  ];
  const excerpts = { "First and last ties": network.import_report?.ties, "First and last nodes": network.nodes };
  return [
    figures({
      Nodes: number(n_nodes),
      Ties: number(n_edges),
      Direction: directed ? "Directed" : "Undirected",
      "Mean degree": (((directed ? 1 : 2) * n_edges) / (n_nodes || 1)).toFixed(1),
    }),
    network.import_report && reportCard(network.import_report),
    network.n_waves && wavesCard(network, reorder),
    Object.entries(excerpts).map(([title, rows]) => rows?.rows.length && card(title, excerpt(title, rows))),
    card(
      "Node attributes",
      attributes.length ? attributeTable(attributes, typeCell) : empty("None. A table of nodes would add some."),
      extras,
    ),
  ];
}

function wavesCard({ waves, n_waves, waves_are_ordered }, reorder) {
  const hasFiles = waves.some(({ file }) => file);
  const columns = ["Wave", hasFiles && "From", ["Nodes", ".number"], ["Ties", ".number"]];
  const rows = waves.map((wave) => [wave.label, hasFiles && wave.file, number(wave.n_nodes), number(wave.n_edges)]);
  const shown = (cells) => cells.filter((cell) => cell !== false);
  const remedy = reorder ? "Put them in order below." : "List them in each job's waves.";
  return card(
    waves_are_ordered ? "Waves, from first to last" : "Waves",
    !waves_are_ordered && h("p.notice.warning", `${UNORDERED} ${remedy}`),
    table("Waves", shown(columns), rows.map(shown)),
    n_waves > waves.length
      ? h("p.note", `And ${number(n_waves - waves.length)} more.`)
      : n_waves > 1 &&
          reorder?.(
            waves.map((wave) => wave.file ?? wave.label),
            waves_are_ordered,
          ),
  );
}

function reportCard(counts) {
  const report = { ...counts, duplicate_edges: counts.duplicate_edges - counts.recurring_edges };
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
  const columns = ["Name", "Type", "Range or levels", ["Values", ".number"], ["Missing", ".number"]];
  const row = (each) => [each.name, typeCell(each), spread(each), number(each.n_levels), number(each.n_missing)];
  return table("Node attributes", columns, attributes.map(row));
}

/** Unrounded and ungrouped, since this is where a wrong decimal mark shows. */
function spread({ range, levels, n_levels }) {
  return range ? range.join(" to ") : levels?.join(", ").concat(n_levels > levels.length ? ", …" : "");
}
