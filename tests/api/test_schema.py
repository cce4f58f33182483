"""These call the application in the test's own process, where nothing ticks, executes, wakes an agent or sends."""

import re
from pathlib import Path

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from hypothesis import Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from queueconsole.cli.definitions_file import read_definitions
from runner.kept import Kept, KeptFile
from runner.protocol import FilePiece, Finished

EVERYTHING = Path(__file__).parents[1] / "definitions" / "everything.yaml"
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
NAMES = {
    "queues": "Nightly",
    "agents": "etl-2",
    "resources": "warehouse",
    "calendars": "London",
    "credentials": "reporting",
    "destinations": "on-call",
    "users": "olga",
    "groups": "Finance",
}


@pytest.fixture
def application(monkeypatch):
    """Leaves the test's connection, and so its transaction, open between requests."""
    monkeypatch.setattr(connections["default"], "close_if_unusable_or_obsolete", lambda: None)
    return WSGIHandler()


def test_the_schema_is_valid_and_the_manual_names_each_of_its_calls(api):
    schema = api.get("schema/")
    validate_schema(schema)
    assert not GENERATOR_STATS, "making it gave warnings"
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    steps = {step for path in schema["paths"] for step in path.removeprefix("/api/v1/").split("/") if "{" not in step}
    assert [step for step in steps if f"{step}/" not in manual] == []


def test_the_schema_s_page_loads_only_the_console_s_own_files(api):
    page = api.send("GET", "docs/").content.decode()
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(addresses) >= 4 and "<script>" not in page
    assert all(address.startswith("/") and api.client.get(address).status_code == 200 for address in addresses)


def deleted_job(api):
    api.apply(jobs=[{"path": "/Deleted"}])
    pk = api.job("/Deleted")["id"]
    api.send("DELETE", f"jobs/{pk}/")
    return pk


def run_with_a_file(world):
    run = world.submit(world.job("/Report", keep_files=["*"]))
    world.dispatch()
    world.local.say(FilePiece(run.key, 0, b"1,2"), Finished(run.key, "completed", 0, kept=Kept([KeptFile("a.csv", 3)])))
    return run.pk


def test_calls_made_from_the_schema_find_no_fault_and_get_the_answers_it_describes(world, api, application, undone):
    kept_file = {"id": run_with_a_file(world), "number": 1}
    api.apply(**read_definitions(EVERYTHING).data)
    ids = {
        "jobs": api.job("/Finance/Extract")["id"],
        "folders": api.listed("folders/?path=/Finance", "id")[0],
        "runs": api.post("runs/", {"job": "/Finance/Extract"})["id"],
        "batches": api.listed("batches/", "id")[0],
        "deleted-jobs": deleted_job(api),
        "tokens": api.listed("tokens/", "id")[0],
    }
    schema = schemathesis.openapi.from_dict(api.get("schema/"))
    schema.app = application
    answered = set()

    def send(case):
        with undone():
            response = case.call(headers={"Authorization": f"Bearer {api.token}"})
        case.validate_response(response, checks=CHECKS)
        if response.status_code < 300:
            answered.add(case.operation.label)

    operations = [each.ok() for each in schema.get_all_operations() if not each.ok().path.endswith("/test/")]
    for operation in operations:
        kind = operation.path.split("/")[3]
        existing = (
            {"path_parameters": {"id": ids[kind]} if kind in ids else {"name": NAMES[kind]}}
            if "{" in operation.path
            else {}
        )
        if "{version}" in operation.path:
            existing["path_parameters"]["version"] = api.job("/Finance/Extract")["version"]
        if "{number}" in operation.path:
            existing["path_parameters"] = kept_file
        examples = settings(max_examples=3 if operation.body or operation.query else 1, phases=[Phase.generate])
        examples(given(operation.as_strategy(**existing))(send))()
    assert {operation.label for operation in operations if operation.method == "get"} <= answered
