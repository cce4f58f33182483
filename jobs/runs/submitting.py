"""Use cases by which people and jobs ask for runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from core import audit, secrets, sql
from core.actor import Actor
from core.durations import MAX_SECONDS
from core.editing import check_text
from core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from core.models import Right
from core.preparing import prepare_and_write
from core.rights import prove_many, require
from core.times import check_time
from jobs.dates.timetables import current_timetables
from jobs.effective.inheritance import Effective
from jobs.effective.senders import as_sender, may_send
from jobs.models import Job, Run
from jobs.runs import loops, parameter_checks, priorities, replacing
from jobs.runs.admission import Candidate, Router, definitions_of, prepare
from jobs.runs.follow_ups import admit_prepared
from jobs.submission import Skipped, Submission, submitters_after
from jobs.variables import clean_variables
from queues.models import Queue

MAX_AT_ONCE = 10_000
MAX_KEY = 255


class _Prepared(NamedTuple):
    checked: list[Submission]
    candidates: list[Candidate | Skipped]  # one for each
    jobs: dict[int, Effective]


def submit(actor: Actor, submissions: Sequence[Submission], now: datetime | None = None) -> list[Run]:
    """All or nothing. A key that the actor used before gives the earlier run. In a list, fields read `[3].queue`."""
    if len(submissions) > MAX_AT_ONCE:
        raise Invalid(f"Submit at most {MAX_AT_ONCE:,} runs at once.")

    def check_and_prepare() -> _Prepared:
        checked, jobs = check_submissions(actor, submissions)
        return _Prepared(checked, prepare(checked, now or timezone.now(), jobs), jobs)

    def store(prepared: _Prepared) -> list[Run]:
        return _store(actor, prepared, now or timezone.now())

    return prepare_and_write(actor, len(submissions), check_and_prepare, store)


def _store(actor: Actor, prepared: _Prepared, now: datetime) -> list[Run]:
    checked, jobs = prepared.checked, prepared.jobs
    by_key = _earlier_runs(checked)
    runs = _make_runs(actor, prepared, _first_of_each_key(checked, by_key), now)
    _audit(actor, runs, jobs)
    by_key |= {run.idempotency_key: run for run in runs if run.idempotency_key}
    keyless = (run for run in runs if not run.idempotency_key)
    answers = [by_key[given.idempotency_key] if given.idempotency_key else next(keyless) for given in checked]
    if any(run.job_id != given.job_id for run, given in zip(answers, checked, strict=True)):
        raise Conflict("This key was already used for another job.", "idempotency_key")
    if any(given.business_date not in (None, run.business_date) for run, given in zip(answers, checked, strict=True)):
        raise Conflict("This key was already used for another date.", "idempotency_key")
    return answers


def _make_runs(actor: Actor, prepared: _Prepared, indexes: list[int], now: datetime) -> list[Run]:
    checked, candidates, jobs = prepared
    if actor.run_id:
        loops.check_growth(checked[0].submitters if indexes else (), (checked[n].job_id for n in indexes), jobs)
    made = _rerun_failed_steps(actor, {n: checked[n] for n in indexes}, jobs, now)
    new = [n for n in indexes if n not in made]
    for index, answer in zip(new, admit_prepared([candidates[n] for n in new], now), strict=True):
        if isinstance(answer, Skipped):
            raise Conflict(f"{jobs[checked[index].job_id].job} was not submitted. {answer.reason}")
        made[index] = answer
    return [made[n] for n in indexes]


def _rerun_failed_steps(
    actor: Actor, submissions: dict[int, Submission], jobs: dict[int, Effective], now: datetime
) -> dict[int, Run]:
    """Submitting a failed step with no variables is a rerun of that step."""
    graph, reruns, seen = current_timetables().graph, {}, set()
    may_mend = {index: given for index, given in submissions.items() if given.may_mend_step(graph)}
    have_failed = replacing.with_failed_steps({given.job_id for given in may_mend.values()})
    for index, given in may_mend.items():
        asked = given.job_id, given.business_date
        if given.job_id in have_failed and asked not in seen and (step := replacing.failed_step(actor, *asked)):
            reruns[index] = replacing.rerun_step(actor, step, given, now)
        else:
            parameter_checks.check_values(jobs[given.job_id], given)
        seen.add(asked)
    return reruns


def check_submissions(actor: Actor, submissions: Sequence[Submission]) -> tuple[list[Submission], dict[int, Effective]]:
    """The submissions, cleaned and made the actor's own; and their jobs."""
    jobs = definitions_of(submissions)
    prove_many(actor, Right.SUBMIT, Job, jobs)
    router, checked = Router(jobs), []
    for index, given in enumerate(submissions):
        try:
            checked.append(_check(actor, given, jobs.get(given.job_id), router))
        except Refusal as refusal:
            if len(submissions) > 1:
                refusal.field = f"[{index}].{refusal.field or 'job'}"
            raise
    if actor.run_id:
        submitters = submitters_after(Run.objects.only("job", "submitters").get(pk=actor.run_id))
        checked = [
            replace(given, nested=True, submitters=submitters, submitted_by_run=actor.run_id) for given in checked
        ]
    return checked, jobs


