import { all } from "../api.js";
import { h } from "../dom.js";
import { jobList } from "../job-list.js";
import { mayWrite } from "../state.js";
import { empty, heading } from "../widgets.js";

const VIEWS = {
  All: "",
  "Under way": "queued,running",
  Succeeded: "succeeded",
  "Failed or canceled": "failed,canceled",
};

export async function jobsPage({ query: { status = "" }, signal }) {
  const names = new Map(
    (await Promise.all([all("/v1/networks"), all("/v1/surveys")])).flat().map(({ id, name }) => [id, name]),
  );
  const filters = status ? status.split(",").map((each) => ["status", each]) : [];
  const invitation = mayWrite() && h("a", { href: "#/new" }, "Start one");
  const whenEmpty = status ? empty("There are no such jobs.") : empty("There are no jobs yet. ", invitation);
  const views = Object.entries(VIEWS).map(([text, wanted]) =>
    wanted === status
      ? h("strong", { "aria-current": "true" }, text)
      : h("a", { href: `#/jobs?status=${wanted}` }, text),
  );
  return [heading("Jobs"), h("section.card", h(".links", views), await jobList({ filters, names, whenEmpty, signal }))];
}
