import { all, get, send } from "../api.js";
import { h } from "../dom.js";
import { moment, sizeOf, titleOf } from "../format.js";
import { mayWrite, state } from "../state.js";
import { button, card, empty, heading } from "../widgets.js";

export async function homePage() {
  const [networks, surveys, examples] = await Promise.all([
    all("/v1/networks"),
    all("/v1/surveys"),
    get("/v1/examples"),
  ]);
  const advice = mayWrite() ? " Upload your own, or start with an example." : "";
  return [
    heading("Data", {
      below: h("p.quiet", "Your networks and surveys, and those shared with the lab."),
      actions: mayWrite() && [
        h("a.button.primary", { href: "#/networks/upload" }, "Upload a network"),
        h("a.button", { href: "#/surveys/upload" }, "Upload a survey"),
      ],
    }),
    card("Networks", networks.length ? list("networks", networks) : empty("There are no networks yet.", advice)),
    surveys.length && card("Surveys", list("surveys", surveys)),
    mayWrite() && [h("h2", "Try an example"), h(".tiles", examples.map(exampleTile))],
  ];
}

const list = (collection, items) =>
  h(
    "ul.rows",
    items.map((data) => row(collection, data)),
  );

function row(collection, data) {
  const sharing = data.owner !== state.me.name ? `from ${data.owner}` : data.shared && "shared";
  return h(
    "li",
    h(".what", h("a", { href: `#/${collection}/${data.id}` }, titleOf(data)), h("p.note", sizeOf(data))),
    sharing && h("span.badge", sharing),
    h("time.note", { datetime: data.created_at }, moment(data.created_at)),
  );
}

function exampleTile({ name, title, description }) {
  const open = async () => (location.hash = `#/networks/${(await send("POST", "/v1/examples", { name })).id}`);
  return button([title, h("span.note", description)], open, ".tile");
}
