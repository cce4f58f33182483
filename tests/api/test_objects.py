from datetime import timedelta
from urllib.parse import quote

import pytest
import time_machine
from django.contrib.auth.hashers import get_hasher
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core import lock
from core.models import User
from jobs.scheduling.skips import record_skip
from queueconsole.definitions.kinds import KINDS
from tests.api.calling import Caller
from tests.support.world import PASSWORD

every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.section)


@every_kind
def test_an_object_is_added_read_sent_back_renamed_and_deleted(api, kind):
    key, name = kind.name_key, "Größe v1.json"
    response = api.send("POST", f"{kind.section}/", {key: name})
    record = response.json()
    assert response.status_code == 201
    assert record.keys() == {key for key, field in kind.shape.by_key.items() if not field.write_only}
    path = f"{kind.section}/{record.get('id') or quote(name.upper())}/"
    assert api.get(path) == api.patch(path, **record) == record
    assert api.get(f"{kind.section}/?search=v1.JS") == {"results": [record], "next": None}
    assert list(api.refused(400, "POST", f"{kind.section}/", {key: name})["errors"]) == [key]
    assert api.patch(path, **{key: "Other"})[key].endswith("Other")
    path = f"{kind.section}/{record.get('id', 'other')}/"
    assert api.status("DELETE", path) == 204
    api.refused(404, "GET", path)


def test_a_save_over_a_newer_change_is_refused(api):
    version = api.post("queues/", {"name": "Q"})["version"]
    api.patch("queues/Q/", job_limit=2, version=version)
    api.refused(409, "PATCH", "queues/Q/", {"job_limit": 3, "version": version})
    assert api.get("queues/Q/")["job_limit"] == 2


def test_a_queue_is_stopped_with_a_note_copied_and_not_deleted_while_used(api):
    api.apply(queues=[{"name": "Q", "job_limit": 2}], jobs=[{"path": "/a", "queue": "Q"}])
    day = (timezone.now() + timedelta(days=2)).date()
    stopped = api.post("queues/Q/stop/", {"note": "Backup", "until": f"{day}T06:00Z"})
    assert [stopped[key] for key in ("started", "stop_note")] == [False, "Backup"]
    assert stopped["stopped_until"] == f"{day}T06:00:00.000000Z" and api.post("queues/Q/start/")["started"]
    assert api.post("queues/Q/copy/", {"name": "R"})["job_limit"] == 2
    assert api.get("queues/Q/references/")["results"] == [{"kind": "job", "name": "/a", "how": "Queue"}]
    assert "the job /a" in api.refused(409, "DELETE", "queues/Q/")["detail"]


def test_an_acl_is_replaced_and_added_to(api, world):
    world.user("olga")
    path = f"folders/{world.folder('/F').pk}/acl/"
    entry = {"user": "olga", "rights": ["manage"]}
    assert api.call("PUT", path, [{"user": "OLGA", "rights": ["Manage"]}]) == api.get(path) == [entry]
    assert api.post(path, {"group": "Operators", "rights": "change"}) == [
        {"group": "Operators", "rights": ["change"]},
        entry,
    ]
    for accident in (None, {}, b"null"):
        api.refused(400, "PUT", path, accident)
    assert api.call("PUT", path, []) == []


def test_jobs_are_found_by_path_and_folder_and_paged(api):
    paths = ["/A/B/c", "/A/d", "/Ab/e", "/Ä/f"]
    api.apply(jobs=[{"path": path} for path in paths])
    assert api.listed("jobs/?folder=/a", "path") == paths[:2]
    assert api.listed("jobs/?path=/nowhere") == api.listed("jobs/?path=") == []
    first = api.get("jobs/?page_size=3")
    second = api.get(first["next"].partition("/api/v1/")[2])
    assert sorted(job["path"] for job in first["results"] + second["results"]) == paths and second["next"] is None
    assert list(api.refused(400, "GET", "jobs/?page_size=1001")["errors"]) == ["page_size"]


