// Files are read and kept at once. Reading them again with corrections replaces what was kept.

import { get, request, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { fieldsOf, valuesOf } from "../forms/fields.js";
import { fileField } from "../forms/files.js";
import { menu, radios } from "../forms/inputs.js";
import { arranged } from "../forms/layout.js";
import { isFile, resolve } from "../forms/schema.js";
import { mayWrite, openapi } from "../state.js";
import { summary } from "../summaries.js";
import { button, failure, heading, readOnlyNotice, whileBusy } from "../widgets.js";

const TYPES = ["text", "integer", "number", "boolean"].map((type) => [type, type]);
const DIRECTIONS = [
  [false, "Undirected"],
  [true, "Directed"],
  [undefined, "As the file says (GraphML, Pajek, R)"],
];
const ASKED_OTHERWISE = ["directed", "attribute_types"];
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
  const [title, about] = id ? [`Add to ${earlier.name}`, NEW_VERSION] : HEADINGS[collection];
  const header = heading(title, { below: h("p.quiet", about) });
  if (!mayWrite()) return [header, readOnlyNotice()];
  const route = id ? "/v1/networks/{network_id}/versions" : `/v1/${collection}`;
  const form = uploadForm(await openapi(), route);
  const outcome = h(".stack", { tabindex: -1 });
  const submit = h("button.primary", "Read the files");
  const next = h(".actions");
  const types = new Map();
  let kept;

  async function read() {
    const bar = h("progress", { "aria-label": "Upload" });
    const waiting = h("div", bar, h("p.note", "Sending and reading the files…"));
    outcome.querySelector("[role=alert]")?.remove();
    outcome.prepend(waiting);
    try {
      const onProgress = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
      const data = await upload(route.replace("{network_id}", id), form.data(types), onProgress);
      if (kept) await request("DELETE", `/v1/${collection}/${kept.id}`).catch(reportError);
      kept = data;
      submit.textContent = "Read them again";
      submit.classList.remove("primary");
      fill(outcome, review());
    } catch (error) {
      waiting.replaceWith(failure(error.message));
    }
    if (!signal.aborted) outcome.focus();
  }

  function typeMenu(attribute) {
    if (earlier?.attributes.some(({ name }) => name === attribute.name)) return attribute.type;
    const { element, read: chosen } = menu(TYPES, attribute.type);
    element.ariaLabel = `Type of ${attribute.name}`;
    element.onchange = () => {
      types.set(attribute.name, chosen());
      outdate();
    };
    return element;
  }

  function review() {
    const proceed = h("a.button.primary", { href: `#/${collection}/${kept.id}` }, "Looks right: continue");
    return [summary(kept, typeMenu), h("p.quiet", ADVICE), fill(next, proceed)];
  }

  /** Going on now would drop the change unnoticed. */
  function outdate(event) {
    if (event?.target.name === "nodes") types.clear();
    fill(
      next,
      button("Read again with the changes", () => submit.click(), ".primary"),
    );
  }

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(submit, read);
  }
  return [header, h("form.card", { onsubmit, onchange: outdate }, form.elements, h(".actions", submit)), outcome];
}

function uploadForm(root, route) {
  const schema = resolve(root.paths[route].post.requestBody.content["multipart/form-data"].schema, root);
  const properties = Object.entries(schema.properties).map(([name, each]) => [name, resolve(each, root)]);
  const holdsFiles = ([, each]) => isFile(each.items ?? each);
  const files = properties
    .filter(holdsFiles)
    .map(([name, each]) => fileField(name, each, schema.required?.includes(name)));
  const options = properties.filter((each) => !holdsFiles(each) && !ASKED_OTHERWISE.includes(each[0]));
  const fields = fieldsOf({ ...schema, properties: Object.fromEntries(options) }, {}, { root });
  const direction = "directed" in schema.properties && radios(DIRECTIONS, null);
  for (const input of direction ? direction.element.querySelectorAll("input") : []) input.required = true;

  function data(types) {
    const values = { ...valuesOf(fields), directed: direction ? direction.read() : undefined };
    if (types.size) values.attribute_types = JSON.stringify(Object.fromEntries(types));
    const body = new FormData();
    for (const { name, read } of files) for (const file of read()) body.append(name, file);
    for (const [name, value] of Object.entries(values)) if (value !== undefined) body.append(name, value);
    return body;
  }
  const elements = [
    h(
      ".fields",
      files.map((each) => each.element),
    ),
    direction && h("fieldset.field", h("legend", "Do the ties have a direction?"), direction.element),
    arranged(fields, ({ name }) => name === "name"),
  ];
  return { elements, data };
}
