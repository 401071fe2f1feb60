// A job under way: its stage, a bar, its live values, and the climb of its lower bound.

import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { inWords, number } from "./format.js";
import { ask, button } from "./widgets.js";

const SVG = "http://www.w3.org/2000/svg";
const climbs = new Map(); // by job: the lower bounds seen in its present start, by iteration

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";
export const badge = (job) => h(`span.badge.${job.status}`, job.status);

export function cancelButton(job, afterwards) {
  return button("Cancel", async () => {
    if (!(await ask("Cancel this job?", h("p", "What it has done so far is lost."), "Cancel the job", ".danger"))) return;
    afterwards(await send("POST", job.links.cancel));
  });
}

export function progressView({ large = false } = {}) {
  const [bar, words, chart] = [h("progress", { "aria-label": "Progress of this stage" }), h("p.note"), h("div")];
  const element = h(large ? ".live.large" : ".live", h("div", bar, words), chart);
  function update(job) {
    const { stage, fraction, live } = job.progress;
    const values = Object.entries(live)
      .filter(([name, value]) => typeof value === "number" && (large || name === "lower_bound"))
      .map(([name, value]) => `${inWords(name)} ${number(value)}`);
    const doing = job.queue_position ? `Number ${job.queue_position} in the queue` : `${stage} ${Math.round(100 * fraction)}%`;
    bar.value = fraction;
    fill(words, [doing, ...values].join(" · "));
    const bounds = boundsOf(job);
    chart.hidden = bounds.size < 2;
    fill(chart, !chart.hidden && [climb(bounds), large && h("p.note", "The lower bound, by iteration")]);
  }
  return { element, update };
}

function boundsOf({ id, progress: { live } }) {
  if ("lower_bound" in live) {
    const seen = climbs.get(id);
    const restarted = !seen || seen.start !== live.start || live.iteration < Math.max(...seen.bounds.keys());
    if (restarted) climbs.set(id, { start: live.start, bounds: new Map() });
    const { bounds } = climbs.get(id);
    bounds.set(live.iteration ?? bounds.size, live.lower_bound);
  }
  return climbs.get(id)?.bounds ?? new Map();
}

function climb(bounds) {
  const scaled = (values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map((value) => (value - low) / (high - low || 1));
  };
  const [across, up] = [scaled([...bounds.keys()]), scaled([...bounds.values()])];
  const line = drawn("polyline", { points: across.map((x, place) => `${x},${1 - up[place]}`).join(" ") });
  const label = { role: "img", "aria-label": "The lower bound so far" };
  const picture = drawn("svg", { class: "climb", viewBox: "0 0 1 1", preserveAspectRatio: "none", ...label });
  return fill(picture, line);
}

function drawn(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
