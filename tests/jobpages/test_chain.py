from itertools import combinations

from jobs.effective.graph import JobGraph
from queueconsole.web.jobs.chain import MAX_JOBS, draw_chain


def on(when, *jobs):
    return [{"when": when, "run": job} for job in jobs]


def test_the_chain_runs_from_left_to_right_and_nothing_overlaps(world):
    load, alarm = world.job("/Load"), world.job("/Alarm")
    extract = world.job("/Extract", triggers=on("success", load) + on("failure", alarm, load))
    report = world.job("/Report", after=[load, extract])
    chain = draw_chain(world.admin, report, JobGraph.read())
    assert {box.job.name: box.column for box in chain.boxes} == {"Extract": 0, "Load": 1, "Alarm": 1, "Report": 2}
    assert "/Extract leads to /Load: success, failure" in map(str, chain.arrows)
    for one, other in combinations({node for arrow in chain.arrows for node in arrow.nodes}, 2):
        assert one.column != other.column or one.y + one.height < other.y or other.y + other.height < one.y


def test_the_chain_ends_at_a_hidden_job_and_at_links_that_the_viewer_may_not_read(world):
    beyond, olga = world.job("/Beyond"), world.user("olga")
    hidden, named = (world.job(path, triggers=on("any", beyond)) for path in ("/Hidden", "/Named"))
    first = world.job("/First", triggers=on("success", hidden, named))
    for job, right in ((first, "inquire"), (beyond, "inquire"), (named, "submit")):
        world.grant(olga, job, right)
    assert list(map(str, draw_chain(olga, first, JobGraph.read()).arrows)) == ["/First leads to /Named: success"]


def test_a_huge_chain_is_cut_and_says_so(world, admin):
    first = world.job("/First", triggers=on("success", *(world.job(f"/{n}") for n in range(MAX_JOBS))))
    assert f"the nearest {MAX_JOBS} jobs" in admin.open("job_triggers", first).text
