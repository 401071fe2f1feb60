// What an owner can do with a network or a job: share, rename and delete it.

import { request, send } from "./api.js";
import { h } from "./dom.js";
import { ask, button, showAgain } from "./widgets.js";

export function shareButton(path, thing) {
  const toggle = () => send("PATCH", path, { shared: !thing.shared }).then(showAgain);
  return button(thing.shared ? "Make private" : "Share with the lab", toggle);
}

export function renameButton(path, thing) {
  return button("Rename", async () => {
    const input = h("input", { value: thing.name, required: true, maxlength: 200 });
    if (!(await ask("Rename", h("label", "Name", input), "Save"))) return;
    await send("PATCH", path, { name: input.value });
    showAgain();
  });
}

export function deleteButton(path, name, afterwards) {
  const remove = async () => {
    const consequence = h(
      "p",
      "Your jobs that build on it are deleted too, with their results. This cannot be undone.",
    );
    if (!(await ask(`Delete “${name}”?`, consequence, "Delete", ".danger"))) return;
    await request("DELETE", `${path}?cascade=true`);
    location.replace(afterwards);
  };
  return button("Delete", remove, ".danger");
}
