"""Chromium on a real console."""

from functools import cache
from pathlib import Path

import httpx

from tests.support.console import unique
from tests.support.world import PASSWORD

AXE = Path(__file__).parents[1] / "vendor" / "axe-core" / "axe.min.js"
REPORT_VIOLATIONS = """document.addEventListener("securitypolicyviolation", (event) => {
    reportError(new Error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI}`));
});"""


def add_user(console, **fields):
    """Returns the name of a new user, whom `browse` can sign in."""
    name = fields.pop("name", None) or unique("user")
    console.post("users/", {"name": name, "password": PASSWORD, **fields})
    return name


def password_of(console, user):
    return console.password if user == "admin" else PASSWORD


@cache
def session_cookies(console, user):
    """Signing in is slow on purpose, so each user does it once. A test that signs out uses a user of its own."""
    with httpx.Client(base_url=console.url, trust_env=False, verify=False, timeout=60) as client:
        token = client.get("/sign-in/").cookies["csrftoken"]
        form = {"username": user, "password": password_of(console, user), "csrfmiddlewaretoken": token}
        assert client.post("/sign-in/", data=form).status_code == 302
        return dict(client.cookies)


class Browsers:
    def __init__(self, chromium, shared_console):
        self.chromium, self.shared_console = chromium, shared_console
        self.contexts, self.faults = [], []

    def open(self, path, user="admin", at=None, timezone_id="UTC", **options):
        """`options` are Playwright's, such as `color_scheme` or `viewport`. With `user=None` nobody is signed in."""
        console = at or self.shared_console()
        options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce", **options}
        context = self.chromium.new_context(base_url=console.url, timezone_id=timezone_id, **options)
        self.contexts.append(context)
        cookies = {"time_zone": timezone_id, **(session_cookies(console, user) if user else {})}
        context.add_cookies([{"name": name, "value": value, "url": console.url} for name, value in cookies.items()])
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda event: self.faults.append(f"{event.page.url}: {event.error}"))
        context.on("response", self._check)
        page = context.new_page()
        page.goto(path)
        return page

    def _check(self, response):
        if response.status == 500 or (response.status == 404 and "/static/" in response.url):
            self.faults.append(f"{response.status} from {response.url}")

    def close(self):
        for context in self.contexts:
            context.close()


def pick(scope, label, text):
    """Choose in a searchable picker, by keyboard."""
    box = scope.get_by_role("combobox", name=label, exact=True)
    box.focus()
    box.press_sequentially(text)
    scope.locator(".ts-dropdown .option.active", has_text=text).wait_for()
    box.press("Enter")


def accessibility_faults(page):
    """What axe-core finds serious or critical on the page as it stands, in the light and in the dark theme."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    return page.evaluate("""async () => {
        const faults = [], root = document.documentElement, before = root.dataset.bsTheme;
        const still = document.head.appendChild(document.createElement("style"));
        still.textContent = "* { transition: none !important }";
        for (const [theme, only] of [["light", {}], ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }]]) {
            root.dataset.bsTheme = theme;
            const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, ...only });
            for (const { id, impact, nodes } of violations.filter((each) => /serious|critical/.test(each.impact)))
                faults.push(`${location.pathname}, ${theme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
        }
        root.dataset.bsTheme = before;
        return faults;
    }""")
