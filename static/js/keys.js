// Keyboard shortcuts. The dialog that "?" opens lists them.

function moveInList(step) {
  const rows = [...document.querySelectorAll("tr[data-id]")];
  const next = rows[rows.indexOf(document.activeElement.closest("tr")) + step];
  (next?.querySelector("a[data-open]") ?? next?.querySelector("a, button, input"))?.focus();
}

const inRow = (selector) => document.activeElement.closest("tr")?.querySelector(selector);

const shortcuts = {
  "/": () => document.querySelector("[data-search] [type=search]")?.focus(),
  j: () => moveInList(1),
  k: () => moveInList(-1),
  x: () => inRow("[data-select]")?.click(),
  ".": () => inRow("[data-row-menu]")?.click(),
  "?": () => document.getElementById("shortcuts").click(),
};

document.addEventListener("keydown", (event) => {
  const busy = event.target.closest("input:not([type=checkbox]), textarea, select, dialog, .ace_editor");
  if (busy || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
});
