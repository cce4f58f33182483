import re
from datetime import UTC, datetime, timedelta

import pytest

from jobs.models import Run
from jobs.output import chunks
from jobs.runs.tokens import token_for
from queueconsole.api.run_records import RunShape
from tests.api.calling import Caller


@pytest.fixture
def job(world):
    return world.job("/Finance/Close", variables={"region": "emea", "day": "1"})


def codes(run):
    return [reason["code"] for reason in run["waiting"]]


def test_a_submission_answers_the_run_with_the_keys_of_the_schema(api, job):
    response = api.send("POST", "runs/", {"job": " finance/CLOSE "})
    run = response.json()
    assert response.status_code == 201 and run.keys() == RunShape().fields.keys()
    assert [run[key] for key in ("job", "queue", "agent", "user", "status")] == [
        job.path,
        "Default",
        None,
        "admin",
        "Added",
    ]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", run["added_at"])
    assert api.get(f"runs/{run['id']}/") == run


@pytest.mark.parametrize("sent", [lambda value: value, str], ids=["as JSON", "as text"])
def test_every_option_of_a_submission_counts(api, world, job, sent):
    world.queue("Night v1.2", started=False)
    world.local.say()
    options = {"priority": sent(-5), "held": sent(True), "wait_timeout": sent(90), "job_timeout": "2h"}
    options |= {"queue": "night V1.2", "variables": {"DAY": sent(31)}, "start_at": "2100-01-01T01:00+01:00"}
    run = api.post("runs/", {"job": job.path, **options})
    assert (run["queue"], run["priority"], run["job_timeout"]) == ("Night v1.2", -5, 7200)
    assert run["variables"] == {"region": "emea", "day": "31"}
    assert (run["start_at"], run["wait_deadline"]) == ("2100-01-01T00:00:00.000000Z", "2100-01-01T00:01:30.000000Z")
    assert (codes(run), run["expected_start"]) == (["held", "not_due", "queue_stopped"], None)


def test_a_number_keeps_its_digits_as_a_variable(api, job):
    run = api.post("runs/", b'{"job": "/Finance/Close", "variables": {"version": 1.10, "full": true}}')
    assert (run["variables"]["version"], run["variables"]["full"]) == ("1.10", "true")


def test_a_key_makes_one_run_however_often_it_is_sent(api, job):
    once = {"job": job.path, "idempotency_key": "night-1"}
    first = api.post("runs/", once)["id"]
    assert [run["id"] for run in api.post("runs/", [once, {"job": job.path}, once])] == [first, first + 1, first]


def test_of_two_submissions_with_one_key_in_a_list_the_first_counts(api, job):
    twice = [{"job": job.path, "idempotency_key": "night-1", "variables": {"try": n}} for n in "12"]
    assert [run["variables"]["try"] for run in api.post("runs/", twice)] == ["1", "1"]


@pytest.mark.parametrize("bad", [{"job": "/nowhere"}, {"queue": "nowhere"}, {"priority": 10**7}, {"held": "maybe"}])
@pytest.mark.parametrize("good", [0, 2])
def test_a_list_is_all_or_nothing_and_names_the_item_at_fault(api, job, bad, good):
    errors = api.refused(400, "POST", "runs/", [{"job": job.path}] * good + [{"job": job.path, **bad}])["errors"]
    assert list(errors) == [f"[{good}].{next(iter(bad))}"] and not Run.objects.exists()


def test_a_list_has_at_most_ten_thousand(api, job):
    assert "10,000" in api.refused(400, "POST", "runs/", [{"job": job.path}] * 10_001)["detail"]
    assert api.post("runs/", []) == []


def test_pages_go_newest_first_and_new_runs_do_not_shift_them(api, job):
    ids = [run["id"] for run in api.post("runs/", [{"job": job.path}] * 5)]
    found, address = [], "runs/?page_size=2&status=Added"
    while address:
        page = api.get(address.rpartition("/api/v1/")[2])
        found += [run["id"] for run in page["results"]]
        address = page["next"]
        api.post("runs/", {"job": job.path})
    assert found == ids[::-1]


