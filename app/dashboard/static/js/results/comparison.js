// A fit beside other fits to its network.

import { all, fragment } from "../api.js";
import { fill, h } from "../dom.js";
import { checkboxes } from "../forms/inputs.js";
import { describeJob } from "../forms/offers.js";
import { kindsTaking, mayWrite, newJobLink } from "../state.js";
import { card, downloadLink } from "../widgets.js";

const queryOf = (ids) => new URLSearchParams(ids.map((id) => ["fit_id", id]));

export function paperTableLinks(ids) {
  const link = (text, format, name) => downloadLink(text, `/v1/coefficients?${queryOf(ids)}&format=${format}`, name);
  const links = [link("Markdown", "markdown", "coefficients.md"), link("LaTeX", "latex", "coefficients.tex")];
  return h("p.links", h("span", "A table for a paper:"), links);
}

export async function comparisonCard(job, signal) {
  if (!job.spec.network_id) return null;
  const jobs = await all("/v1/jobs", { status: "succeeded", network_id: job.spec.network_id });
  const others = jobs.filter((other) => other.links.fit && other.spec.formula && other.id !== job.id);
  if (!others.length)
    return card("Compare", h("p.quiet", "Fit another model to this network, and set the two side by side here."));
  const choice = checkboxes(others.map((other) => [other.id, describeJob(other)]));
  const table = h(".stack", { hidden: true });
  const chosen = () => [job.id, ...choice.read()].sort(); // ids are in the order of their making
  choice.element.classList.add("long");
  choice.element.onchange = async () => {
    const ids = chosen();
    const rendered = ids.length > 1 && (await fragment(`/fragments/comparison?${queryOf(ids)}`, signal));
    if (String(ids) !== String(chosen())) return;
    const step = ({ kind, title }) => h("a.button", { href: newJobLink(kind, { fit_ids: ids }) }, title);
    fill(table, rendered, paperTableLinks(ids), mayWrite() && h(".actions", kindsTaking("fit_ids").map(step))).hidden =
      !rendered;
  };
  return card("Compare", h("fieldset.field", h("legend", "With other fits to this network"), choice.element), table);
}
