// A job's page: its progress while it runs, and then its result.

import { get, repeat } from "../api.js";
import { fill, h } from "../dom.js";
import { duration, moment } from "../format.js";
import { deleteButton, shareButton } from "../ownership.js";
import { badge, cancelButton, isUnfinished, progressView } from "../progress.js";
import { resultView } from "../results/view.js";
import { jobTitle, kindTitle, mayChange, mayWrite, newJobLink } from "../state.js";
import { card, failure, heading, showAgain } from "../widgets.js";

export async function jobPage({ id, signal }) {
  const path = `/v1/jobs/${id}`;
  const job = await get(path);
  const { actions = [], content } = job.status === "succeeded" ? await resultView(job, signal) : unsuccessful(job, signal);
  const again = mayWrite() && h("a.button", { href: newJobLink(job.kind, { like: id }) }, "Edit and run again");
  const took = job.started_at && job.finished_at && duration((new Date(job.finished_at) - new Date(job.started_at)) / 1000);
  const facts = [job.spec.label && kindTitle(job), `${job.owner}, ${moment(job.created_at)}`, took && `ran for ${took}`];
  return [
    heading(jobTitle(job), {
      above: [...facts, job.shared && "shared with the lab"].filter(Boolean).join(" · "),
      below: [await sources(job), job.spec.formula && h("p", h("code.formula", job.spec.formula))],
      actions: [actions, again],
    }),
    content,
    mayChange(job) && h(".actions", shareButton(path, job), deleteButton(path, jobTitle(job), "#/jobs")),
  ];
}

/** Links to the network and the fit that it builds on. Another user's may be private, so those go unnamed. */
async function sources({ spec, ...job }) {
  const nameOf = (path, name, otherwise) => (mayChange(job) ? get(path).then(name, () => otherwise) : otherwise);
  const link = async (path, ...naming) => h("a", { href: `#${path}` }, await nameOf(`/v1${path}`, ...naming));
  const links = [
    spec.network_id && ["Network: ", await link(`/networks/${spec.network_id}`, (network) => network.name, "open it"), " "],
    spec.fit_id && ["Fit: ", await link(`/jobs/${spec.fit_id}`, jobTitle, "open it")],
  ];
  return links.some(Boolean) && h("p.quiet", links);
}

function unsuccessful(job, signal) {
  if (job.status === "canceled") return { content: h("p.notice", "This job was canceled.") };
  if (job.status === "failed") return { content: failure([h("strong", "This job failed. "), job.error.detail]) };
  const [status, progress] = [h("div", { role: "status" }), progressView({ large: true })];
  function update(now) {
    if (!isUnfinished(now)) return void (signal.aborted || showAgain());
    if (status.textContent !== now.status) fill(status, badge(now));
    progress.update(now);
    return 300;
  }
  update(job);
  repeat(() => get(job.links.self, signal).then(update), signal);
  const header = h("header", status, mayChange(job) && cancelButton(job, () => {}));
  return { content: card("", header, progress.element, h("p.note", "It goes on if you close this page.")) };
}