def test_filters(api, world, job):
    other = world.job("/Überweisung", queue=world.queue("Q", job_limit=1), resources={world.resource("db", 5): 2})
    done, running, waiting = (world.submit(each).pk for each in (job, other, other))
    world.dispatch()
    world.finish(Run.objects.get(pk=done))
    expected = {
        "status=completed&status=Added": [waiting, done],
        "queue=q": [waiting, running],
        "job=/finance/close": [done],
        "search=ÜBERWEIS&status=Processing": [running],
        "agent=local": [running, done],
        "user=Admin&resource=db": [waiting, running],
        "until=2001-01-01": [],
        "since=2001-01-01&queue=Default": [done],
    }
    assert {query: api.listed(f"runs/?{query}", "id") for query in expected} == expected
    assert api.get("resources/db/holders/")["results"] == [{"run": running, "job": other.path, "units": 2}]
    assert api.get("resources/db/")["in_use"] == 2
    assert (api.get("queues/Q/")["running"], api.get("queues/Q/")["waiting"]) == (1, 1)
    api.call("DELETE", f"jobs/{job.pk}/")
    assert api.listed("runs/?job=/Finance/Close", "id") == [done]
    for query, hint in {"staus=Added": "status", "status=Complete": "Completed", "queue=Defalt": "Default"}.items():
        assert f"Did you mean “{hint}”?" in api.refused(400, "GET", f"runs/?{query}")["detail"]


def test_the_log_is_the_bytes_from_an_offset(api, world, job):
    run, data = world.submit(job), b"\xff\xfe\0<script>"
    chunks.append(run.pk, 0, data)
    for offset in (0, 3, 99):
        response = api.client.get(f"/api/v1/runs/{run.pk}/log/?offset={offset}", headers={"Accept": "text/plain"})
        assert b"".join(response.streaming_content) == data[offset:]
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == ("text/plain; charset=utf-8", "nosniff")


def test_a_waiting_run_is_held_changed_and_deleted(api, world, job):
    world.queue("Q")
    etl = world.agent("etl")
    path = f"runs/{world.submit(job).pk}/"
    assert api.post(f"{path}hold/")["held"]
    changed = api.patch(path, priority=7, queue="Q", agent="etl")
    assert (changed["priority"], changed["queue"]) == (7, "Q")
    api.refused(409, "POST", f"{path}stop/")
    assert not api.post(f"{path}release/")["held"]
    world.dispatch()
    assert api.get(path)["agent"] == "etl" and "waiting" not in api.get(path)
    api.refused(409, "DELETE", path)
    api.refused(409, "POST", f"{path}abandon/")
    assert api.post(f"{path}stop/")["stopping"]
    etl.disconnect()
    assert api.get(path)["out_of_contact"] and api.post(f"{path}abandon/")["status"] == "Failed"
    events = ["added", "hold", "move", "set agent", "set priority", "release", "started", "stop", "finished", "abandon"]
    assert api.listed(f"{path}events/", "event") == events
    other = f"runs/{world.submit(job).pk}/"
    assert api.status("DELETE", other) == 204 and api.get(other)["status"] == "Deleted"


def test_a_failed_run_is_acknowledged_treated_as_completed_and_rerun(api, world, job):
    first = world.job("/first", source="exit 1", triggers=[{"run": job}])
    run = world.submit(first, variables={"day": "2"})
    world.dispatch()
    path = f"runs/{world.finish(run, 'failed').pk}/"
    api.patch(f"jobs/{first.pk}/", source="mended")
    assert api.get(f"{path}source/")["source"] == "exit 1"
    assert api.post(f"{path}acknowledge/")["acknowledged"]
    assert list(api.refused(400, "POST", f"{path}treat-as-completed/")["errors"]) == ["note"]
    assert api.post(f"{path}treat-as-completed/", {"note": "Loaded by hand"})["status"] == "Failed"
    assert api.listed(f"runs/?upstream={run.pk}", "job") == [job.path]
    again = api.post(f"{path}rerun/", {"chain": False})
    assert (again["variables"], again["upstream"]) == ({"day": "2"}, run.pk)
    assert not Run.objects.get(pk=again["id"]).chain


