// A list's search, selection, toolbar and row menu. Each row names the actions that it allows in
// `data-actions`; an action's address gets the chosen rows as `ids=1,2`, or `all=1` with the list's filters.
import { act } from "./dialogs.js";
import { show } from "./live.js";

const TYPING_PAUSE_MS = 200;

const all = (selector) => [...document.querySelectorAll(selector)];
const boxes = () => all("[data-select]");
const selectedRows = () => all("[data-select]:checked").map((box) => box.closest("[data-id]"));
const allows = (row, action) => row.dataset.actions.split(" ").includes(action.dataset.action);
const fits = (rows, action) => (rows.length === 1 || "many" in action.dataset) && rows.some((row) => allows(row, action));

const menu = document.getElementById("row-menu");
let everyMatch = false;
let lastTicked;
let menuRow;
let menuRows = [];
let typingTimer;

function showSelection() {
  const rows = selectedRows();
  const wholePage = rows.length > 0 && rows.length === boxes().length;
  const matches = document.querySelector("[data-matches]")?.dataset;
  for (const box of all("[data-select-page]")) {
    box.checked = wholePage;
    box.indeterminate = rows.length > 0 && !wholePage;
  }
  for (const action of all("[data-action]:not(#row-menu *)")) {
    action.disabled = everyMatch ? !("many" in action.dataset) : !fits(rows, action);
  }
  for (const label of all("[data-selected-count]")) {
    label.textContent = everyMatch ? `All ${matches.label} selected` : rows.length ? `${rows.length} selected` : "";
  }
  for (const offer of all("[data-offer-matches]")) {
    offer.hidden = everyMatch || !wholePage || Number(matches.matches) <= rows.length;
  }
}

/** `which` is "page", "matches", "none" or "invert". */
function select(which) {
  everyMatch = which === "matches";
  for (const box of boxes()) box.checked = which === "invert" ? !box.checked : which !== "none";
  showSelection();
}

function tick(box, extend) {
  const [from, to] = [boxes().indexOf(lastTicked), boxes().indexOf(box)].sort((a, b) => a - b);
  if (extend && from >= 0) for (const other of boxes().slice(from, to + 1)) other.checked = box.checked;
  lastTicked = box;
  everyMatch = false;
  showSelection();
}

function perform(action, rows, matches) {
  const url = new URL(action.dataset.url, location.href);
  if (matches) {
    for (const [name, value] of new URLSearchParams(location.search)) url.searchParams.append(name, value);
    url.searchParams.set("all", "1");
  } else {
    url.searchParams.set("ids", rows.filter((row) => allows(row, action)).map((row) => row.dataset.id).join(","));
  }
  act(action.dataset.opens === "dialog" ? "GET" : "POST", url.pathname + url.search);
}

function openMenu(row, rows, x, y) {
  [menuRow, menuRows] = [row, rows];
  for (const action of menu.querySelectorAll("[data-action]")) action.hidden = !fits(rows, action);
  const properties = menu.querySelector("[data-properties]");
  properties.href = row.querySelector("a[data-open]")?.href ?? "";
  properties.hidden = rows.length > 1 || !properties.getAttribute("href");
  Object.assign(menu.style, { left: `${x}px`, top: `${y}px` });
  // Later, or the click that opens the menu would also count as a click outside it.
  setTimeout(() => {
    const first = menu.querySelector(".dropdown-item:not([hidden])");
    if (!first) return;
    const dropdown = tabler.Dropdown.getOrCreateInstance(menu.firstElementChild);
    dropdown.show();
    dropdown.update();
    first.focus({ preventScroll: true });
  });
}

function search(form) {
  const url = new URL(location.href);
  url.searchParams.delete("page");
  for (const field of form.elements) url.searchParams.delete(field.name);
  for (const [name, value] of new FormData(form)) if (value) url.searchParams.append(name, value);
  show(url);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const action = target.closest("[data-action]");
  const opener = target.closest("[data-row-menu]");
  const selects = target.closest("[data-selects]");
  if (target.matches("[data-select]")) tick(target, event.shiftKey);
  else if (target.matches("[data-select-page]")) select(target.checked ? "page" : "none");
  else if (selects) select(selects.dataset.selects);
  else if (action && menu?.contains(action)) {
    menuRow.querySelector("[data-row-menu]")?.focus();
    perform(action, menuRows, everyMatch && menuRows.length > 1);
  } else if (action) perform(action, selectedRows(), everyMatch);
  else if (opener) {
    const { left, bottom } = opener.getBoundingClientRect();
    openMenu(opener.closest("[data-id]"), [opener.closest("[data-id]")], left, bottom);
  }
});

document.addEventListener("contextmenu", (event) => {
  const row = event.target.closest("tr[data-id]");
  // Shift, or selected text, leaves the browser's own menu.
  if (!row || !menu || event.shiftKey || !getSelection().isCollapsed) return;
  event.preventDefault();
  openMenu(row, selectedRows().includes(row) ? selectedRows() : [row], event.clientX, event.clientY);
});

// The menu hangs on an unseen button, which must hand the focus back to the row.
menu?.firstElementChild.addEventListener("focus", () => {
  setTimeout(() => document.activeElement === menu.firstElementChild && menuRow.querySelector("[data-row-menu]")?.focus(), 1);
});

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-search]") || !target.name) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => search(target.form), TYPING_PAUSE_MS);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-search]")) return;
  event.preventDefault();
  search(event.target);
});

// "Every match" was chosen for one search and one action, and must not carry over to the next.
for (const name of ["qc:address", "qc:done"]) document.addEventListener(name, () => everyMatch && select("none"));
document.addEventListener("qc:refreshed", () => (everyMatch ? select("matches") : showSelection()));
showSelection();
