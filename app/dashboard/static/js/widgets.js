// Pieces that several pages use.

import { download } from "./api.js";
import { fill, h, newId } from "./dom.js";

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const empty = (...children) => h("p.empty", children);
export const failure = (text) => h("p.notice.error", { role: "alert" }, text);
export const readOnlyNotice = () =>
  h("p.notice", "This token is read-only. To add data or run jobs, sign in with another.");

export function heading(title, { above, below = [], actions } = {}) {
  return h("header", above && h("p.eyebrow", above), h("h1", title), below, actions && h(".actions", actions));
}

export function figures(values) {
  return h(
    "dl.figures",
    Object.entries(values).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/** A column is a name, or a name and a class for its cells. */
export function table(label, columns, rows) {
  const [names, classes] = [0, 1].map((part) => columns.map((column) => [column].flat()[part] ?? ""));
  const head = names.map((name, place) => h(`th${classes[place]}`, { scope: "col" }, name));
  const row = (cells) =>
    h(
      "tr",
      cells.map((cell, place) => h(`${place ? "td" : "th"}${classes[place]}`, place ? {} : { scope: "row" }, cell)),
    );
  const region = { tabindex: 0, role: "region", "aria-label": label };
  return h(".scroll", region, h("table", h("thead", h("tr", head)), h("tbody", rows.map(row))));
}

/** Rows of a file or a table, under their numbers. */
export function excerpt(label, { columns, rows, numbers }) {
  const numbered = rows.map((row, place) => [String(numbers[place]), ...row]);
  return table(label, [["Row", ".quiet"], ...columns], numbered);
}

export function toast(text) {
  const element = document.getElementById("toast");
  const message = h("span", text);
  fill(element, message, h("button.link", { type: "button", onclick: () => fill(element) }, "Dismiss"));
  setTimeout(() => message.isConnected && fill(element), 12_000);
}

/** Run `work`, unless the button is still busy with it. It is not disabled, as that would take its focus away. */
export async function whileBusy(element, work) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await work();
  } finally {
    element.removeAttribute("aria-busy");
  }
}

export function button(text, work, classes = "") {
  const element = h(`button${classes}`, { type: "button", onclick: () => whileBusy(element, work) }, text);
  return element;
}

export const downloadLink = (text, path, name) => button(text, () => download(path, name), ".link");

/** A modal question. Resolves to whether it was confirmed. */
export function ask(title, content, confirmation, classes = ".primary") {
  const id = newId();
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("confirmed");
  };
  const choices = [button("Go back", () => dialog.close()), h(`button${classes}`, confirmation)];
  const form = h("form.stack", { onsubmit }, h("h2", { id }, title), content, h(".actions", choices));
  const dialog = modal("", { "aria-labelledby": id }, form);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "confirmed")));
}

export function modal(classes, attributes, ...children) {
  const dialog = h(`dialog${classes}`, { ...attributes, onclose: () => dialog.remove() }, children);
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return dialog;
}

export const showAgain = () => dispatchEvent(new Event("hashchange"));
