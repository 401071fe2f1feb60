// A place to drop or choose files.

import { fill, h, newId, prose } from "../dom.js";
import { button, toast } from "../widgets.js";
import { orderedList } from "./order.js";

// A file that is dropped beside its place must not replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

export function fileField(name, schema, required) {
  const input = h("input", { type: "file", name, id: newId(), multiple: schema.type === "array", required });
  const clear = button("Clear", () => take(new DataTransfer().files), ".link");
  const order = h("div");
  let list = orderedList([]);
  const title = h("label.strong", { for: input.id }, schema.title, !required && h("span.quiet", " (optional)"));
  const element = h(
    ".drop",
    { "data-field": name },
    title,
    h("p.note", prose(schema.description)),
    input,
    order,
    clear,
  );

  function take(files) {
    input.files = files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
    input.focus();
  }
  clear.hidden = true;
  input.onchange = () => {
    // Several files are waves, and a drop lists them in no certain order.
    const files = [...input.files].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
    const areNumbered = new Set(files.map((file) => file.name.toLowerCase().replace(/\d+/g, "0"))).size < 2;
    const agreement = h(
      "label.choice",
      h("input", { type: "checkbox", required: true }),
      "This is their order in time",
    );
    list = orderedList(files, (file) => file.name);
    clear.hidden = !files.length;
    fill(
      order,
      files.length > 1 && [h("p.note", "Waves, from first to last:"), list.element, !areNumbered && agreement],
    );
  };
  element.ondragover = () => element.classList.add("over");
  element.ondragleave = () => element.classList.remove("over");
  element.ondrop = (event) => {
    element.classList.remove("over");
    const { files } = event.dataTransfer;
    if (files.length > 1 && !input.multiple) toast(`${schema.title} takes one file.`);
    else if (files.length) take(files);
  };
  return { name, element, input, read: () => list.read(), clear: () => take(new DataTransfer().files) };
}

/** A browser refuses to read a file that was saved again after it was chosen. */
export const hasChanged = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => false,
      () => true,
    );
