// What an owner can do with a network or a job: share, rename and delete it.

import { get, request, send } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { mayChange } from "./state.js";
import { ask, button, showAgain } from "./widgets.js";

/** `beforehand` runs before the thing is shared, and may call that off by resolving to false. */
export function shareButton(path, thing, beforehand = () => true) {
  async function toggle() {
    if (thing.shared || (await beforehand())) await send("PATCH", path, { shared: !thing.shared }).then(showAgain);
  }
  return button(thing.shared ? "Make private" : "Share with the lab", toggle);
}

/** A job's plots that draw its network are withheld from those who may not see that. */
export async function offerNetwork(job) {
  const path = `/v1/networks/${job.spec.network_id}`;
  const network = job.spec.network_id && (await get(path).catch(() => null));
  if (!network || network.shared || !mayChange(network)) return true;
  const also = h("input", { type: "checkbox" });
  const content = [
    h("p", `“${network.name}” is private. Without it, the lab sees this result but not the plots that draw the network.`),
    h(".choices", h("label", also, h("span", "Share the network too"))),
  ];
  if (!(await ask("Share with the lab", content, "Share"))) return false;
  if (also.checked) await send("PATCH", path, { shared: true });
  return true;
}

export function renameButton(path, name, field = "name") {
  return button("Rename", async () => {
    const input = h("input", { value: name, required: true, maxlength: 200, pattern: ".*\\S.*" });
    if (!(await ask("Rename", h("label", "Name", input), "Save"))) return;
    await send("PATCH", path, { [field]: input.value });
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
