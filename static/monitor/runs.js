// What lists of runs add to the frame: the reason on a status, an export that follows the filters, timeline links.

let tip;

function hideReason() {
  tip?.tooltip.dispose();
  tip = undefined;
}

function showReason({ target }) {
  const status = target.closest?.("[data-reason]");
  if (!status || status === tip?.status) return;
  hideReason();
  const options = { title: () => status.dataset.reason, trigger: "manual", animation: false, customClass: "reason" };
  tip = { status, tooltip: new tabler.Tooltip(status, { ...options, container: "main" }) };
  tip.tooltip.show();
}

function hideUnlessWanted() {
  const wanted = tip?.status.isConnected && (tip.status.matches(":hover, :focus") || document.querySelector(".reason:hover"));
  if (wanted) tip.tooltip.update();
  else hideReason();
}

for (const name of ["mouseover", "focusin"]) document.addEventListener(name, showReason);
for (const name of ["mouseout", "focusout", "qc:refreshed"]) document.addEventListener(name, () => tip && setTimeout(hideUnlessWanted));
document.addEventListener("keydown", ({ key }) => key === "Escape" && hideReason());

document.addEventListener("qc:address", () => {
  for (const link of document.querySelectorAll("[data-follows-address]")) {
    link.search = `${location.search}&${link.dataset.followsAddress}`;
  }
});

document.addEventListener("click", ({ target }) => {
  const href = target.closest("[data-href]")?.dataset.href;
  if (href) location.assign(href);
});
