// What an owner can do with a network or a job: share, rename and delete it.

import { request, send } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { ask, button, showAgain } from "./widgets.js";

export function shareButton(path, thing) {
  const toggle = () => send("PATCH", path, { shared: !thing.shared }).then(showAgain);
  return button(thing.shared ? "Make private" : "Share with the lab", toggle);
}

export function renameButton(path, thing) {
  return button("Rename", async () => {
    const input = h("input", { value: thing.name, required: true, maxlength: 200, pattern: ".*\\S.*" });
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
    try {
      await request("DELETE", `${path}?cascade=true`);
    } catch (error) {
      if (!error.problem?.jobs_by_owner) throw error;
      if (!(await askAboutOthers(name, error.problem.jobs_by_owner))) return;
      await request("DELETE", `${path}?cascade=true&others=true`);
    }
    location.replace(afterwards);
  };
  return button("Delete", remove, ".danger");
}

function askAboutOthers(name, jobsByOwner) {
  const owners = Object.entries(jobsByOwner).map(([owner, count]) => h("li", `${owner}: ${counted(count, "job")}`));
  const content = [h("ul", owners), h("p", "Nothing is deleted yet. If you go on, they lose these results for good.")];
  return ask(`Colleagues have jobs on “${name}”`, content, "Delete their jobs too", ".danger");
}
