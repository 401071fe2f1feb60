// What is loaded once, on signing in.

import { get } from "./api.js";

export const state = { me: null, kinds: new Map(), terms: [], openapi: null };

export async function loadState() {
  const me = await get("/v1/me");
  const [kinds, terms] = await Promise.all([get("/v1/kinds"), get("/v1/terms")]);
  Object.assign(state, { me, terms, kinds: new Map(kinds.map((kind) => [kind.kind, kind])) });
}

export const openapi = async () => (state.openapi ??= await get("/openapi.json"));
export const mayWrite = () => !state.me.read_only;
export const mayChange = (thing) => mayWrite() && thing.owner === state.me.name;
export const kindTitle = (job) => state.kinds.get(job.kind)?.title ?? job.kind;
export const jobTitle = (job) => job.spec.label || kindTitle(job);

/** What tells a job from others of its kind: the options that it does not leave at their defaults. */
export function optionsOf({ kind, spec }) {
  const properties = state.kinds.get(kind)?.spec_schema.properties ?? {};
  const isChosen = ([name, value]) =>
    !["kind", "label", "formula"].includes(name) &&
    !properties[name]?.["x-refers"] &&
    (value ?? "") !== "" &&
    (typeof value !== "object" || Object.keys(value).length > 0) &&
    JSON.stringify(value) !== JSON.stringify(properties[name]?.default);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value).replace(/["{}[\]]/g, ""));
  const options = Object.entries(spec).filter(isChosen);
  return options.map(([name, value]) => `${name}=${text(value).slice(0, 60)}`).join(", ");
}

export const kindsTaking = (field) => [...state.kinds.values()].filter((kind) => field in kind.spec_schema.properties);
export const newJobLink = (kind, given = {}) => `#/new${kind ? `/${kind}` : ""}?${new URLSearchParams(given)}`;
