"""Django's test client, used as a browser would be: it sends a page's own form back, with what a person changed."""

import re
from collections import defaultdict
from html.parser import HTMLParser

from django.test import Client
from django.urls import reverse


class FormValues(HTMLParser):
    """What a browser would send for the first POST form in a page's main part, or in a dialog."""

    def __init__(self, html):
        super().__init__()
        self.values = defaultdict(list)
        self.state, self.open, self.many = "before", None, False
        self.feed(html[max(0, html.find("<main")) :])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form" and attrs.get("method") == "post" and self.state == "before":
            self.state = "inside"
        if self.state != "inside" or "disabled" in attrs:
            return
        if tag == "input" and "name" in attrs and (attrs["type"] not in ("checkbox", "radio") or "checked" in attrs):
            self.values[attrs["name"]].append(attrs.get("value", "on" if attrs["type"] == "checkbox" else ""))
        elif tag in ("select", "textarea"):
            self.open, self.many = (tag, attrs["name"]), "multiple" in attrs
            self.values[attrs["name"]] = [""] if tag == "textarea" else []
        elif tag == "option" and self.open:
            chosen = self.values[self.open[1]]
            if self.many:
                chosen += [attrs["value"]] * ("selected" in attrs)
            elif "selected" in attrs or not chosen:
                chosen[:] = [attrs["value"]]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = [re.sub("\r\n?|\n", "\r\n", data.removeprefix("\n"))]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None
        elif tag == "form" and self.state == "inside":
            self.state = "after"


class Visitor(Client):
    def __init__(self, actor=None, **options):
        super().__init__(**options)
        if actor:
            self.force_login(actor.user, "django.contrib.auth.backends.ModelBackend")

    def open(self, name, obj=None, **query):
        return self.get(reverse(name, args=[obj.pk] if obj else [], query=query))

    def send(self, page, /, **typed):
        """Send the form on `page`, a response. False unticks a box."""
        values = {**FormValues(page.text).values, **typed}
        query = page.request.get("QUERY_STRING")
        address = page.request["PATH_INFO"] + (f"?{query}" if query else "")
        return self.post(address, {name: value for name, value in values.items() if value is not False})

    def save(self, url_name, obj=None, /, **typed):
        return self.send(self.open(url_name, obj), **typed)

    def act(self, url_name, /, *rows, **typed):
        """Do a list's action, as its dialog or button would."""
        address = reverse(url_name, query={"ids": ",".join(str(row.pk) for row in rows)} if rows else None)
        return self.post(address, typed, headers={"HX-Request": "true"})


def listed(page):
    """The names of a list's rows."""
    return [str(row) for row in page.context["listing"].rows]
