// Runs before the first paint, so that a dark page never flashes white.
(() => {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

  function applyTheme() {
    const chosen = localStorage.getItem("theme") ?? "system";
    const dark = chosen === "system" ? systemIsDark.matches : chosen === "dark";
    document.documentElement.dataset.bsTheme = dark ? "dark" : "light";
    for (const button of document.querySelectorAll("[data-choose-theme]")) {
      button.setAttribute("aria-pressed", button.dataset.chooseTheme === chosen);
    }
    document.dispatchEvent(new Event("qc:theme"));
  }

  applyTheme();
  systemIsDark.addEventListener("change", applyTheme);
  document.addEventListener("DOMContentLoaded", applyTheme);
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-choose-theme]");
    if (!button) return;
    localStorage.setItem("theme", button.dataset.chooseTheme);
    applyTheme();
  });

  // The server renders every time, and learns the viewer's zone from this cookie.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `time_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
})();
