"""The console says why an agent takes no runs."""

from agents.editing import TOKEN_REPLACED, issue_agent_token
from agents.models import Agent
from runner.protocol import Finished, Leaving
from tests.monitor.test_waiting import why


def test_an_agent_that_is_shutting_down_says_so(world, visit):
    played = world.agent("etl")
    played.say(Leaving())
    run = world.submit(world.job("/a", agent=played.agent))
    assert why(world.admin, run)["no_agent"].endswith("etl is shutting down.")
    assert "Shutting down" in visit(world.admin).open("agents").text


def test_an_agent_that_first_ends_an_abandoned_run_is_connecting(world, visit):
    played = world.agent("etl")
    played.disconnect()
    played.keys = {"999-abandoned"}
    run = world.submit(world.job("/a", agent=played.agent))
    played.connect()
    assert "etl is connecting" in why(world.admin, run)["no_agent"]
    assert "Connecting" in visit(world.admin).open("agents").text
    played.say(Finished("999-abandoned", "stopped"))
    assert world.statuses(run) == ["Processing"]


def test_an_agent_whose_token_was_replaced_says_so_until_it_is_back(world, visit):
    played = world.agent("etl")
    played.token = issue_agent_token(world.admin, played.agent)
    run = world.submit(world.job("/a", agent=played.agent))
    assert "etl is offline (Its token was replaced" in why(world.admin, run)["no_agent"]
    assert TOKEN_REPLACED in visit(world.admin).open("agent", played.agent).text
    played.connect()
    assert not Agent.objects.get(pk=played.agent.pk).trouble
