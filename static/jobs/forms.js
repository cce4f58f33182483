// The forms of jobs: rows of names and values, and fields that show only for some values of a select.
import { enhance } from "../js/fields.js";

let rowsAdded = 0;

function addPair(button) {
  const blank = button.closest("[data-pairs]").querySelector("template");
  const row = blank.content.firstElementChild.cloneNode(true);
  rowsAdded += 1;
  for (const input of row.querySelectorAll("[name]")) input.name = input.name.replace("__row__", `new${rowsAdded}`);
  blank.before(row);
  enhance(row);
  row.querySelector("input").focus();
}

function removePair(button) {
  const pairs = button.closest("[data-pairs]");
  button.closest(".pair").remove();
  pairs.querySelector("[data-add-pair]").focus();
  pairs.dispatchEvent(new Event("input", { bubbles: true }));
}

/** `data-for` lists the values of the form's `data-switch` for which it shows. With none chosen, all show. */
function showChosen(select) {
  select.form.noValidate = true; // A browser cannot point at a hidden field; the server checks.
  for (const part of select.form.querySelectorAll("[data-for]")) {
    part.hidden = Boolean(select.value) && !part.dataset.for.split(" ").includes(select.value);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-add-pair], [data-remove-pair]");
  if (button) ("addPair" in button.dataset ? addPair : removePair)(button);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-switch]")) return;
  // Whoever turns to raw cron starts from what the plain form said.
  const expression = target.form.querySelector("[data-cron]");
  if (target.value === "cron" && expression) target.form.elements.cron.value = expression.textContent;
  showChosen(target);
});

/** `data-needs` names the field without which a checkbox means nothing. A checked one stays, to be unchecked. */
function showNeeded() {
  for (const part of document.querySelectorAll("[data-needs]")) {
    part.hidden = !part.closest("form").elements[part.dataset.needs].value && !part.querySelector(":checked");
  }
}
document.addEventListener("input", showNeeded);

function showAll() {
  document.querySelectorAll("[data-switch]").forEach(showChosen);
  showNeeded();
}
document.addEventListener("htmx:afterSwap", showAll);
showAll();
for (const current of document.querySelectorAll(":is(.tree, .chain, .chain-list) [aria-current]")) {
  current.scrollIntoView({ block: "nearest", container: "nearest" });
}
