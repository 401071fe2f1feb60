// A job under way: its stage, a bar, its live values, and the climb of its lower bound.

import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { inWords, number } from "./format.js";
import { ask, button } from "./widgets.js";

const SVG = "http://www.w3.org/2000/svg";
const climbs = new Map(); // by job and by start, the pairs of iteration and lower bound that were seen

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";
export const badge = (job) => h(`span.badge.${job.status}`, job.status);

export function cancelButton(job, afterwards) {
  return button("Cancel", async () => {
    if (!(await ask("Cancel this job?", h("p", "What it has done so far is lost."), "Cancel the job", ".danger")))
      return;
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
    const doing = job.queue_position
      ? `Number ${job.queue_position} in the queue`
      : `${stage} ${Math.round(100 * fraction)}%`;
    bar.value = fraction;
    fill(words, [doing, ...values].join(" · "));
    const lines = climbsOf(job).filter((points) => points.length > 1);
    chart.hidden = !lines.length;
    fill(
      chart,
      lines.length && [
        picture(large ? lines : lines.slice(-1)),
        large && h("p.note", "The lower bound by iteration, for each start"),
      ],
    );
  }
  return { element, update };
}

/** Starts may run side by side, and report in turn. */
function climbsOf({ id, progress: { live } }) {
  if (!climbs.has(id)) climbs.set(id, new Map());
  const starts = climbs.get(id);
  if (typeof live.lower_bound === "number") {
    const seen = starts.get(live.start) ?? [];
    const iteration = live.iteration ?? seen.length;
    const last = seen.at(-1)?.[0];
    if (iteration !== last) starts.set(live.start, [...(iteration < last ? [] : seen), [iteration, live.lower_bound]]);
  }
  return [...starts.values()];
}

function picture(lines) {
  const [across, up] = [0, 1].map((axis) => {
    const values = lines.flat().map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => (value - low) / (high - low || 1);
  });
  const line = (points) => drawn("polyline", { points: points.map(([x, y]) => `${across(x)},${1 - up(y)}`).join(" ") });
  const label = { role: "img", "aria-label": "The lower bound so far" };
  return fill(
    drawn("svg", { class: "climb", viewBox: "0 0 1 1", preserveAspectRatio: "none", ...label }),
    lines.map(line),
  );
}

function drawn(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
