"""Calls the API of a `world`, in the test's own process, with a real token."""

import json

from django.test import Client

from core.actor import SCHEDULER
from core.tokens import issue_token


class Caller:
    def __init__(self, actor=None, token=None):
        self.token = token or issue_token(SCHEDULER, actor.user, "test")
        self.client = Client(headers={"Authorization": f"Bearer {self.token}", "Host": "localhost"})

    def send(self, method, path, body=None):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        return self.client.generic(method, f"/api/v1/{path}", data, "application/json")

    def status(self, method, path, body=None):
        return self.send(method, path, body).status_code

    def call(self, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status_code < 300, f"{method} {path}: {response.status_code} {response.content}"
        return response.json() if response.content else None

    def refused(self, status, method, path, body=None):
        """The refusal, which has the same form on every call."""
        response = self.send(method, path, body)
        assert response.status_code == status, f"{method} {path}: {response.status_code} {response.content[:500]}"
        assert response.json().keys() == {"detail", "errors"}
        return response.json()

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def patch(self, path, /, **fields):
        return self.call("PATCH", path, fields)

    def listed(self, path, key="name"):
        return [record[key] for record in self.get(path)["results"]]

    def apply(self, **definitions):
        return self.post("apply/", definitions)["changes"]

    def job(self, path):
        [record] = self.get(f"jobs/?path={path}")["results"]
        return record
