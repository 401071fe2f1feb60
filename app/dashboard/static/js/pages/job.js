// A job's page: its progress while it runs, and then its result.

import { get, repeat } from "../api.js";
import { fill, h } from "../dom.js";
import { duration, moment } from "../format.js";
import { describeJob } from "../forms/offers.js";
import { deleteButton, offerNetwork, renameButton, shareButton } from "../ownership.js";
import { badge, cancelButton, isUnfinished, progressView } from "../progress.js";
import { resultView } from "../results/view.js";
import { jobTitle, kindTitle, mayChange, mayWrite, newJobLink, state } from "../state.js";
import { card, failure, heading, showAgain } from "../widgets.js";

const SOURCES = { network_id: ["Network", "networks"], survey_id: ["Survey", "surveys"], fit_id: ["Fit", "jobs"] };

export async function jobPage({ id, signal }) {
  const path = `/v1/jobs/${id}`;
  const job = await get(path);
  const { actions = [], content } =
    job.status === "succeeded" ? await resultView(job, signal) : unsuccessful(job, signal);
  const again = mayWrite() && h("a.button", { href: newJobLink(job.kind, { like: id }) }, "Edit and run again");
  const took =
    job.started_at && job.finished_at && duration((new Date(job.finished_at) - new Date(job.started_at)) / 1000);
  const facts = [
    job.spec.label && kindTitle(job),
    `${job.owner}, ${moment(job.created_at)}`,
    took && `ran for ${took}`,
  ];
  return [
    heading(jobTitle(job), {
      above: [...facts, job.shared && "shared with the lab"].filter(Boolean).join(" · "),
      below: [await sources(job), job.spec.formula && h("p", h("code.formula", job.spec.formula))],
      actions: [actions, again],
    }),
    content,
    mayChange(job) &&
      h(
        ".actions",
        renameButton(path, job.spec.label, "label"),
        shareButton(path, job, () => offerNetwork(job)),
        deleteButton(path, jobTitle(job), "#/jobs"),
      ),
  ];
}

/** Links to what it builds on. What another user's job builds on may be private, so that goes unnamed. */
async function sources(job) {
  async function link([field, [label, collection]]) {
    const path = `/${collection}/${job.spec[field]}`;
    const found = job.owner === state.me.name ? await get(`/v1${path}`).catch(() => null) : null;
    const name = found ? (found.name ?? describeJob(found)) : "open it";
    return h("span", `${label}: `, h("a", { href: `#${path}` }, name));
  }
  const links = await Promise.all(
    Object.entries(SOURCES)
      .filter(([field]) => job.spec[field])
      .map(link),
  );
  return links.length && h("p.quiet.links", links);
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
  function unlessGone(error) {
    if (error.status !== 404) throw error;
    showAgain();
  }
  update(job);
  repeat(() => get(job.links.self, signal).then(update, unlessGone), signal);
  const header = h("header", status, mayChange(job) && cancelButton(job, () => {}));
  return { content: card("", header, progress.element, h("p.note", "It goes on if you close this page.")) };
}
