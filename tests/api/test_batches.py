import pytest

from jobs.catalog.jobs import delete_job
from jobs.models import Batch, Run
from queueconsole.api import batches
from tests.api.calling import Caller
from tests.api.test_bad_input import NEVER_VALID, ODD
from tests.batches.conftest import shop  # noqa: F401
from tests.batches.shop import daily, same

RANGE = {"job": "/Extract", "from": "2026-12-01", "to": "2026-12-03"}


@pytest.fixture
def diamond(shop):  # noqa: F811
    shop.diamond()
    return shop


def submit(api, day):
    return api.post("runs/", {"job": "/Extract", "business_date": f"2026-12-{day}"})


def steps(api, batch_id):
    return {step["job"][1:]: step["status"] for step in api.get(f"batches/{batch_id}/")["steps"]}


def viewer_of(shop, *names):  # noqa: F811
    olga = shop.world.user("olga", "monitor", "monitor_jobs")
    for name in names:
        shop.world.grant(olga, shop[name], "inquire")
    return Caller(olga)


def test_a_run_for_a_date_begins_a_batch_whose_runs_name_their_inputs(api, diamond):
    first, other = submit(api, 14), submit(api, 15)
    assert (first["business_date"], first["inputs"], first["trial"]) == ("2026-12-14", [], False)
    assert steps(api, first["batch"]) == {"Extract": "Added"} | dict.fromkeys(["Load A", "Load B", "Post"], "To Come")
    diamond.wait(3600)

    batch = api.get(f"batches/{first['batch']}/")
    assert (batch["job"], batch["business_date"], batch["status"]) == ("/Extract", "2026-12-14", "Completed")
    run_ids = [step["run"] for step in batch["steps"]]
    assert batch["steps"][-1].items() >= {"job": "/Post", "status": "Completed", "run": run_ids[-1]}.items()
    assert run_ids[-1] == diamond.last("Post", 14).pk
    assert sorted(api.get(f"runs/{run_ids[-1]}/")["inputs"]) == sorted(run_ids[1:3])
    for query in (f"batch={first['batch']}", "business_date=2026-12-14"):
        assert sorted(api.listed(f"runs/?{query}", "id")) == sorted(run_ids)
    assert api.listed("batches/", "id") == [other["batch"], first["batch"]]
    assert api.listed("batches/?business_date=2026-12-15&job=/extract&status=completed", "id") == [other["batch"]]
    assert api.listed("batches/?status=Failed&status=Running") == api.listed("batches/?job=/Post") == []


@pytest.mark.parametrize("day", ["", " ", "14/12/2026", "2026-02-30", "2026-12-14T00:00Z", "1969-12-31", True])
def test_what_is_not_a_date_is_refused_and_never_taken_for_today(api, diamond, day):
    assert "business_date" in api.refused(400, "POST", "runs/", {"job": "/Extract", "business_date": day})["errors"]
    assert not Run.objects.exists()


def test_a_key_that_was_used_for_another_date_is_refused(api, diamond):
    body = {"job": "/Extract", "business_date": "2026-12-14", "idempotency_key": "nightly"}
    assert api.post("runs/", body)["id"] == api.post("runs/", body)["id"]
    assert "another date" in api.refused(409, "POST", "runs/", body | {"business_date": "2026-12-15"})["detail"]


def test_a_viewer_gets_no_hidden_job_step_or_input(api, diamond):
    diamond.fail("Load A", 15)
    good, bad = submit(api, 14), submit(api, 15)
    diamond.wait(3600)
    olga = viewer_of(diamond, "Load B", "Post")

    assert olga.get(f"runs/{diamond.last('Post', 14).pk}/")["inputs"] == [diamond.last("Load B", 14).pk]
    assert olga.listed("batches/", "job") == [None, None]
    assert steps(olga, bad["batch"]) == {"Load B": "Completed", "Post": "To Come"}
    assert [olga.get(f"batches/{run['batch']}/")["hidden_holding_up"] for run in (good, bad)] == [0, 1]
    olga.refused(400, "GET", "batches/?job=/Extract")


def test_a_batch_outlives_its_jobs(api, diamond):
    run = submit(api, 14)
    diamond.wait(3600)
    delete_job(diamond.admin, diamond["Extract"])
    assert api.listed("batches/", "job") == ["/Extract"]
    first, *_ = api.get(f"batches/{run['batch']}/")["steps"]
    assert first.items() >= {"job": None, "status": "Completed", "run": run["id"]}.items()
    assert viewer_of(diamond, "Post").listed("batches/", "job") == [None]


def test_the_steps_of_a_large_batch_come_in_parts(api, diamond, monkeypatch):
    address = f"batches/{submit(api, 14)['batch']}/"
    whole = api.get(address)["steps"]
    monkeypatch.setattr(batches, "MAX_STEPS", 3)
    first, rest = api.get(address), api.get(f"{address}?offset=3")
    assert (first["steps"] + rest["steps"], first["steps_omitted"], rest["steps_omitted"]) == (whole, 1, 0)
    assert [api.get(f"{address}?steps=false")] == api.get("batches/")["results"]


def test_a_step_can_be_rerun_or_passed_over(api, diamond):
    diamond.fail("Load B", 14)
    batch_id = submit(api, 14)["batch"]
    diamond.wait(3600)
    api.refused(409, "POST", f"batches/{batch_id}/rerun-step/", {"job": "/Load A"})
    again = api.post(f"batches/{batch_id}/rerun-step/", {"job": "/Load B"})
    assert (again["origin"], again["batch"], again["business_date"]) == ("rerun", batch_id, "2026-12-14")
    assert api.get(f"runs/{again['upstream']}/")["replaced"]

    api.refused(400, "POST", f"batches/{batch_id}/pass-over/", {"job": "/Post"})
    api.post(f"batches/{batch_id}/pass-over/", {"job": "/Post", "note": "Posted by hand"})
    diamond.wait(3600)
    batch = api.get(f"batches/{batch_id}/")
    assert (batch["status"], batch["steps"][-1]["status"], diamond.days("Post")) == ("Completed", "Passed Over", [])
    assert api.get(f"runs/{batch['steps'][-1]['run']}/")["passed_over"]


