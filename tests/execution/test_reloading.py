"""Asking an agent to reload, as the console sees it."""

import re

import pytest

from agents.editing import reload_agent, save_agent
from agents.models import Agent
from core.errors import Conflict
from core.models import AuditEntry
from jobs.models import Status
from queueconsole.operations import status
from runner.protocol import Leaving, Reload, ReloadFailed, Reloading


def reloads(played):
    return sum(isinstance(order, Reload) for order in played.orders)


def stored(played):
    return Agent.objects.get(pk=played.agent.pk)


def test_the_order_goes_once_a_connection_until_a_new_program_connects(world):
    played = world.agent("etl")
    run = world.submit(world.job("/Load", agent=played.agent))
    reload_agent(world.admin, played.agent)
    world.dispatch()
    world.dispatch()
    assert reloads(played) == 1 and AuditEntry.objects.filter(action="reload", name="etl").count() == 1

    played.disconnect()
    played.connect()
    assert reloads(played) == 2

    # The console has not seen the old program's connection close.
    played.program["previous_life"], played.life = played.life, "second"
    played.connect()
    run.refresh_from_db()
    assert reloads(played) == 2 and run.status == Status.PROCESSING
    assert stored(played).online and not stored(played).reloading


def test_an_agent_that_reloads_by_itself_is_not_shown_as_offline(world, visit):
    played, admin = world.agent("etl"), visit(world.admin)
    played.say(Reloading())
    played.disconnect()
    page = admin.open("agent", played.agent).text
    assert "Reloading" in page and "Offline" not in page

    played.life = "second"
    played.connect()
    assert stored(played).online and not stored(played).reloading and not reloads(played)


def test_a_failure_is_kept_until_the_next_try(world):
    played = world.agent("etl")
    reload_agent(world.admin, played.agent)
    world.dispatch()
    played.say(ReloadFailed("SyntaxError"))
    agent = stored(played)
    assert (agent.online, agent.reloading, agent.reload_trouble, reloads(played)) == (True, False, "SyntaxError", 1)

    assert reload_agent(world.admin, agent).reload_trouble == ""
    world.dispatch()
    assert reloads(played) == 2


def test_an_agent_that_is_away_or_would_not_understand_is_not_asked(world):
    played = world.agent("etl")
    played.disconnect()
    with pytest.raises(Conflict, match="not connected"):
        reload_agent(world.admin, played.agent)
    played.program = {}
    played.connect()
    with pytest.raises(Conflict, match="install it anew"):
        reload_agent(world.admin, played.agent)
    played.program = {"build": "another"}
    played.connect()
    with pytest.raises(Conflict, match="Restart it instead"):
        reload_agent(world.admin, played.agent)
    assert stored(played).outdated and not reloads(played)


def test_the_list_marks_an_old_program_and_its_page_says_how_to_upgrade(world, visit):
    played, admin = world.agent("etl"), visit(world.admin)
    assert "Old version" not in admin.open("agents").text
    played.program["build"] = "another"
    played.connect()
    assert "Old version" in admin.open("agents").text
    page = admin.open("agent", played.agent).text
    assert "/download/agent.txt" in page and "systemctl reload" in page and "Restart-Service" not in page

    admin.act("agent_reload", played.agent)
    assert "Reloading" in admin.open("agents").text
    played.say(ReloadFailed("<b>SyntaxError"))
    assert "&lt;b&gt;SyntaxError" in admin.open("agent", played.agent).text


def test_the_commands_for_a_service_hold_no_token(world, visit):
    agent, admin = save_agent(world.admin, None, {"name": "etl"}), visit(world.admin)
    for page in (admin.open("agent", agent).text, admin.act("agent_connect", agent).text):
        blocks = re.findall(r'id="\w+-(?:linux|windows)">([^<]+)', page)
        assert len(blocks) == 2
        assert all(
            "/download/agent.txt" in text and "service install" in text and "qca_" not in text for text in blocks
        )


def test_status_says_when_waiting_runs_have_no_agent(world):
    def agents():
        return next(part for part in status.parts(world.admin) if part.name == "Agents")

    played = world.agent("etl", engines=1)
    job = world.job("/Load", queue=world.queue("Nightly", agents=[played.agent]))
    for _ in range(3):
        world.submit(job)
    world.dispatch()
    assert "no agent" not in agents().summary  # it is only busy

    played.say(Leaving())
    assert agents().state == "degraded" and "no agent can take: 2, in Nightly." in agents().summary
