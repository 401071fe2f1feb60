import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { jobList } from "../job-list.js";
import { networkDownloads } from "../network-downloads.js";
import { networkSummary } from "../network-summary.js";
import { deleteButton, renameButton, shareButton } from "../ownership.js";
import { mayChange, mayWrite, newJobLink } from "../state.js";
import { card, empty, heading } from "../widgets.js";

export async function networkPage({ id, signal }) {
  const path = `/v1/networks/${id}`;
  const network = await get(path);
  const jobs = await jobList({ filters: [["network_id", id]], whenEmpty: empty("No job uses this network yet."), signal });
  const actions = mayWrite() && [
    h("a.button.primary", { href: newJobLink("hergm", { network_id: id }) }, "Fit a hierarchical ERGM"),
    h("a.button", { href: newJobLink("", { network_id: id }) }, "Other analyses"),
    h("a.button", { href: `#/networks/${id}/add` }, "Add attributes"),
  ];
  const above = ["Network", `${network.owner}, ${moment(network.created_at)}`, network.shared && "shared with the lab"];
  return [
    heading(network.name, { above: above.filter(Boolean).join(" · "), actions }),
    networkSummary(network),
    card("Jobs", jobs),
    card("Downloads", networkDownloads("The network", id)),
    mayChange(network) &&
      h(".actions", renameButton(path, network), shareButton(path, network), deleteButton(path, network.name, "#/networks")),
  ];
}
