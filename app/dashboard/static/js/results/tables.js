// Turning, sorting and searching a result's tables. The service renders each page of rows.

import { fragment } from "../api.js";
import { fill } from "../dom.js";

const PAUSE = 250; // milliseconds

export function browsable(element, signal) {
  const [place, size] = [element.querySelector(".page"), Number(element.dataset.page)];
  let wanted = { start: 0 };
  let timer;

  async function show(change, focused) {
    const asked = (wanted = { ...wanted, start: 0, ...change });
    const rows = await fragment(`${element.dataset.table}?${new URLSearchParams(asked)}`, signal);
    if (asked !== wanted) return;
    fill(place, rows);
    if (focused) (place.querySelector(focused) ?? place.querySelector(".scroll")).focus({ preventScroll: true });
  }

  element.addEventListener("click", ({ target }) => {
    const { sort, turn } = target.dataset;
    if (sort) show({ sort, descending: sort === wanted.sort && !wanted.descending }, `[data-sort="${sort}"]`);
    if (turn) show({ start: Math.max(wanted.start + turn * size, 0) }, `[data-turn="${turn}"]`);
  });
  element.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => show({ search: target.value.trim() }), PAUSE);
  });
}
