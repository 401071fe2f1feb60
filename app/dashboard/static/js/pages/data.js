// The page of a network or of a survey.

import { get } from "../api.js";
import { h } from "../dom.js";
import { isSurvey, moment } from "../format.js";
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
    heading(data.name, { above: above.filter(Boolean).join(" · "), actions: mayWrite() && actions }),
    summary(data),
    card("Jobs", jobs),
    !isSurvey(data) && card("Downloads", networkDownloads("The network", id)),
    mayChange(data) &&
      h(".actions", renameButton(path, data), shareButton(path, data), deleteButton(path, data.name, "#/networks")),
  ];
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
