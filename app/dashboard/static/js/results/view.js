// A result as the service renders it, with what can be done next.

import { download, fragment, get, request, send } from "../api.js";
import { fill, h } from "../dom.js";
import { networkDownloads } from "../network-downloads.js";
import { kindsTaking, mayWrite, newJobLink, state } from "../state.js";
import { ask, button, card, downloadLink, modal, toast, whileBusy } from "../widgets.js";
import { comparisonCard, paperTableLinks } from "./comparison.js";
import { browsable } from "./tables.js";

export async function resultView(job, signal) {
  const [rendered, result] = await Promise.all([
    fragment(`/fragments/jobs/${job.id}`, signal),
    get(job.links.result, signal),
  ]);
  const element = h(".stack", { onclick }, rendered);
  const hasCoefficients = Boolean(element.querySelector(".coefficients"));
  // A shared job's network may be private.
  const hasBlocks = job.spec.network_id && result.tables.includes("blocks");
  const network = hasBlocks && (await get(`/v1/networks/${job.spec.network_id}`, signal).catch(() => null));
  const downloads = card(
    "Downloads",
    h("p.links", h("span", "The result:"), downloadLink("JSON", job.links.result, "result.json")),
    hasCoefficients && paperTableLinks([job.id]),
    network && networkDownloads("The network with its blocks", network, { blocks: job.id }),
  );
  const comparison = hasCoefficients && job.links.fit && (await comparisonCard(job, signal));
  if (result.suggestions?.length && mayWrite()) element.querySelector("section").before(toTry(result.suggestions));
  element.lastElementChild.before(...[comparison, downloads].filter(Boolean));
  drawPlots(element, signal);
  for (const table of element.querySelectorAll("[data-table]")) browsable(table, signal);
  const report = button("Download the report", () => download(`${job.links.self}/report`, `report-${job.id}.html`));
  return { content: element, actions: [mayWrite() && nextSteps(job, result), report] };
}

function toTry(suggestions) {
  const row = ({ reason, spec }) =>
    h("li", h("a", { href: newJobLink(spec.kind, { spec: JSON.stringify(spec) }) }, reason));
  return card("Fits to try next", h("ul", suggestions.map(row)));
}

function nextSteps(job, result) {
  const unconverged = result.clustering?.converged === false && "continue_from" in job.spec;
  const onward = newJobLink(job.kind, { like: job.id, continue_from: job.id });
  const hasDraws = state.kinds.get(job.kind).draws_networks && job.spec.output !== "statistics";
  return [
    job.links.fit &&
      kindsTaking("fit_id")
        .filter((kind) => [undefined, ...result.tables].includes(kind.spec_schema.properties.fit_id["x-needs-table"]))
        .sort(diagnosticsFirst)
        .map((kind) => stepOnFit(kind, job)),
    unconverged && h("a.button", { href: onward }, "Continue the run"),
    hasDraws && button("Keep a draw as a network", () => keepDraw(job)),
  ];
}

const diagnosticsFirst = (one, other) => (other.role === "diagnostic") - (one.role === "diagnostic");

function stepOnFit({ kind, title, role }, job) {
  return h(
    role === "diagnostic" ? "a.button.primary" : "a.button",
    { href: newJobLink(kind, { fit_id: job.id }) },
    title,
  );
}

async function keepDraw(job) {
  const input = h("input", { type: "number", min: 1, value: 1, required: true });
  if (!(await ask("Keep a draw as a network", h("label", "Which draw, counted from 1", input), "Keep it"))) return;
  const network = await send("POST", `${job.links.self}/networks`, { simulation: input.valueAsNumber });
  location.hash = `#/networks/${network.id}`;
}

/** One after another, as the service draws them, so that leaving the page leaves no queue behind. */
async function drawPlots(element, signal) {
  for (const place of element.querySelectorAll("[data-plot]")) {
    try {
      const url = URL.createObjectURL(await (await request("GET", place.dataset.plot, { signal })).blob());
      signal.addEventListener("abort", () => URL.revokeObjectURL(url));
      fill(place, h("img", { src: url, alt: place.dataset.alt }));
    } catch (error) {
      if (signal.aborted) return;
      fill(place, h("p.notice", error.message));
    }
  }
}

function onclick({ target }) {
  const { download: path, file, copy, enlarge } = target.dataset;
  if (path) whileBusy(target, () => download(path, file));
  if (enlarge) showLarge(target.closest("figure").querySelector("img"));
  if (copy) copyText(document.getElementById(copy));
}

function showLarge(image) {
  if (!image) return;
  const close = button("Close", () => dialog.close());
  const dialog = modal(".large", { "aria-label": image.alt }, close, h(".scroll", { tabindex: 0 }, image.cloneNode()));
}

/** A page that is not on HTTPS or on this machine has no clipboard. */
async function copyText(element) {
  getSelection().selectAllChildren(element);
  await navigator.clipboard?.writeText(element.textContent);
  toast(navigator.clipboard ? "Copied." : "The command is selected, ready to copy.");
}
