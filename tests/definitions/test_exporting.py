import json
import random
from pathlib import Path

import pytest
from django.db import transaction

from queueconsole.cli.definitions_file import read_definitions
from queueconsole.cli.definitions_text import to_yaml
from queueconsole.definitions.applying import DefinitionsShape
from tests.api.calling import Caller


@pytest.fixture
def everything():
    return read_definitions(Path(__file__).with_name("everything.yaml")).data


def export_of(api, definitions):
    """What an empty console exports once it has applied them. The console is empty again afterwards."""
    with transaction.atomic():
        api.apply(**definitions)
        exported = api.get("export/")
        transaction.set_rollback(True)
    return exported


def test_the_sample_uses_every_key_that_can_be_written(everything):
    for section, field in DefinitionsShape.shared().by_key.items():
        shape = getattr(field, "child", field)
        entries = everything[section] if shape is not field else [everything[section]]
        writable = {key for key, each in shape.by_key.items() if not each.read_only} - {"version"}
        assert writable == {key for entry in entries for key in entry}, section


def test_an_export_applies_to_an_empty_console_and_exports_the_same(api, everything, tmp_path):
    empty, exported = api.get("export/"), export_of(api, everything)
    assert api.get("export/") == empty != exported
    (tmp_path / "export.yaml").write_text(to_yaml(exported))
    assert export_of(api, read_definitions(tmp_path / "export.yaml").data) == exported
    assert export_of(api, exported) == exported


def test_an_export_holds_each_value_as_it_was_meant(api, everything):
    exported = export_of(api, everything)
    jobs = {job["path"]: job for job in exported["jobs"]}
    assert jobs["/Finance/Extract"] == {
        "path": "/Finance/Extract",
        "description": "First of the chain",
        "source": './extract.sh "$QC_VAR_REGION"\n',
        "held": True,
        "env": {"TZ": "UTC", "EMPTY": ""},
        "variables": {"region": "no", "code": "010", "time": "17:00"},
        "priority": 10,
        "resources": {"warehouse": 2, "tape": -1},
        "wait_timeout": 300,
        "job_timeout": 7200,
        "working_directory": "/tmp",
        "retries": {"count": 2, "delay": 300, "backoff": 1.5},
        "overlap": "skip",
        "schedules": [
            {
                "cron": "0 17 * * 1-5",
                "time_zone": "Europe/London",
                "calendar": "London",
                "missed": "all",
                "non_working_day": "next",
            },
            {"cron": "0 6 * * *", "calendar": "London", "working_day": -1},
            {"at": "2020-06-01T07:30:00.000000Z", "time_zone": "Europe/Berlin"},
        ],
        "triggers": [{"when": "success", "run": "/Finance/Load"}, {"when": "failure", "run": "/Ping"}],
        "acl": [{"user": "olga", "rights": ["control"]}],
    }
    assert jobs["/Finance/Load"]["queue"] == "Router"
    assert jobs["/Finance/Report"]["deadline"] == {"at": "06:00", "time_zone": "Europe/London"}
    assert {"name": "My Queue Y", "job_limit": 1} in exported["queues"]
    assert {"name": "Monitoring", "privileges": []} in exported["groups"]
    assert {"name": "Piet", "is_active": False, "is_superuser": True, "groups": ["Finance"]} in exported["users"]


def test_every_key_but_the_secrets_comes_back_in_the_export(api, everything):
    exported = export_of(api, everything)
    assert exported["settings"].keys() == everything.pop("settings").keys()
    for section, entries in everything.items():
        lost = {key for entry in entries for key in entry} - {key for entry in exported[section] for key in entry}
        assert lost <= {"secret", "password", "members", *(["url"] if section == "destinations" else [])}


def test_the_order_of_a_file_does_not_matter(api, everything):
    expected, shuffling = export_of(api, everything), random.Random(1)
    for _ in range(4):
        sections = shuffling.sample(sorted(everything), len(everything))
        for section in set(sections) - {"settings"}:
            shuffling.shuffle(everything[section])
        assert export_of(api, {section: everything[section] for section in sections}) == expected


def test_applying_the_file_or_its_export_again_changes_nothing(api, everything):
    assert api.apply(**everything)
    trail = api.get("audit/")
    assert api.apply(**everything) == api.apply(**api.get("export/")) == []
    assert api.get("audit/") == trail


def test_no_secret_is_in_any_answer(api, everything):
    answers = [api.post("apply/?dry_run=true", everything), api.apply(**everything)]
    answers += [api.get(path) for path in ("export/", "credentials/", "destinations/", "users/", "audit/")]
    for secret in ("the warehouse password", "pager-secret", "own password", "md5$", "pbkdf2"):
        assert secret not in json.dumps(answers)
    assert api.get("credentials/reporting/")["has_secret"]


def test_an_export_holds_only_what_the_caller_may_inquire(api, world):
    olga = world.user("olga")
    api.apply(
        agents=[{"name": "hidden-agent"}, {"name": "named", "acl": [{"user": "olga", "rights": ["submit"]}]}],
        calendars=[{"name": "hidden-calendar"}],
        queues=[
            {"name": "hidden-queue"},
            {"name": "Seen", "agents": ["hidden-agent", "named"], "acl": [{"user": "olga", "rights": ["inquire"]}]},
        ],
        jobs=[
            {"path": "/hidden-job"},
            {
                "path": "/Mine",
                "queue": "hidden-queue",
                "triggers": [{"run": "/hidden-job"}],
                "schedules": [{"cron": "0 6 * * *", "calendar": "hidden-calendar"}],
                "acl": [{"user": "olga", "rights": ["inquire"]}],
            },
        ],
    )
    acl = [{"user": "olga", "rights": ["inquire"]}]
    assert Caller(olga).get("export/") == {
        "queues": [{"name": "Seen", "agents": ["named"], "acl": acl}],
        "jobs": [{"path": "/Mine", "acl": acl}],
    }
