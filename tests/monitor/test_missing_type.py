from agents.editing import save_agent
from agents.models import Agent
from agents.presence import known_types
from jobs.models import Job
from runner import protocol
from tests.definitions.conftest import api  # noqa: F401
from tests.monitor.test_waiting import why

WINDOWS = ["cmd", "python", "url"]
ADVICE = "shell jobs, so it cannot start. Give the job another queue, agent or type"


def test_a_run_says_that_none_of_its_agents_runs_its_type_even_while_they_are_away(world):
    one, two = world.agent("one", types=WINDOWS), world.agent("two", types=WINDOWS)
    two.disconnect()
    run = world.submit(world.job("/a", queue=world.queue("Q", agents=[one.agent, two.agent])))
    assert why(world.admin, run)["job_type"].startswith(f"None of its agents runs {ADVICE} (python, cmd).")


def test_an_agent_that_is_away_or_has_never_connected_may_yet_run_it(world):
    windows, linux = world.agent("windows", types=WINDOWS).agent, world.agent("linux")
    linux.disconnect()
    for other in (linux.agent, save_agent(world.admin, None, {"name": "new"})):
        run = world.submit(world.job(f"/{other}", queue=world.queue(f"{other}", agents=[windows, other])))
        assert why(world.admin, run).keys() == {"no_agent"}


def test_the_types_of_a_hidden_agent_are_not_named(world):
    job, user = world.job("/a", agent=world.agent("windows", types=WINDOWS).agent), world.user("user")
    assert why(user, world.submit(job))["job_type"].startswith(f"Its agent does not run {ADVICE}.")


def test_applying_the_jobs_page_and_the_submit_dialog_warn(world, api, visit):  # noqa: F811
    world.agent("windows", types=WINDOWS)
    jobs = [
        {"path": "/W/plain", "source": "dir"},
        {"path": "/W/batch", "source": "dir", "type": "cmd"},
        {"path": "/W/reference", "reference": "/W/plain"},
    ]
    changes = api.apply(folders=[{"path": "/W", "agent": "windows"}], jobs=jobs)
    assert {change["name"] for change in changes if ADVICE in str(change.get("warnings"))} == {
        "/W/plain",
        "/W/reference",
    }
    for path, warned in {"/W/plain": True, "/W/batch": False}.items():
        job, visitor = Job.objects.get(path=path), visit(world.admin)
        assert (ADVICE in visitor.open("job", job).text) == warned
        assert (ADVICE in visitor.open("job_submit", ids=job.pk).text) == warned


def test_a_type_that_this_console_does_not_know_is_ignored(world):
    played = world.agent("later", types=["python", "quantum"])
    hello = protocol.Hello("journal", "life", 1, ["python", "quantum"], later_types=["cmd", "sql"])
    assert known_types(*protocol.decode_reports(protocol.encode([hello]))) == ["cmd", "python"]
    assert Agent.objects.values_list("online", "types").get(pk=played.agent.pk) == (True, ["python"])
