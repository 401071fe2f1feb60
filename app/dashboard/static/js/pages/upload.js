// Files are read and kept at once. Reading the same files again, with corrections, replaces what was kept.

import { get, request, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { titleOf } from "../format.js";
import { menu } from "../forms/inputs.js";
import { orderedList } from "../forms/order.js";
import { uploadForm } from "../forms/upload.js";
import { mayWrite, openapi } from "../state.js";
import { summary } from "../summaries.js";
import { button, card, excerpt, failure, heading, readOnlyNotice, whileBusy } from "../widgets.js";

const TYPES = ["text", "integer", "number", "boolean"].map((type) => [type, type]);
const HEADINGS = {
  networks: [
    "Upload a network",
    "Drop spreadsheets, CSV, GraphML, Pajek, UCINET or R files, and check how they were read.",
  ],
  surveys: [
    "Upload a survey",
    "Answers to questions such as “How many nurses do you know?”, and the sizes of those groups.",
  ],
};
const NEW_VERSION = "This makes a new version of the network, so that earlier fits stay true.";
const ADVICE = "If something is wrong, change it and read the files again. That replaces this reading.";

/** With an id, the files add attributes or covariates to that network. */
export async function uploadPage({ collection, id, signal }) {
  const earlier = id && (await get(`/v1/networks/${id}`));
  const [title, about] = id ? [`Add to ${titleOf(earlier)}`, NEW_VERSION] : HEADINGS[collection];
  const header = heading(title, { below: h("p.quiet", about) });
  if (!mayWrite()) return [header, readOnlyNotice()];
  const route = id ? "/v1/networks/{network_id}/versions" : `/v1/${collection}`;
  const form = uploadForm(await openapi(), route);
  const [problem, reading, others, next] = [h(".stack"), h(".stack"), h(".stack"), h(".actions")];
  const outcome = h(".stack", { tabindex: -1 }, problem, others, reading);
  const submit = h("button.primary", "Read the files");
  const readAgain = () => submit.click();
  let kept;
  let nChanges = 0;

  async function read() {
    const bar = h("progress", { "aria-label": "Upload" });
    const onProgress = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
    const [body, subject, nChangesSent] = [form.data(), form.subject(), nChanges];
    fill(problem, bar, h("p.note", "Sending and reading the files…"));
    try {
      const data = await upload(route.replace("{network_id}", id), body, onProgress);
      if (kept?.subject === subject) await request("DELETE", `/v1/${collection}/${kept.data.id}`).catch(reportError);
      else if (kept) others.append(h("p.notice", "The earlier files are kept too, as ", linkTo(kept.data), "."));
      kept = { data, subject };
      submit.textContent = "Read them again";
      submit.classList.remove("primary");
      fill(problem);
      fill(reading, summary(data, { typeCell, reorder: id ? undefined : reorder }), h("p.quiet", ADVICE), next);
      fill(next, h("a.button.primary", { href: `#/${collection}/${data.id}` }, "Looks right: continue"));
      if (nChanges > nChangesSent) outdate();
    } catch (error) {
      fill(problem, await explained(error, subject));
    }
    if (!signal.aborted) outcome.focus();
  }

  async function explained(error, subject) {
    // An answer is of no use to files that were chosen since.
    if (error.problem?.question && subject === form.subject()) return questionCard(error.problem.question);
    const changed = error.status === 0 && (await form.releaseChangedFile(readAgain));
    if (!changed) return failure(error.message);
    return [
      failure(`${changed.name} has changed since you chose it, and the browser needs you to choose it again.`),
      h(".actions", button(`Choose ${changed.name} again`, changed.choose, ".primary")),
    ];
  }

  function questionCard({ text, rows, choices }) {
    const answer = (choice) => () => {
      form.answer({ ...choice, label: `${text} ${choice.label}` });
      readAgain();
    };
    const buttons = choices.map((choice) => button(choice.label, answer(choice)));
    return card(
      "A question about the files",
      h("p.notice.warning", { role: "alert" }, text),
      rows?.rows.length && excerpt("The rows in doubt", rows),
      h(".actions", { role: "group", "aria-label": "Answers" }, buttons),
    );
  }

  function typeCell({ name, type }) {
    if (!kept.data.import_report.attributes_read.includes(name)) return type;
    const { element, read: chosen } = menu(TYPES, type);
    element.ariaLabel = `Type of ${name}`;
    element.onchange = () => form.chooseType(name, chosen());
    return element;
  }

  function reorder(names, isKnown) {
    const list = orderedList(names);
    const choose = () =>
      form.answer({
        label: `The order is ${list.read().join(", ")}`,
        fields: { wave_order: JSON.stringify(list.read()) },
      });
    list.element.onchange = choose;
    const confirm = button("Read in this order", () => (choose(), readAgain()));
    return h("details", { open: !isKnown }, h("summary", "Change the order"), list.element, h(".actions", confirm));
  }

  /** Going on now would drop the change unnoticed. */
  function outdate() {
    nChanges++;
    fill(next, button("Read again with the changes", readAgain, ".primary"));
  }

  const linkTo = (data) => h("a", { href: `#/${collection}/${data.id}` }, titleOf(data));

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(submit, read);
  }
  const events = { onsubmit, oninput: outdate, onchange: outdate };
  return [header, h("form.card", events, form.elements, h(".actions", submit)), outcome];
}
