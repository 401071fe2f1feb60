// A place to drop or choose files.

import { h, newId, prose } from "../dom.js";
import { button, toast } from "../widgets.js";

// A file that is dropped beside its place must not replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

export function fileField(name, schema, required) {
  const input = h("input", { type: "file", name, id: newId(), multiple: schema.type === "array", required });
  const clear = button("Clear", () => take(new DataTransfer().files), ".link");
  const order = h("p.note", { hidden: true });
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
  // Several files are waves, and a drop lists them in no certain order.
  const read = () => [...input.files].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  clear.hidden = true;
  input.onchange = () => {
    [clear.hidden, order.hidden] = [!input.files.length, input.files.length < 2];
    order.textContent = `In this order: ${read()
      .map((file) => file.name)
      .join(", ")}`;
  };
  element.ondragover = () => element.classList.add("over");
  element.ondragleave = () => element.classList.remove("over");
  element.ondrop = (event) => {
    element.classList.remove("over");
    const { files } = event.dataTransfer;
    if (files.length > 1 && !input.multiple) toast(`${schema.title} takes one file.`);
    else if (files.length) take(files);
  };
  return { name, element, read };
}
