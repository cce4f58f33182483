"""A user, with the three ways in: the API, the command line and the pages."""

import json
from html.parser import HTMLParser

import httpx

from tests.support.world import PASSWORD


class Person:
    """`sees` has the jobs that their rights should show them, by name."""

    def __init__(self, servers, name, url, sees):
        self.servers, self.name, self.url, self.sees = servers, name, url, sees
        self.token = servers.post("tokens/", {"name": "month", "user": name})["token"]
        self.api = servers.client(self.token)
        self.api.base_url = f"{url}/api/v1/"
        self.browser = httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60, follow_redirects=True)
        self.browser.cookies["time_zone"] = "Europe/London"

    def close(self):
        self.api.close()
        self.browser.close()

    def get(self, path, /, **filters):
        response = self.api.get(path, params=filters)
        assert response.is_success, f"{path}: {response.text}"
        return response.json()

    def list(self, path, /, **filters):
        """Oldest first."""
        return self.get(path, page_size=1000, **filters)["results"][::-1]

    def command(self, *arguments, check=True):
        env = {"QUEUECONSOLE_URL": self.url, "QUEUECONSOLE_TOKEN": self.token, "TZ": "Europe/London"}
        return self.servers.command(*arguments, check=check, env=env)

    def command_json(self, *arguments):
        return json.loads(self.command(*arguments, "--json").stdout)

    def page(self, path, **query):
        response = self.browser.get(path, params=query)
        if response.url.path == "/sign-in/":  # at first, and when a session has run out
            form = {"username": self.name, "password": PASSWORD}
            self.browser.post("/sign-in/", data=form | {"csrfmiddlewaretoken": self.browser.cookies["csrftoken"]})
            response = self.browser.get(path, params=query)
        assert (response.status_code, response.url.path == "/sign-in/") == (200, False), response.url
        return Page(response.text)


class Page(HTMLParser):
    """The words of a page's main part as `text`, and of each of its tables' rows as `rows`."""

    def __init__(self, html):
        super().__init__()
        self.rows, self._words, self._row_starts = [], [], []
        main = html[html.index("<main") : html.index("</main>")]
        self.feed(main.replace("<wbr>", ""))  # it lets a path wrap, and shows as nothing
        self.text = " ".join(self._words)

    def handle_starttag(self, tag, attrs):
        if tag == "tr":
            self._row_starts.append(len(self._words))

    def handle_endtag(self, tag):
        if tag == "tr":
            row = " ".join(self._words[self._row_starts.pop() :])
            self.rows.append(row.replace("/ ", "/"))  # a path may break after each slash

    def handle_data(self, data):
        self._words += data.split()

    def rows_with(self, *texts):
        return [row for row in self.rows if all(text in row for text in texts)]
