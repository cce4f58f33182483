"""Who may see, read and act on which runs. A run has no ACL: all follows from its job, queue, user and shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from core import sql
from core.actor import Actor
from core.errors import Forbidden, NotFound
from core.models import Right, Secured
from core.rights import holds
from jobs.effective.frozen import Frozen, thaw
from jobs.models import Job, Run, Share
from jobs.queries.hints import often
from jobs.queries.sample import sample_ids
from queues.models import Queue

MAX_ID = 2**63 - 1
FEW = 6  # of the sample
_NONE = Q(pk__in=[])


@dataclass(frozen=True)
class Way:
    """One way to other people's runs: a right on their job or their queue, and the privilege that it takes, if any."""

    model: type[Secured]
    right: Right
    privilege: str = ""

    def is_open_to(self, actor: Actor) -> bool:
        return not self.privilege or actor.has(self.privilege)

    def runs(self, actor: Actor) -> Q | None:
        """None: all runs, even those of deleted jobs or queues."""
        if not self.is_open_to(actor):
            return _NONE
        if self.model.held_on_all(actor, self.right):
            return None
        return Q(**{f"{self.model.kind()}__in": self.model.ids_held(actor, self.right)})


READING = (Way(Job, Right.INQUIRE, "monitor_jobs"),)
SEEING = (*READING, Way(Job, Right.MANAGE, "monitor_edit"), Way(Queue, Right.MANAGE))
ACTING = (Way(Job, Right.MANAGE, "monitor_edit"), Way(Queue, Right.MANAGE, "monitor_edit"))


def _any_of(*conditions: Q | None, indexed: bool = False) -> QuerySet[Run]:
    if any(condition is None for condition in conditions):
        return Run.objects.all()
    either = Q(*conditions, _connector=Q.OR)
    return Run.objects.filter(either if indexed else often(either))


def _own(actor: Actor) -> Q:
    return Q(user=actor.user) if actor.user else _NONE


@lru_cache(maxsize=4096)
def _shared_with(user_id: int) -> tuple[str, Sequence[object]]:
    """Only the SQL is cached: building it costs more than running it."""
    return Share.objects.filter(group__user=user_id).values("run").query.sql_with_params()


def _reached(actor: Actor, ways: Sequence[Way]) -> list[Q | None]:
    """Through these ways, or by being the actor's own or shared with them."""
    shared = Q(pk__in=RawSQL(*_shared_with(actor.user.pk))) if actor.user else _NONE
    return [*(way.runs(actor) for way in ways), _own(actor), shared, Q(pk=actor.run_id) if actor.run_id else _NONE]


def readable_runs(actor: Actor) -> QuerySet[Run]:
    """Those whose output the actor may read."""
    return Run.objects.all() if actor.is_superuser else _any_of(*_reached(actor, READING))


def visible_runs(actor: Actor) -> QuerySet[Run]:
    return Run.objects.all() if actor.is_superuser else _any_of(*_reached(actor, SEEING))


def listed_runs(actor: Actor) -> QuerySet[Run]:
    """The same runs, for a list that nothing else may narrow. Whoever sees few has them found through indexes."""
    runs = visible_runs(actor)
    if not runs.query.where:
        return runs
    seen = runs.filter(pk__in=sql.among(sample_ids())).count()
    return runs if seen > FEW else _any_of(*_reached(actor, SEEING), indexed=True)


def actionable_runs(actor: Actor) -> QuerySet[Run]:
    if not actor.has("monitor_edit"):
        return Run.objects.none()
    return _any_of(_own(actor), *(way.runs(actor) for way in ACTING))


def find_run(actor: Actor, run_id: int) -> Run:
    if 0 < run_id <= MAX_ID and (run := visible_runs(actor).filter(pk=run_id).first()):
        return run
    raise NotFound("There is no such run.")


def find_readable(actor: Actor, run_id: int) -> Run:
    run = find_run(actor, run_id)
    if not (actor.is_superuser or readable_runs(actor).filter(pk=run_id).exists()):
        raise Forbidden("You may see this run, but its output needs Inquire on its job.")
    return run


def find_actionable(actor: Actor, run_id: int) -> Run:
    run = find_run(actor, run_id)
    actor.require("monitor_edit")
    if not actionable_runs(actor).filter(pk=run_id).exists():
        raise Forbidden("To act on another's run, you need the Manage right on its job or its queue.")
    return run


def frozen_source(actor: Actor, run: Run) -> Frozen | None:
    """What the run executes, if the actor may Inquire the job that defined it."""
    job = run.spec.defined_by
    allowed = holds(actor, Right.INQUIRE, job) if job else Job.held_on_all(actor, Right.INQUIRE)
    return thaw(run.spec) if allowed else None
