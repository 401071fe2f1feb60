// The page of a network or of a survey.

import { all, get } from "../api.js";
import { h } from "../dom.js";
import { isSurvey, moment, titleOf } from "../format.js";
import { jobList } from "../job-list.js";
import { networkDownloads } from "../network-downloads.js";
import { deleteButton, renameButton, shareButton } from "../ownership.js";
import { kindsTaking, mayChange, mayWrite, newJobLink } from "../state.js";
import { summary } from "../summaries.js";
import { card, empty, heading } from "../widgets.js";

export async function dataPage({ collection, id, signal }) {
  const path = `/v1/${collection}/${id}`;
  const data = await get(path);
  const jobs = await jobList({ filters: [["network_id", id]], whenEmpty: empty("No job uses it yet."), signal });
  const [noun, actions] = isSurvey(data) ? ["Survey", surveyActions(id)] : ["Network", networkActions(id)];
  const above = [noun, `${data.owner}, ${moment(data.created_at)}`, data.shared && "shared with the lab"];
  return [
    heading(titleOf(data), { above: above.filter(Boolean).join(" · "), actions: mayWrite() && actions }),
    !isSurvey(data) && (await otherVersions(data)),
    summary(data),
    card("Jobs", jobs),
    !isSurvey(data) && card("Downloads", networkDownloads("The network", data)),
    mayChange(data) &&
      h(
        ".actions",
        renameButton(path, data.name),
        shareButton(path, data),
        deleteButton(path, titleOf(data), "#/networks"),
      ),
  ];
}

async function otherVersions(network) {
  const networks = await all("/v1/networks");
  const line = (title, some) =>
    some.length &&
    h(
      "p.links",
      h("span", title),
      some.map((each) => h("a", { href: `#/networks/${each.id}` }, titleOf(each))),
    );
  const earlier = networks.filter(({ id }) => network.earlier_versions.includes(id));
  const later = networks.filter((each) => each.earlier_versions.includes(network.id));
  const lines = [line("It adds to:", earlier), line("Later versions, with more attributes:", later)];
  return lines.some(Boolean) && h(".notice", lines);
}

const networkActions = (id) => [
  h("a.button.primary", { href: newJobLink("hergm", { network_id: id }) }, "Fit a hierarchical ERGM"),
  h("a.button", { href: newJobLink("", { network_id: id }) }, "Other analyses"),
  h("a.button", { href: `#/networks/${id}/add` }, "Add attributes"),
];

const surveyActions = (id) =>
  kindsTaking("survey_id").map(({ kind, title }) =>
    h("a.button", { href: newJobLink(kind, { survey_id: id }) }, title),
  );
