"""The API hides from a viewer what the pages hide."""

from jobs.runs.actions import pin_runs
from jobs.runs.batch_actions import go_on_without
from tests.api.calling import Caller
from tests.api.test_batches import viewer_of
from tests.batches.conftest import shop  # noqa: F401
from tests.batches.shop import daily, same


def details(caller, run, event):
    return [one["details"] for one in caller.get(f"runs/{run.pk}/events/")["results"] if one["event"] == event]


def test_events_name_no_hidden_job_that_a_run_went_on_without(api, shop):  # noqa: F811
    shop.job("Post", after=[same(shop.job("Rates")), same(shop.job("Merger"))])
    post = shop.submit("Post", 14)
    go_on_without(shop.world.admin, post.pk, None, "Old ones will do")

    assert details(api, post, "go on without") == [{"without": ["/Merger", "/Rates"], "note": "Old ones will do"}]
    olga = viewer_of(shop, "Post", "Rates")
    assert details(olga, post, "go on without") == [{"without": ["/Rates"], "note": "Old ones will do"}]


def test_events_name_no_hidden_agent_that_a_run_was_pointed_at(api, world):
    job, olga = world.job("/Post"), world.user("olga", "monitor_jobs")
    seen, hidden = world.agent("Seen").agent, world.agent("Hidden").agent
    world.grant(olga, job, "inquire")
    world.grant(olga, seen, "inquire")
    run = world.submit(job, held=True)
    for agent in (hidden, seen, None):
        pin_runs(world.admin, run.pk, agent)

    assert details(api, run, "set agent") == [{"pinned_to": "Hidden"}, {"pinned_to": "Seen"}, {"pinned_to": None}]
    assert details(Caller(olga), run, "set agent") == [{}, {"pinned_to": "Seen"}, {"pinned_to": None}]


def test_a_jobs_verdicts_tell_nothing_of_runs_that_the_viewer_may_not_see(api, shop, visit):  # noqa: F811
    job = shop.job("Post", deadline={"at": "18:00"}, schedules=daily("17:00"))
    shop.until("22 19:00")
    olga = shop.world.user("olga")
    shop.world.grant(olga, job, "inquire")

    assert api.listed(f"jobs/{job.pk}/verdicts/", "met") == [True, True]
    assert visit(olga).open("job_alerts", job).context["verdicts"] == []
    assert Caller(olga).listed(f"jobs/{job.pk}/verdicts/", "met") == []
