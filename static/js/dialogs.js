// The page's one dialog and its toasts. The server renders a dialog's content, and answers a finished
// action with JSON: the notes to show, or where to go.
import { redrawTab, unsavedForm } from "./forms.js";
import { goToSignIn, refresh } from "./live.js";

const TOAST_MS = 6000;
const RESEND_MS = 60_000; // A button that got no answer, and is pressed again this soon, asks for the same thing.
const AFTER_SAVE = "dialog-after-save";

const dialog = document.getElementById("dialog");
const toasts = document.getElementById("toasts");

// A form carries a key, by which the server knows a second sending. A button that acts at once gets its key here.
const buttonKeys = new Map();

function keyFor(request) {
  const known = buttonKeys.get(request);
  if (known && performance.now() < known.expires) return known.key;
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  buttonKeys.set(request, { key, expires: performance.now() + RESEND_MS });
  return key;
}

// An action may remove its own button, or its row. The focus then goes to the nearest place that is left.
let focusPlaces = [];

function placesNear(element) {
  const row = element.closest("tr[data-id]");
  const links = [row, row?.nextElementSibling, row?.previousElementSibling].map((near) => near?.querySelector("a[data-open]"));
  const around = [...document.querySelectorAll("[tabindex]")].filter((box) => box.contains(element));
  return [element, ...links, ...around.reverse()];
}

function restoreFocus() {
  for (const place of focusPlaces) if (document.activeElement === document.body) place?.focus({ preventScroll: true });
}

document.addEventListener("qc:refreshed", restoreFocus);
for (const name of ["keydown", "pointerdown"]) addEventListener(name, () => dialog.open || (focusPlaces = []), true);

/** Call an action's address: GET opens its dialog, POST does it at once. */
export function act(method, url) {
  if (!dialog.open) focusPlaces = placesNear(document.activeElement);
  const unsaved = Boolean(unsavedForm()) && !dialog.open;
  // With unsaved edits the answer may be a question, which must not be repeated to the request that follows it.
  const values = method === "POST" ? { form_key: keyFor(`${url} ${unsaved}`) } : {};
  const headers = unsaved ? { "X-Unsaved-Edits": "1" } : {};
  return htmx.ajax(method, url, { source: dialog, target: dialog, values, headers }).catch(() => {}); // Reported by the listeners below.
}

/** `level` is "success", "warning" or "error". Only a success goes away by itself. */
export function toast(text, level = "success") {
  const note = document.getElementById(`toast-${level}`).content.firstElementChild.cloneNode(true);
  note.querySelector("[data-text]").textContent = text;
  toasts.append(note);
  expire(note);
}

function expire(note) {
  if (note.matches(".note-success")) setTimeout(() => note.remove(), TOAST_MS);
}

function showFailure(text) {
  const place = dialog.open && dialog.querySelector("[data-failure]");
  if (!place) return toast(text, "error");
  place.textContent = text;
  place.hidden = false;
}

for (const note of toasts.children) expire(note);

// The second click of a double click would hit whatever has come under the pointer: Release after Hold, a dialog that
// the first click opened, or the page under one that it closed.
let firstPress = null; // stays null if the first click was on the previous page

function isStray({ target, detail }) {
  if (detail < 2) return false;
  if (!firstPress) return true;
  return target !== firstPress.target && (firstPress.dialogWasOpen !== dialog.open || (dialog.open && !firstPress.target.isConnected));
}

function actsAgain({ type, target, detail }) {
  const control = type === "click" && detail > 1 && target.closest("button, [data-dialog], [data-post]");
  return control && (control.matches("[data-dialog], [data-post], [data-action]") || (control.form && control.type === "submit"));
}

function ignoreSecondClick(event) {
  if (event.type === "mousedown" && event.detail === 1) firstPress = { target: event.target, dialogWasOpen: dialog.open };
  if (!isStray(event) && !actsAgain(event)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

for (const name of ["mousedown", "click", "dblclick"]) addEventListener(name, ignoreSecondClick, true);

function saveThenAct(method, url) {
  const form = unsavedForm();
  dialog.close();
  if (!form.noValidate && !form.reportValidity()) return;
  sessionStorage.setItem(AFTER_SAVE, JSON.stringify({ page: location.pathname, method, url }));
  form.requestSubmit();
}

addEventListener("pageshow", () => {
  buttonKeys.clear();
  const wanted = JSON.parse(sessionStorage.getItem(AFTER_SAVE));
  sessionStorage.removeItem(AFTER_SAVE);
  if (wanted?.page === location.pathname && !unsavedForm()) act(wanted.method, wanted.url);
});

document.addEventListener("click", (event) => {
  const saver = event.target.closest("[data-save-then]");
  if (saver) saveThenAct(saver.dataset.method, saver.dataset.saveThen);
  const button = event.target.closest("[data-dialog], [data-post]");
  if (button) {
    event.preventDefault();
    act(button.dataset.post ? "POST" : "GET", button.dataset.post ?? button.dataset.dialog);
  }
  if (event.target.closest("[data-close]")) dialog.close();
  event.target.closest("[data-dismiss]")?.closest(".note").remove();
});

dialog.addEventListener("htmx:afterSwap", (event) => {
  if (event.target !== dialog) return;
  if (!dialog.open) dialog.showModal();
  const first = dialog.querySelector("[aria-invalid], [autofocus]");
  first?.focus();
  // On a small screen, the focus would scroll past what is to be read first.
  if (!first?.matches("[aria-invalid]")) for (let box = document.activeElement; dialog.contains(box); box = box.parentElement) box.scrollTop = 0;
});

// A live preview names the fields that are valid now, so that an earlier refusal does not stay beside them.
dialog.addEventListener("htmx:afterSwap", ({ target }) => {
  const valid = target !== dialog && target.querySelector("[data-valid-fields]");
  if (!valid) return;
  for (const name of valid.dataset.validFields.split(" ")) {
    document.getElementById(`dialog_${name}_error`)?.remove();
    document.getElementById(`dialog_${name}`)?.removeAttribute("aria-invalid");
  }
});

// A dialog may have shown a token.
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());

async function finish({ go, notes }) {
  if (go) return location.assign(go);
  await redrawTab();
  buttonKeys.clear();
  dialog.close();
  restoreFocus();
  for (const { text, level } of notes) toast(text, level);
  document.dispatchEvent(new Event("qc:done"));
  refresh();
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const type = detail.xhr.getResponseHeader("Content-Type") ?? "";
  if (type.startsWith("application/json")) {
    detail.shouldSwap = false;
    finish(JSON.parse(detail.xhr.responseText));
  } else if (type.startsWith("text/html") && [400, 403, 409].includes(detail.xhr.status)) {
    // A form that shows its own refusal.
    detail.shouldSwap = true;
    detail.isError = false;
  }
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (xhr.status === 401) return goToSignIn();
  const plain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showFailure(plain ? xhr.responseText : `The console could not do that (error ${xhr.status}). Reload the page and try again.`);
  refresh();
});

document.addEventListener("htmx:sendError", () => {
  showFailure("The console did not answer. Check whether this was done before you try again.");
});
