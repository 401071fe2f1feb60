// The form of an upload: its files, its options, and what the user has said about those files since.

import { fill, h } from "../dom.js";
import { button } from "../widgets.js";
import { fieldsOf, valuesOf } from "./fields.js";
import { fileField, hasChanged } from "./files.js";
import { radios } from "./inputs.js";
import { arranged } from "./layout.js";
import { isFile, resolve } from "./schema.js";

const DIRECTIONS = [
  [false, "Undirected"],
  [true, "Directed"],
  [undefined, "As the file says (GraphML, Pajek, R)"],
];
const ASKED_OTHERWISE = ["directed", "attribute_types"];

export function uploadForm(root, route) {
  const schema = resolve(root.paths[route].post.requestBody.content["multipart/form-data"].schema, root);
  const properties = Object.entries(schema.properties).map(([name, each]) => [name, resolve(each, root)]);
  const holdsFiles = ([, each]) => isFile(each.items ?? each);
  const files = properties
    .filter(holdsFiles)
    .map(([name, each]) => fileField(name, each, schema.required?.includes(name)));
  const options = properties.filter((each) => !holdsFiles(each) && !ASKED_OTHERWISE.includes(each[0]));
  const fields = fieldsOf({ ...schema, properties: Object.fromEntries(options) }, {}, { root });
  const direction = "directed" in schema.properties && radios(DIRECTIONS, null);
  const directions = direction ? [...direction.element.querySelectorAll("input")] : [];
  for (const input of directions) input.required = true;

  const types = new Map();
  const answered = h("ul.answers");
  let answers = [];
  let subject = 0;
  let correction;

  const changed = () => answered.dispatchEvent(new Event("change", { bubbles: true }));

  function setAnswers(remaining) {
    answers = remaining;
    // Later answers may rest on this one.
    const takeBack = (place) => button("Take back", () => setAnswers(answers.slice(0, place)), ".link");
    fill(
      answered,
      answers.map(({ label }, place) => h("li", `${label}. `, takeBack(place))),
    );
    changed();
  }

  function answer(choice) {
    if ("directed" in choice.fields) return directions[Number(choice.fields.directed)].click();
    setAnswers([...answers.filter(({ fields }) => !(fields.wave_order && choice.fields.wave_order)), choice]);
  }

  for (const { name, element } of fields) {
    element.addEventListener("change", () => setAnswers(answers.filter((each) => !(name in each.fields))));
  }
  for (const field of files) {
    field.element.addEventListener("change", ({ target }) => {
      if (target !== field.input) return setAnswers(answers.filter((each) => !each.fields.wave_order));
      if (correction?.field === field && !field.read().length) return;
      const isCorrected = correction?.field === field && correction.names === namesIn(field);
      if (!isCorrected && (field === files[0] || field.input.required)) subject++;
      if (!isCorrected && field.name !== "pairs") types.clear();
      setAnswers([]);
      // By then the rest of the form has heard of the change.
      if (isCorrected) setTimeout(correction.then);
      correction = undefined;
    });
  }

  /** Empties the field of a file that was saved again, and calls `then` once the same is chosen anew. */
  async function releaseChangedFile(then) {
    for (const field of files) {
      for (const file of field.read()) {
        if (!(await hasChanged(file))) continue;
        correction = { field, names: namesIn(field), then };
        field.clear();
        return { name: file.name, choose: () => field.input.click() };
      }
    }
  }

  function data() {
    const values = { ...valuesOf(fields), directed: direction ? direction.read() : undefined };
    Object.assign(values, ...answers.map((each) => each.fields));
    if (types.size) values.attribute_types = JSON.stringify(Object.fromEntries(types));
    const body = new FormData();
    for (const { name, read } of files) for (const file of read()) body.append(name, file);
    for (const [name, value] of Object.entries(values)) if (value !== undefined) body.append(name, value);
    return body;
  }

  function chooseType(name, type) {
    types.set(name, type);
    changed();
  }

  const elements = [
    h(
      ".fields",
      files.map((each) => each.element),
    ),
    direction && h("fieldset.field", h("legend", "Do the ties have a direction?"), direction.element),
    arranged(fields, ({ name }) => name === "name"),
    answered,
  ];
  // The subject stays the same until another main file is chosen.
  return { elements, data, answer, chooseType, releaseChangedFile, subject: () => subject };
}

const namesIn = (field) => JSON.stringify([...field.input.files].map(({ name }) => name).sort());
