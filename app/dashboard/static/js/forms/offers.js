// The networks, surveys and jobs that a form's fields can name.

import { all } from "../api.js";
import { moment, sizeOf, titleOf } from "../format.js";
import { jobTitle, optionsOf, state } from "../state.js";

export async function loadOffers(schema) {
  const wanted = new Set([
    "network",
    ...Object.values(schema.properties)
      .map((each) => each["x-refers"])
      .filter(Boolean),
  ]);
  const load = async (what) => [what, await all(`/v1/${what}s`, what === "job" ? { status: "succeeded" } : {})];
  const lists = Object.fromEntries(await Promise.all([...wanted].map(load)));
  const network = (id) => lists.network.find((each) => each.id === id);

  /** Pairs of an id and its text. Once a network is chosen, jobs on other networks are left out. */
  function options(field, refers, networkId) {
    if (refers !== "job")
      return lists[refers].map((each) => [each.id, `${titleOf(each)} · ${sizeOf(each)} · ${moment(each.created_at)}`]);
    const suits = (job) =>
      field.startsWith("fit_") ? job.links.fit : state.kinds.get(job.kind)?.role !== "diagnostic";
    return lists.job
      .filter((job) => suits(job) && (!networkId || job.spec.network_id === networkId))
      .map((job) => [job.id, describeJob(job, network(job.spec.network_id)?.name)]);
  }
  return { lists, network, options };
}

export const describeJob = (job, where) =>
  [jobTitle(job), where, job.spec.formula, optionsOf(job), moment(job.created_at)].filter(Boolean).join(" · ");