def test_a_job_is_held_copied_and_tells_its_next_and_skipped_times(api, world):
    api.apply(jobs=[{"path": "/up"}, {"path": "/a", "after": "/up", "schedules": {"at": "2100-01-01T06:00Z"}}])
    job = api.job("/a")
    path = f"jobs/{job['id']}/"
    assert job["next_at"] == "2100-01-01T06:00:00.000000Z" and api.get(f"{path}outstanding/") == {"jobs": ["/up"]}
    assert api.post(f"{path}hold/")["held"] and not api.post(f"{path}release/")["held"]
    copy = api.post(f"{path}copy/", {"path": "/b"})
    assert copy["held"] and copy["schedules"] == job["schedules"]
    record_skip(job["id"], world.admin.user.date_joined, "The job is held.")
    assert api.listed(f"{path}skips/", "reason") == ["The job is held."]


def test_a_schedule_is_previewed(api):
    api.apply(calendars=[{"name": "Bank", "exclude": ["2027-01-18"]}])
    schedule = {"cron": "0 6 * * 1", "time_zone": "America/New_York", "calendar": "bank", "non_working_day": "next"}
    answer = api.post("schedules/preview/", {**schedule, "after": "2027-01-12T00:00:00Z", "count": 2})
    assert answer["times"] == ["2027-01-19T11:00:00.000000Z", "2027-01-25T11:00:00.000000Z"]
    assert list(api.refused(400, "POST", "schedules/preview/", {"cron": "often"})["errors"]) == ["cron"]


def test_an_agent_s_new_token_replaces_the_earlier_one(api, world):
    etl = world.agent("etl", engines=3)
    assert (api.get("agents/etl/")["online"], api.get("agents/etl/")["engines"]) == (True, 3)
    etl.token = api.post("agents/etl/token/")["token"]
    assert not api.get("agents/etl/")["online"]
    etl.connect()
    assert api.post("agents/etl/drain/")["drained"] and not api.post("agents/etl/resume/")["drained"]
    assert api.get("agents/etl/")["online"]
    Caller(token=etl.token).refused(401, "GET", "me/")


def test_a_token_works_until_it_is_revoked_or_its_user_is_made_inactive(api, world):
    olga = Caller(world.user("olga"))
    issued = olga.post("tokens/", {"name": "deploy", "expires_at": "2100-01-01"})
    second = Caller(token=issued["token"])
    assert second.get("me/")["name"] == "olga" and issued["token"] not in str(api.get("tokens/"))
    assert olga.listed("tokens/") == ["deploy", "test"]
    olga.refused(404, "DELETE", f"tokens/{api.listed('tokens/', 'id')[-1]}/")
    olga.call("DELETE", f"tokens/{issued['id']}/")
    second.refused(401, "GET", "me/")
    api.patch("users/olga/", is_active=False)
    olga.refused(401, "GET", "me/")


def test_a_password_is_changed_and_reset(api, world):
    olga = Caller(world.user("olga"))
    olga.refused(400, "POST", "me/password/", {"old": "a guess", "password": "another long one"})
    olga.post("me/password/", {"old": PASSWORD, "password": "another long one"})
    assert User.objects.get(key="olga").check_password("another long one")
    password = api.post("users/olga/reset-password/")["password"]
    assert User.objects.get(key="olga").check_password(password)


def test_a_session_reads_but_changes_nothing_without_its_csrf_token(world):
    browser = Client(enforce_csrf_checks=True, headers={"Host": "localhost"})
    assert browser.get("/api/v1/queues/").status_code == 401
    browser.force_login(world.admin.user, "django.contrib.auth.backends.ModelBackend")
    browser.cookies["csrftoken"] = token = "a" * 32
    assert browser.get("/api/v1/me/").json()["name"] == "admin"
    stop = {"path": "/api/v1/queues/Default/stop/", "content_type": "application/json"}
    assert browser.post(**stop).status_code == 403
    assert browser.post(**stop, headers={"X-CSRFToken": token}).json()["started"] is False


