// Ace in the place of a textarea. `data-editor` names the mode, and `data-editor-follows` the id of a
// select whose value (a job type) changes it.

const MODES = { shell: "sh", sh: "sh", python: "python", powershell: "powershell" };
const home = new URL("../vendor/ace/", import.meta.url).href;

function load(tag, properties) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror }));
  });
}

await Promise.all([
  load("script", { src: `${home}ace.js` }),
  ...["ace", "theme/cloud_editor", "theme/cloud_editor_dark"].map((name) =>
    load("link", { rel: "stylesheet", href: `${home}css/${name}.css` }),
  ),
]);
ace.config.set("basePath", home);
ace.config.set("useStrictCSP", true);

export function makeEditor(textarea) {
  if (textarea.hidden) return;
  const box = document.createElement("div");
  textarea.after(box);
  textarea.hidden = true;
  textarea.required = false; // A browser cannot point at a hidden field; the server checks.
  const editor = ace.edit(box, {
    value: textarea.value,
    readOnly: textarea.matches(":disabled, [readonly]"),
    minLines: 14,
    maxLines: 40,
    fontSize: 13,
    useWorker: false,
    showPrintMargin: false,
    showFoldWidgets: false,
    newLineMode: "unix",
    enableKeyboardAccessibility: true,
    textInputAriaLabel: textarea.labels[0]?.textContent.trim(),
  });
  editor.on("change", () => {
    textarea.value = editor.getValue();
    textarea.dispatchEvent(new Event("input", { bubbles: true }));
  });

  const type = document.getElementById(textarea.dataset.editorFollows);
  const setMode = () => editor.session.setMode(`ace/mode/${MODES[type?.value ?? textarea.dataset.editor] ?? "text"}`);
  const setTheme = () =>
    editor.setTheme(`ace/theme/cloud_editor${document.documentElement.dataset.bsTheme === "dark" ? "_dark" : ""}`);
  type?.addEventListener("change", setMode);
  document.addEventListener("qc:theme", setTheme);
  setMode();
  setTheme();
}
