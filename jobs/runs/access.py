"""Who may see, read and act on which runs. A run has no ACL: all follows from its job, queue, user and shares."""

from django.db.models import Q, QuerySet

from core.actor import Actor
from core.errors import Forbidden, NotFound
from core.models import Right, Secured
from core.rights import holds
from jobs.models import Job, Run, Share
from jobs.runs.frozen import Frozen, thaw
from queues.models import Queue

MAX_ID = 2**63 - 1
_NONE = Q(pk__in=[])


def _through(actor: Actor, model: type[Secured], right: Right) -> Q | None:
    """The runs whose job or queue the actor holds the right on. None: all runs, even those of deleted ones."""
    if model.held_on_all(actor, right):
        return None
    return Q(**{f"{model.kind()}__in": model.objects.restrict(actor, right).values("pk")})


def _any_of(*conditions: Q | None) -> QuerySet[Run]:
    if any(condition is None for condition in conditions):
        return Run.objects.all()
    return Run.objects.filter(Q(*conditions, _connector=Q.OR))


def _own(actor: Actor) -> Q:
    return Q(user=actor.user) if actor.user else _NONE


def _readable(actor: Actor) -> list[Q | None]:
    shared = Q(pk__in=Share.objects.filter(group__user=actor.user).values("run")) if actor.user else _NONE
    inquired = _through(actor, Job, Right.INQUIRE) if actor.has("monitor_jobs") else _NONE
    return [inquired, _own(actor), shared, Q(pk=actor.run_id) if actor.run_id else _NONE]


def readable_runs(actor: Actor) -> QuerySet[Run]:
    """Those whose output the actor may read."""
    return Run.objects.all() if actor.is_superuser else _any_of(*_readable(actor))


def visible_runs(actor: Actor) -> QuerySet[Run]:
    if actor.is_superuser:
        return Run.objects.all()
    managed = _through(actor, Job, Right.MANAGE) if actor.has("monitor_edit") else _NONE
    return _any_of(*_readable(actor), _through(actor, Queue, Right.MANAGE), managed)


def actionable_runs(actor: Actor) -> QuerySet[Run]:
    if not actor.has("monitor_edit"):
        return Run.objects.none()
    return _any_of(_own(actor), _through(actor, Job, Right.MANAGE), _through(actor, Queue, Right.MANAGE))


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