def test_a_change_of_settings_is_audited(api):
    assert api.patch("settings/", job_timeout="1h")["job_timeout"] == api.get("settings/")["job_timeout"] == 3600
    [entry] = api.get("audit/?kind=settings&search=JOB_TIME")["results"]
    assert (entry["actor"], entry["address"]) == ("admin", "127.0.0.1")
    assert (entry["before"], entry["after"]) == ({"job_timeout": None}, {"job_timeout": 3600})


def test_a_destination_without_an_address_cannot_be_tested(api):
    assert not api.post("destinations/", {"name": "on-call"})["has_url"]
    assert "no URL" in api.refused(409, "POST", "destinations/on-call/test/")["detail"]


def test_no_list_takes_more_queries_for_more_rows(api, world):
    team = world.group("Team", "monitor_jobs", "inquire_queue", "inquire_agent", "inquire_resource")
    member = Caller(world.user("olga", groups=[team]))
    world.grant(team, world.folder("/F"), "inquire")
    world.local.say()

    def add(numbers):
        links = {"schedules": {"cron": "@daily"}, "triggers": {"run": "/F/last"}}
        api.apply(
            users=[{"name": f"u{n}", "groups": "Team"} for n in numbers],
            agents=[{"name": f"a{n}"} for n in numbers],
            resources=[{"name": f"r{n}"} for n in numbers],
            queues=[{"name": f"q{n}", "agents": f"a{n}", "started": False} for n in numbers],
            jobs=[
                {"path": "/F/last"},
                *({"path": f"/F/{n}/j", "queue": f"q{n}", "resources": {f"r{n}": 1}, **links} for n in numbers),
            ],
        )
        api.post("runs/", [{"job": f"/F/{n}/j"} for n in numbers])

    def queries():
        counts = {}
        for path in [*(f"{kind.section}/" for kind in KINDS), "runs/", "audit/", "tokens/", "export/"]:
            for caller in (api, member):
                caller.send("GET", path)  # fills Django's cache of content types
                with CaptureQueriesContext(connection) as captured:
                    caller.send("GET", path)
                counts[path, caller is api] = len(captured)
        return counts

    add(range(2))
    few = queries()
    add(range(2, 12))
    assert queries() == few


def test_a_queue_tells_its_past_runs_and_its_load_and_counts_no_later_run_as_waiting_since(api, world):
    job = world.job("/a", queue=world.queue("Q", job_limit=1))
    later = api.post("runs/", {"job": "/a", "start_at": str(timezone.now() + timedelta(days=1))})
    assert later["status"] == "Added" and api.get("queues/Q/")["waiting_since"] is None
    done, running, waiting = (world.submit(job) for _ in range(3))
    world.dispatch()
    world.finish(done)
    assert api.listed("queues/Q/timeline/", "id") == [running.pk, done.pk]
    assert api.get("queues/Q/")["waiting_since"] == api.get(f"runs/{waiting.pk}/")["added_at"]
    with time_machine.travel(timezone.now() + timedelta(hours=4)):
        assert api.listed("queues/Q/timeline/", "id") == [running.pk]
        assert api.listed("queues/Q/timeline/?hours=5", "id") == [running.pk, done.pk]
        steps = api.get("queues/Q/load/")["results"]
    assert [(step["waiting"], step["running"]) for step in (steps[0], steps[-1])] == [(0, 0), (1, 1)]


def test_no_password_is_hashed_while_dispatch_waits(api, monkeypatch):
    locked, encode = [], type(get_hasher()).encode

    def noting(*arguments):
        locked.append(lock.holds_lock())
        return encode(*arguments)

    monkeypatch.setattr(type(get_hasher()), "encode", noting)
    users = [{"name": "olga", "password": "her first password"}]
    assert api.apply(users=users) and not api.apply(users=users)
    api.patch("users/olga/", password="her second password")
    api.post("users/", {"name": "pavel", "password": "his first password"})
    assert User.objects.get(key="olga").check_password("her second password")
    assert locked and not any(locked)
