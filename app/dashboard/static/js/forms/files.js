// A place to drop or choose files.

import { h, newId, prose } from "../dom.js";
import { button } from "../widgets.js";

export function fileField(name, schema, required) {
  const input = h("input", { type: "file", id: newId(), multiple: schema.type === "array", required });
  const clear = button("Clear", () => take(new DataTransfer().files), ".link");
  const order = h("p.note", { hidden: true });
  const title = h("label.strong", { for: input.id }, schema.title, !required && h("span.quiet", " (optional)"));
  const element = h(".drop", { "data-field": name }, title, h("p.note", prose(schema.description)), input, order, clear);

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
    order.textContent = `In this order: ${read().map((file) => file.name).join(", ")}`;
  };
  element.ondragover = (event) => {
    event.preventDefault();
    element.classList.add("over");
  };
  element.ondragleave = () => element.classList.remove("over");
  element.ondrop = (event) => {
    event.preventDefault();
    element.classList.remove("over");
    if (event.dataTransfer.files.length > 1 && !input.multiple) order.hidden = !(order.textContent = "Drop one file here.");
    else if (event.dataTransfer.files.length) take(event.dataTransfer.files);
  };
  return { name, element, read };
}
