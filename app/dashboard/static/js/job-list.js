// A list of jobs that keeps itself up to date. Rows are changed in place, so that the keyboard's focus stays.

import { get, repeat } from "./api.js";
import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { badge, cancelButton, isUnfinished, progressView } from "./progress.js";
import { jobTitle, kindTitle, mayChange, optionsOf, state } from "./state.js";
import { button } from "./widgets.js";

const PAGE = 30;

/** `filters` are pairs for the query; `names` has the names of networks and surveys, by id. */
export async function jobList({ filters = [], names = new Map(), whenEmpty, signal }) {
  const list = h("ul.rows");
  const rows = new Map();
  let pages = 1;
  const more = button("Show older jobs", () => refresh(++pages));

  async function refresh() {
    const jobs = [];
    let cursor = "";
    while (cursor !== null && jobs.length < pages * PAGE) {
      const limit = Math.min(500, pages * PAGE - jobs.length);
      const page = await get(
        `/v1/jobs?${new URLSearchParams([...filters, ["limit", limit], ["cursor", cursor]])}`,
        signal,
      );
      jobs.push(...page.items);
      cursor = page.next_cursor;
    }
    const listed = new Map(jobs.map((job) => [job.id, job]));
    for (const [id, row] of rows) if (!listed.has(id) && rows.delete(id)) row.element.remove();
    jobs.forEach((job, place) => {
      if (!rows.has(job.id)) {
        rows.set(job.id, jobRow(job, listed.get(job.spec.fit_id), names));
        list.insertBefore(rows.get(job.id).element, list.children[place]);
      }
      rows.get(job.id).update(job);
    });
    [whenEmpty.hidden, list.hidden, more.hidden] = [jobs.length > 0, !jobs.length, cursor === null];
    return jobs.some(isUnfinished) ? 500 : 3000;
  }

  setTimeout(() => repeat(refresh, signal), await refresh());
  return h("div", list, whenEmpty, more);
}

function jobRow(first, fit, names) {
  const [status, progress] = [h("span"), progressView()];
  const cancel = mayChange(first) && isUnfinished(first) && cancelButton(first, update);
  const { network_id, survey_id, formula } = (fit ?? first).spec;
  const about = [
    first.spec.label && kindTitle(first),
    first.owner !== state.me.name && `by ${first.owner}`,
    fit && `from ${jobTitle(fit)}`,
    names.get(network_id ?? survey_id),
    formula,
    optionsOf(first),
  ];
  const link = h("a", { href: `#/jobs/${first.id}` }, jobTitle(first));
  const what = h(".what", link, h("p.note", about.filter(Boolean).join(" · ")));
  const when = h("time.note", { datetime: first.created_at }, moment(first.created_at));

  function update(job) {
    if (status.textContent !== job.status) fill(status, badge(job));
    progress.element.hidden = !isUnfinished(job);
    if (isUnfinished(job)) progress.update(job);
    else if (cancel) cancel.hidden = true;
  }
  return { element: h("li", what, progress.element, cancel, status, when), update };
}
