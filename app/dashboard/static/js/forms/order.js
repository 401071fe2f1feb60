// A list that the user puts in order.

import { fill, h } from "../dom.js";

/** `nameOf` gives an item's text. Each move is a change of the form around it. */
export function orderedList(items, nameOf = (item) => item) {
  const order = [...items];
  const element = h("ol.order");

  function mover(place, step, word) {
    function move() {
      order.splice(place + step, 0, ...order.splice(place, 1));
      show();
      const buttons = [...element.children[place + step].querySelectorAll("button:enabled")];
      (buttons.find((each) => each.textContent === word) ?? buttons[0]).focus();
      element.dispatchEvent(new Event("change", { bubbles: true }));
    }
    const label = `Move ${nameOf(order[place])} ${word.toLowerCase()}`;
    const disabled = !(place + step in order);
    return h("button.link", { type: "button", onclick: move, disabled, "aria-label": label }, word);
  }
  const row = (item, place) => h("li", h("span", nameOf(item)), mover(place, -1, "Earlier"), mover(place, 1, "Later"));
  const show = () => fill(element, order.map(row));
  return { element: show(), read: () => order };
}
