import json

import pytest
import yaml

from tests.support.console import unique


def test_a_dry_run_shows_each_field_and_applying_twice_changes_nothing(admin, console):
    queue = console.queue(job_limit=2)
    job = console.job("echo one\necho two\n")
    text = f"""
        queues: [{{name: {queue}, job_limit: 010}}]
        jobs:
          - path: {job}
            source: |
              echo one
              echo three
            variables: {{country: no, at: 17:00, code: 010}}
    """
    shown = admin.ok("apply", "-", "--dry-run", stdin=text)
    assert f"update queue {queue}\n  job_limit: 2 -> 10\n" in shown
    assert "  source:\n     echo one\n    -echo two\n    +echo three\n" in shown
    assert console.get(f"queues/{queue}/")["job_limit"] == 2

    assert admin.ok("apply", "-", stdin=text).endswith("Created 0, updated 2.\n")
    assert console.run(console.submit(job))["variables"] == {"country": "no", "at": "17:00", "code": "010"}
    assert admin.ok("apply", "-", stdin=text) == "Nothing to change.\n"


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("  - name: [", "bad.yaml:3: This is not valid YAML"),
        ("  - name: Other\n    job_limit: -1", "bad.yaml:4: queues[1].job_limit: "),
        ("  - name: Other\n    job_limt: 1", "bad.yaml:4: queues[1].job_limt: "),
        ("jobs:\n  - path: /Bad\n    source: x\n    queue: Nowhere", "bad.yaml:6: jobs[0].queue: "),
        (
            "jobs:\n  - path: /Bad\n    source: x\n    schedules:\n      - time_zone: UTC\n        cron: 61 * * * *",
            "bad.yaml:8: jobs[0].schedules[0].cron: ",
        ),
    ],
    ids=["malformed", "negative limit", "unknown key", "unknown queue", "bad schedule"],
)
def test_a_bad_file_is_refused_by_its_line_and_changes_nothing(admin, console, rest, message):
    name = unique("queue")
    (admin.home / "bad.yaml").write_text(f"queues:\n  - name: {name}\n{rest}\n")
    assert admin.fails("apply", "bad.yaml").startswith(message)
    assert console.api.get(f"queues/{name}/").status_code == 404


def test_an_imported_crontab_applies_held_and_runs_once_released(admin, console):
    folder = f"/{unique('cron')}"
    crontab = 'GREETING = "hello there"\nHOME=/usr\n# Greets\n0 0 1 jan * false; echo "$GREETING"; pwd; cat%a%b\n'
    admin.ok("apply", "-", stdin=admin.ok("import-crontab", "-", "--folder", folder, stdin=crontab))
    (job,) = (job for job in json.loads(admin.ok("job", "list", "--json")) if job["path"].startswith(folder))
    assert job["held"] and job["description"] == "Greets"

    assert "/No/Such" in admin.fails("job", "release", job["path"], "/No/Such")
    assert [f"{folder}/false", "shell", "yes", "Greets"] in map(str.split, admin.ok("job", "list").splitlines())
    admin.ok("job", "release", job["path"])
    assert admin.ok("submit", job["path"], "--wait") == "hello there\n/usr\na\nb\n"


def test_an_export_is_the_same_as_yaml_and_json_and_applies_without_change(admin, console):
    console.job("echo 'één: #1'\n\tindented \n", variables={"a": "no", "b": "", "c": "null"}, priority=-1)
    exported = admin.ok("export")
    assert yaml.load(exported, yaml.CSafeLoader) == json.loads(admin.ok("export", "--json"))
    assert admin.ok("apply", "-", "--dry-run", stdin=exported) == "Nothing to change.\n"


def test_many_faults_take_two_lines(admin):
    told = admin.fails("apply", "-", stdin="queues:\n" + "  - {name: a, job_limit: x}\n" * 4)
    assert told == "stdin:2: queues[0].job_limit: “x” is not a whole number.\nAnd 3 more, on lines 3, 4, 5.\n"
