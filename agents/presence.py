"""Which connection speaks for each agent, and whether the agent is in the pool."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import get_args

from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from agents.models import Agent
from core import secrets
from core.errors import Conflict, Forbidden
from core.lock import dispatch_lock, writing
from runner.protocol import SILENCE_SECONDS, Hello, JobType

SILENCE = timedelta(seconds=SILENCE_SECONDS)


def agent_for_token(token: str) -> Agent:
    if agent := Agent.objects.filter(token_digest=secrets.digest(token)).first():
        return agent
    raise Forbidden("The console does not know this token. Issue a new one on the agent's page.")


def claim(token: str, hello: Hello, connection_id: str, now: datetime) -> Agent:
    """Make this the connection that speaks for the token's agent. It is not in the pool until it has joined."""
    agent = agent_for_token(token)
    another = agent.life not in (hello.life, hello.previous_life)
    if agent.link and another and agent.seen_at and now - agent.seen_at < SILENCE:
        raise Conflict(f"Another agent is connected as {agent.name} with this token. Give each agent its own.")
    with writing():
        Agent.objects.filter(pk=agent.pk).update(
            link=connection_id,
            joining=True,
            online=False,
            seen_at=now,
            journal=hello.journal,
            life=hello.life,
            engines=hello.engines,
            types=known_types(hello),
            features=hello.features,
            host=hello.host,
            program_version=hello.version,
            build=hello.build,
            reloads=hello.reloads,
            **({} if agent.life == hello.life else {"reloading": False, "reload_trouble": ""}),
        )
        if agent.journal and agent.journal != hello.journal:  # `join` undoes this, unless the old journal had runs
            Agent.objects.filter(pk=agent.pk).update(missed=True, silent_since=Coalesce("silent_since", Value(now)))
    return agent


@writing()
def join(connection_id: str, *, all_runs_found: bool) -> None:
    """Add the agent to the pool. If some of its runs went to another journal, `silent_since` stays set for them."""
    woken = {"wake_requested_at": None, "wake_started_at": None, "wake_retry_at": None}
    found = {"silent_since": None, "missed": False} if all_runs_found else {}
    agent = Agent.objects.filter(link=connection_id)
    agent.update(joining=False, online=True, wake_failures=0, trouble="", **woken, **found)


@writing()
def leave(connection_id: str, trouble: str) -> None:
    """Take the agent out of the pool. It stays connected."""
    Agent.objects.filter(link=connection_id).update(joining=False, online=False, trouble=trouble)


@writing()
def note_reload(connection_id: str) -> None:
    Agent.objects.filter(link=connection_id).update(reloading=True, reload_trouble="")


@writing()
def note_failed_reload(connection_id: str, reason: str) -> None:
    Agent.objects.filter(link=connection_id).update(reloading=False, reload_trouble=reason)


def drop(agents: QuerySet[Agent], *, expected: bool = False, since: datetime | F | None = None) -> None:
    """Mark the agents as disconnected. Unless that is `expected`, it will raise an alert."""
    connected = agents.exclude(link="")
    if connected.exists():
        with writing():
            connected.update(link="", online=False, missed=not expected, silent_since=since or timezone.now())


def mark_seen(agent_ids: Collection[int], connection_ids: Collection[str], now: datetime) -> None:
    with dispatch_lock():
        Agent.objects.filter(pk__in=agent_ids, link__in=connection_ids).update(seen_at=now)


def drop_silent(now: datetime) -> None:
    """For connections whose web process died or froze. A live one closes its own silent connections."""
    drop(Agent.objects.filter(seen_at__lt=now - SILENCE), since=F("seen_at"))


def excuse_downtime(downtime: timedelta, now: datetime) -> None:
    """Time during which the console was down does not count as an agent's silence."""
    silent = Agent.objects.filter(silent_since__isnull=False)
    silent.update(silent_since=Least(F("silent_since") + downtime, Value(now)))
    connected = Agent.objects.exclude(link="").filter(seen_at__isnull=False)
    connected.update(seen_at=Least(F("seen_at") + downtime, Value(now)))


def request_wake(agent_ids: Collection[int], now: datetime) -> None:
    Agent.objects.filter(pk__in=agent_ids, wake_requested_at=None).update(wake_requested_at=now)


def end_back_offs(now: datetime) -> None:
    ended = Agent.objects.filter(wake_retry_at__lte=now)
    if ended.exists():
        with writing():
            ended.update(wake_retry_at=None)


def known_types(hello: Hello) -> list[str]:
    """A later agent may name job types that this version lacks."""
    return sorted({*hello.types, *hello.later_types} & set(get_args(JobType)))
