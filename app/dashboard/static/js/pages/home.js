import { all, get, send } from "../api.js";
import { h } from "../dom.js";
import { moment, sizeOf } from "../format.js";
import { mayWrite, state } from "../state.js";
import { button, card, empty, heading } from "../widgets.js";

export async function homePage() {
  const [networks, examples] = await Promise.all([all("/v1/networks"), get("/v1/examples")]);
  const advice = mayWrite() ? " Upload your own, or start with an example." : "";
  return [
    heading("Data", {
      below: h("p.quiet", "Your networks, and those shared with the lab."),
      actions: mayWrite() && h("a.button.primary", { href: "#/upload" }, "Upload a network"),
    }),
    card("Networks", networks.length ? h("ul.rows", networks.map(row)) : empty("There are no networks yet.", advice)),
    mayWrite() && [h("h2", "Try an example"), h(".tiles", examples.map(exampleTile))],
  ];
}

function row(network) {
  const sharing = network.owner !== state.me.name ? `from ${network.owner}` : network.shared && "shared";
  return h(
    "li",
    h(".what", h("a", { href: `#/networks/${network.id}` }, network.name), h("p.note", sizeOf(network))),
    sharing && h("span.badge", sharing),
    h("time.note", { datetime: network.created_at }, moment(network.created_at)),
  );
}

function exampleTile({ name, title, description }) {
  const open = async () => (location.hash = `#/networks/${(await send("POST", "/v1/examples", { name })).id}`);
  return button([title, h("span.note", description)], open, ".tile");
}
