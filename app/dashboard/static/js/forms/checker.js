// Asks the service what is wrong with a spec while it is being written.

import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { duration } from "../format.js";

const PAUSE = 350; // milliseconds
const WORTH_A_FORECAST = 20; // seconds
const OPEN_QUESTION = ".question:not([hidden], :has(:checked))";

/** `form` has `spec()`, `fields` and `giveWay(fault)`. One check runs at a time, as that of a large network is real work. */
export function checker(form, signal) {
  const element = h("div", { role: "status" }, h("p.notice", "Checking…"));
  let timer;
  let latest = Promise.resolve();
  let answered;

  async function ask() {
    const open = form.fields.find((field) => field.element.querySelector(OPEN_QUESTION));
    if (open) return { faults: [{ field: open.name, detail: `Answer each question under ${open.schema.title}.` }] };
    const spec = form.spec();
    if (answered?.text === JSON.stringify(spec)) return answered.verdict;
    const verdict = await send("POST", "/v1/jobs/check", spec, { signal });
    answered = { text: JSON.stringify(spec), verdict };
    return verdict;
  }

  /** Resolves to the faults. Those of a form that is merely unfinished look like errors only if `strict`. */
  async function now(strict) {
    clearTimeout(timer);
    const { faults, seconds, complete } = await (latest = latest.then(ask, ask)).catch(unanswered);
    if (faults.some(form.giveWay)) return now(strict);
    const blamed = strict ? faults.map((fault) => fault.field) : [];
    for (const field of form.fields) field.control.ariaInvalid = blamed.includes(field.name) ? "true" : null;
    const forecast = seconds >= WORTH_A_FORECAST ? ` A rough forecast of its time is ${duration(seconds)}.` : "";
    const tone = !faults.length ? ".good" : strict ? ".error" : "";
    const ready = complete ? `Ready to run.${forecast}` : "It is too large to check here, and is checked as it starts.";
    const words = faults.length ? faults.map((fault) => fault.detail).join(" ") : ready;
    fill(element, h(`p.notice${tone}`, withCode(words)));
    return faults;
  }

  function unanswered(error) {
    if (error.name === "AbortError") throw error;
    return { faults: [{ detail: `The check failed. ${error.message}` }] };
  }

  function soon() {
    fill(element, h("p.notice", "Checking…"));
    clearTimeout(timer);
    timer = setTimeout(() => now(true), PAUSE);
  }
  return { element, now, soon };
}

/** A message may quote the user's text, so only the names of fields are taken as code. */
const withCode = (text) => text.split(/`(\w+)`/).map((part, place) => (place % 2 ? h("code", part) : part));