def _first_of_each_key(submissions: list[Submission], earlier: dict[str | None, Run]) -> list[int]:
    """The indexes of the first submission with each key that is new, and of all that have no key."""
    indexes, seen = [], set(earlier)
    for index, given in enumerate(submissions):
        if given.idempotency_key not in seen:
            indexes.append(index)
        if given.idempotency_key:
            seen.add(given.idempotency_key)
    return indexes


def _check(actor: Actor, given: Submission, job: Effective | None, router: Router) -> Submission:
    if not job:
        raise NotFound("There is no such job.")
    require(actor, Right.SUBMIT, job.job)
    priorities.check_priority(given.priority)
    for name in ("wait_timeout", "job_timeout"):
        if (seconds := getattr(given, name)) is not None and not 1 <= seconds <= MAX_SECONDS:
            raise Invalid("Give from 1 second to 10 years, or leave it empty.", name)
    check_time(given.start_at, "start_at")
    check_time(given.business_date, "business_date")
    given = replace(given, user=actor.user, variables=clean_variables(given.variables) if given.variables else {})
    given = parameter_checks.as_submitted(job, given)
    # The rerun of a step takes that step's variables, so these are checked once it is known to be none.
    if job.parameters and not given.may_mend_step(current_timetables().graph):
        parameter_checks.check_values(job, given)
    if given.queue_id:
        given = replace(given, sender_id=_check_picked_queue(actor, given, job, router))
    if given.priority is not None and given.priority > job.priority:
        priorities.require_manage(actor, router.route(job, given)[0])
    if key := given.idempotency_key:
        check_text(key, "idempotency_key")
        if len(key) > MAX_KEY:
            raise Invalid(f"Give at most {MAX_KEY} characters.", "idempotency_key")
        # Each user has keys of their own, or a guess would fetch another's run.
        given = replace(given, idempotency_key=secrets.digest(f"{actor.user.pk if actor.user else ''}:{key}"))
    elif key is not None:
        given = replace(given, idempotency_key=None)
    return given


def _check_picked_queue(actor: Actor, given: Submission, job: Effective, router: Router) -> int | None:
    """Returns the run's sender. A rerun comes with that of the old run, who chose its queue."""
    try:
        picked = router.by_id(given.queue_id)
    except Queue.DoesNotExist:
        raise Invalid("The queue has been deleted.", "queue") from None
    if picked.is_runtime or picked == router.route(job, replace(given, queue_id=None))[0]:
        return job.sender_id
    require(actor, Right.SUBMIT, picked, "queue")
    if job.agent_id:
        return job.sender_id
    for credential in job.credentials:
        require(actor, Right.SUBMIT, credential, "queue")
        if given.sender_id and not may_send(given.sender_id, credential):
            raise Forbidden(
                f"Whoever sent the old run to {picked} does not have Submit on the job's credential. "
                "Submit the job instead.",
                "queue",
            )
    return given.sender_id or as_sender(actor)


def _earlier_runs(submissions: Sequence[Submission]) -> dict[str | None, Run]:
    keys = {given.idempotency_key for given in submissions if given.idempotency_key}
    return {
        run.idempotency_key: run for chunk in sql.chunked(keys) for run in Run.objects.filter(idempotency_key__in=chunk)
    }


def _audit(actor: Actor, runs: list[Run], jobs: dict[int, Effective]) -> None:
    """One entry for each job: the runs themselves hold the rest."""
    counts = Counter(run.job_id for run in runs if run.job_id)
    first = {run.job_id: run for run in reversed(runs)}
    acts = (audit.Act(pk, jobs[pk].job.path, {}, {"run": first[pk].pk, "runs": count}) for pk, count in counts.items())
    audit.record_many(actor, "submit", Job, acts)
