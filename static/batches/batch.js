// A batch's page. Its links and its search change the address, and the live regions follow.
import { show } from "../js/live.js";
import { draw, reveal } from "./graph.js";

const TYPING_PAUSE_MS = 200;

const search = document.querySelector("#step-search input");
let typingTimer;
let afterRefresh; // what to do once the page shows the new address
let focusedBefore; // when that address was asked for
let opener; // the id of the link that selected the step
let rendered = new URL(location.href); // the address for which the links were written

// A link may be followed before the page has caught up with the last one, whose change it must not undo.
function addressOf(link) {
  const [url, wanted] = [new URL(location.href), new URL(link.href).searchParams];
  for (const name of new Set([...wanted.keys(), ...rendered.searchParams.keys()])) {
    if (!wanted.has(name)) url.searchParams.delete(name);
    else if (wanted.get(name) !== rendered.searchParams.get(name)) url.searchParams.set(name, wanted.get(name));
  }
  return url;
}

function go(url, then) {
  afterRefresh = then;
  focusedBefore = document.activeElement;
  show(url);
}

// While the answer was on its way, the viewer may have gone on to something else.
function moveFocus(element) {
  if ([focusedBefore, document.body].includes(document.activeElement)) element?.focus();
}

// On a narrow screen, what was selected is below the steps.
function scrollToPanel() {
  const panel = document.querySelector("#selected, #found");
  const below = panel?.getBoundingClientRect().top >= document.getElementById("steps").getBoundingClientRect().bottom;
  if (below) panel.scrollIntoView({ block: "nearest" });
}

if (document.getElementById("selected")) scrollToPanel(); // the address may name a step

function openPanel() {
  reveal();
  scrollToPanel();
  moveFocus(document.getElementById("selected"));
}

function follow(link) {
  const url = addressOf(link);
  if (link.id === "show-all") search.value = "";
  if (link.id === "unselect") return go(url, () => moveFocus(document.getElementById(opener)));
  // The link to the view that is shown goes, so the focus moves to another.
  if (link.matches("[data-view-link]")) return go(url, () => moveFocus([...document.querySelectorAll("[data-view-link]")].find((other) => other.offsetParent)));
  if (link.matches(".box, [data-selects]") && !link.closest("#selected")) opener = link.id;
  if (link.matches("[data-selects]")) return go(url, openPanel);
  go(url, () => {
    reveal();
    if (link.matches(".box, #next-failure")) scrollToPanel();
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-show]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link);
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest("#selected")) follow(document.getElementById("unselect"));
});

function find(then) {
  clearTimeout(typingTimer);
  const url = new URL(location.href);
  for (const name of ["q", "box", "page", "step"]) url.searchParams.delete(name);
  if (search.value) url.searchParams.set("q", search.value);
  go(url, then);
}

// These stop here, since the frame's own search would replace the whole address.
search.addEventListener("input", (event) => {
  event.stopPropagation();
  clearTimeout(typingTimer);
  typingTimer = setTimeout(find, TYPING_PAUSE_MS, reveal);
});
search.form.addEventListener("submit", (event) => {
  event.preventDefault();
  event.stopPropagation();
  find(() => [...document.querySelectorAll("#found [data-selects], #step-list [data-selects], #step-timeline [data-selects]")].find((link) => link.offsetParent)?.click());
});

document.addEventListener("qc:refreshed", () => {
  rendered = new URL(location.href);
  draw();
  const then = afterRefresh;
  afterRefresh = undefined;
  then?.();
});