def test_a_backfill_has_the_dates_of_its_preview_and_is_safe_to_send_twice(api, shop):  # noqa: F811
    shop.diamond(schedules=daily("17:00", days="1-5"))
    body = RANGE | {"to": "2026-12-07", "parallel": 2, "variables": {"region": "emea"}, "idempotency_key": "once"}
    dates = api.post("backfills/preview/", body)["dates"]
    assert dates == [f"2026-12-0{day}" for day in (1, 2, 3, 4, 7)]
    assert not Batch.objects.exists()

    answer = api.post("backfills/", body)
    assert api.post("backfills/", body) == answer == {"batches": api.listed("batches/", "id")[::-1]}
    assert api.listed("batches/", "business_date")[::-1] == dates
    assert api.listed("batches/", "status")[::-1] == ["Running"] * 2 + ["Waiting"] * 3
    assert api.listed("runs/", "variables") == [{"region": "emea"}] * 2
    assert "other dates" in api.refused(409, "POST", "backfills/", body | {"to": "2026-12-08"})["detail"]


def test_stop_ends_one_batch_or_its_whole_backfill(api, diamond):
    first, second, _ = api.post("backfills/", RANGE)["batches"]
    other = submit(api, 14)
    stopped = api.post(f"batches/{first}/stop/")
    assert (stopped["status"], stopped["stopped_by"]) == ("Failed", "admin")
    of_backfill = f"batches/?backfill={stopped['backfill']}"
    assert api.listed(of_backfill, "status") == ["Waiting", "Running", "Failed"]
    api.refused(409, "POST", f"batches/{first}/stop/")

    api.post(f"batches/{second}/stop/", {"whole_backfill": True})
    assert api.listed(of_backfill, "status") == ["Failed"] * 3
    assert api.get(f"batches/{other['batch']}/")["status"] == "Running"


@pytest.mark.parametrize("call", ["backfills/", "backfills/preview/"])
def test_no_value_of_any_key_breaks_a_backfill(api, diamond, undone, call):
    for key in ("job", "from", "to", "parallel", "variables", "idempotency_key"):
        for value in NEVER_VALID:
            assert api.refused(400, "POST", call, RANGE | {key: value})["detail"].startswith(key)
        for value in ODD:
            with undone():
                assert api.status("POST", call, RANGE | {key: value}) in (200, 201, 400), (key, value)
    assert "before the first" in api.refused(400, "POST", call, RANGE | {"to": "2026-11-30"})["detail"]
    assert "at most 1,000" in api.refused(400, "POST", call, RANGE | {"to": "2999-12-31"})["detail"]


def test_a_run_s_conditions_are_listed_and_can_be_lifted_one_by_one(api, shop):  # noqa: F811
    shop.job("Post", after=[same(shop.job("Rates")), same(shop.job("Prices"))])
    shop.fail("Rates", 14)
    rates, post = shop.submit("Rates", 14), shop.submit("Post", 14)
    shop.wait(3600)
    address = f"runs/{post.pk}/"

    def on_rates():
        return next(one for one in api.get(f"{address}conditions/")["results"] if one["job"] == "/Rates")

    waiting = {"job": "/Rates", "day": "same", "business_date": "2026-12-14", "met": False, "lifted": None}
    assert on_rates() == {**waiting, "run": rates.pk, "state": "Failed"}
    hidden = viewer_of(shop, "Post").get(f"{address}conditions/")["results"]
    assert [(one["job"], one["run"], one["state"]) for one in hidden] == [(None, None, None)] * 2

    api.refused(400, "POST", f"{address}go-on-without/", {"job": "", "note": "An unset variable"})
    assert api.post(f"{address}go-on-without/", {"job": "/Rates", "note": "Old rates will do"})["waiting"]
    assert (on_rates()["met"], on_rates()["lifted"]) == (True, "admin: Old rates will do")
    api.post(f"{address}go-on-without/", {"note": "And old prices"})
    shop.wait(3600)
    assert shop.days("Post") == [14]
    api.refused(409, "POST", f"{address}go-on-without/", {"note": "Again"})


def test_a_verdict_is_on_its_run_its_batch_and_its_job(api, shop):  # noqa: F811
    shop.diamond(post={"deadline": {"at": "18:00"}}, schedules=daily("17:00"))
    shop.fail("Post", 22)
    shop.until("22 19:00")
    missed, met = api.get(f"jobs/{shop['Post'].pk}/verdicts/")["results"]
    run = shop.last("Post", 22)
    assert missed == {
        "job": "/Post",
        "business_date": "2026-12-22",
        "due_at": "2026-12-22T17:00:00.000000Z",
        "deadline": "2026-12-22T18:00:00.000000Z",
        "met": False,
        "run": run.pk,
    }
    assert (met["business_date"], met["met"]) == ("2026-12-21", True)
    assert api.get(f"runs/{run.pk}/verdicts/")["results"] == [missed]
    assert api.get(f"batches/{run.batch_id}/verdicts/")["results"] == [missed]
    assert viewer_of(shop, "Load A").get(f"batches/{run.batch_id}/verdicts/")["results"] == []