def test_bulk_actions_count_the_runs_that_they_fit(api, world, job):
    world.queue("Q")
    world.group("Finance")
    ids = [world.submit(job).pk for _ in range(3)]

    def bulk(action, **more):
        return api.post("runs/bulk/", {"action": action, **more})["count"]

    assert (bulk("hold", ids=ids[:2]), bulk("stop", ids=ids), bulk("release", ids=ids)) == (2, 0, 2)
    assert bulk("move", ids=ids[0], queue="Q") == bulk("priority", filter={"queue": "Q"}, priority=3) == 1
    assert bulk("pin", ids=ids, agent="Local") == bulk("share", ids=ids, groups=["Finance"]) == 3
    assert api.listed("runs/", "priority") == [0, 0, 3]
    for unsafe in (
        {},
        {"filter": {}},
        {"filter": {"queue": ""}},
        {"filter": {"search": " "}},
        {"ids": ids, "queue": "Q"},
    ):
        api.refused(400, "POST", "runs/bulk/", {"action": "delete", **unsafe})
    assert bulk("delete", filter={"queue": "Default"}) == bulk("rerun", ids=ids) == 2
    assert api.listed("runs/", "status") == ["Added", "Added", "Deleted", "Deleted", "Added"]


def test_a_job_s_token_sets_its_own_variables_and_dies_with_the_run(api, world, job):
    run, other = world.submit(job), world.submit(job)
    world.dispatch()
    inside = Caller(token=token_for(run.key))
    assert inside.get("me/")["name"] == f"run {run.pk}" and inside.listed("runs/", "id") == [run.pk]
    assert inside.post(f"runs/{run.pk}/variables/", {"rows": 12})["variables"]["rows"] == "12"
    inside.refused(404, "POST", f"runs/{other.pk}/variables/", {"rows": 1})
    inside.refused(404, "POST", "queues/Default/stop/")
    inside.refused(403, "POST", "tokens/", {"name": "kept"})
    inside.refused(403, "POST", "apply/", {"jobs": [{"path": "/a"}]})
    assert inside.get("export/") == {} and inside.listed("tokens/") == inside.listed("jobs/") == []
    api.refused(403, "POST", f"runs/{run.pk}/variables/", {"rows": 1})
    world.finish(run)
    inside.refused(401, "GET", "me/")


def test_a_run_for_later_expects_to_start_then(api, world, job):
    world.local.say()
    later = (datetime.now(UTC) + timedelta(minutes=5)).replace(microsecond=0)
    run = api.post("runs/", {"job": job.path, "start_at": later.isoformat()})
    assert codes(run) == ["not_due"]
    assert abs(datetime.fromisoformat(run["expected_start"]) - later) < timedelta(seconds=1)


def test_a_queue_s_forecast_can_be_played_with_another_limit(api, world):
    job = world.job("/a", queue=world.queue("Q", job_limit=1))
    done = world.submit(job)
    world.dispatch()
    Run.objects.filter(pk=done.pk).update(started_at=datetime.now(UTC) - timedelta(minutes=10))
    world.finish(done)
    _, second = world.submit(job), world.submit(job)
    world.dispatch()

    def minutes_to_wait(query):
        [row] = api.get(f"queues/Q/forecast/{query}")["results"]
        assert row["run"] == second.pk
        return round((datetime.fromisoformat(row["expected_start"]) - datetime.now(UTC)) / timedelta(minutes=1))

    assert [minutes_to_wait(query) for query in ("", "?job_limit=2", "?job_limit=")] == [10, 0, 0]
