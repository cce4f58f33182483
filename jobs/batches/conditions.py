"""Conditions: a run waits for one run of a job outside its batch."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from datetime import date, datetime, timedelta

from django.db.models import QuerySet

from core import sql
from jobs.batches import old_dates
from jobs.batches.history import (
    STORED,
    TO_COME,
    History,
    Result,
    RunStore,
    counts,
    dates_from,
    newest_of,
)
from jobs.batches.joins import Join
from jobs.dates.timetables import Timetables
from jobs.models import UNFINISHED, After, Condition, DateSource, Run, Status
from jobs.scheduling.units import DAY


def fits(condition: Condition, run: Result) -> bool:
    """Whether the run is the one that is waited for, its rerun, or a later run for the same date."""
    if run.id < condition.first_run:
        return False
    given = run.date_source == DateSource.GIVEN
    if condition.since:
        return run.asked_at > condition.since and (not given or run.date == condition.date)
    if condition.occurrence and run.asked_at < condition.occurrence:
        return False
    return condition.date <= run.date <= condition.last_date


def meets(condition: Condition, run: Result) -> bool:
    in_window = not (condition.completed_from and run.ended_at and run.ended_at < condition.completed_from)
    return run.succeeded and in_window and fits(condition, run)


def dates_of(condition: Condition, now: datetime) -> set[date]:
    """The business dates of the runs that may fit."""
    if condition.since:
        return {condition.date, *dates_from(condition.since.date() - 2 * DAY, now.date() + DAY)}
    return dates_from(condition.date, condition.last_date)


def history_for(conditions: Collection[Condition], now: datetime, store: RunStore = STORED) -> History:
    dates = {day for condition in conditions for day in dates_of(condition, now)}
    return History((condition.job_id for condition in conditions), dates, store)


def open_conditions() -> QuerySet[Condition]:
    return Condition.objects.filter(met=False, run__status=Status.ADDED)


def bind(conditions: Sequence[Condition], timetables: Timetables, now: datetime) -> None:
    """For runs that have just been made: judge their conditions, and store them."""
    judge_all(conditions, timetables, now)
    for chunk in sql.chunked(conditions):
        sql.insert(chunk)


def judge_all(conditions: Iterable[Condition], timetables: Timetables, now: datetime, store: RunStore = STORED) -> None:
    """Those that are not met yet. Each has its `run`, which need not be stored."""
    if unmet := [condition for condition in conditions if not condition.met]:
        history = history_for(unmet, now, store)
        for condition in unmet:
            _judge(condition, history, timetables, now)


def _judge(condition: Condition, history: History, timetables: Timetables, now: datetime) -> None:
    """Choose the run that the condition waits for, and meet it if that run has Completed."""
    waiting = condition.run
    if not (condition.since or condition.occurrence):
        _choose_by_date(condition, waiting, history, timetables)
    if not (condition.since or condition.met) and _may_have_moved(condition, waiting, history, timetables, now):
        dates = {*old_dates.days_around(condition.date), *dates_of(condition, now)}
        history = History([condition.job_id], dates, history.store)
        _choose_by_present_rule(condition, history, timetables)
        if condition.met:
            return
    runs = [run for run in history.runs(condition.job_id, dates_of(condition, now)) if fits(condition, run)]
    if condition.since and (newest := newest_of(runs)):
        condition.first_run = (
            newest.id + 1 if _came_late(newest, condition.since, waiting, history.store) else newest.id
        )
    _meet(condition, runs)


def _choose_by_date(condition: Condition, waiting: Run, history: History, timetables: Timetables) -> None:
    job_id = condition.job_id
    on_the_date = history.newest(job_id, condition.last_date)
    if on_the_date and not old_dates.has_old_date(timetables, history, job_id, condition.last_date):
        condition.date = condition.last_date  # it has a run on the date itself, so nothing stands in
    newest = history.newest(job_id, condition.date)
    if newest == TO_COME:
        runs = history.runs(job_id, dates_from(condition.date, condition.last_date))
        condition.first_run = runs[0].id + 1 if runs else 0
    elif newest:
        condition.first_run = newest.id
    elif condition.day == After.Day.PREVIOUS and waiting.job_id in timetables.graph.in_order([job_id]):
        # It names its own job or one downstream, to keep days in order, and some day has to be the first.
        condition.met = not history.store.has_earlier(job_id, waiting.business_date)


def _may_have_moved(
    condition: Condition, waiting: Run, history: History, timetables: Timetables, now: datetime
) -> bool:
    """Whether a change of `business_day` may have given the wanted run another date."""
    job_id, day = condition.job_id, condition.date
    if history.newest(job_id, day):
        suspect = old_dates.has_old_date(timetables, history, job_id, day)
    else:
        dating = timetables[job_id]
        suspect = dating.timetable is not None and dating.due_on(day) < now
    if not suspect:
        return False
    # A run that has an old date itself goes with the others of that date.
    assert waiting.job_id
    dated = waiting.business_date, waiting.date_source, waiting.due_at
    return old_dates.date_now(timetables, waiting.job_id, *dated) == waiting.business_date


def _choose_by_present_rule(condition: Condition, around: History, timetables: Timetables) -> None:
    job_id, day = condition.job_id, condition.date
    if run := old_dates.newest_counting_for(timetables, around, job_id, day):
        moved = copy(condition)
        moved.date, moved.last_date, moved.first_run = run.date, run.date, run.id
        # Only if it is met at once: while it waited, a run that has that date by the new rule could meet it.
        if meets(moved, run):
            condition.date, condition.last_date, condition.first_run = run.date, run.date, run.id
            condition.met, condition.met_by_id = True, run.id
            return
    if old_dates.has_old_date(timetables, around, job_id, day):
        # Neither that run will do, nor its rerun, which has the same due time.
        condition.first_run = max((old.id + 1 for old in around.runs(job_id, [day])), default=0)
        condition.occurrence = condition.occurrence or timetables[job_id].due_on(day)


def _came_late(run: Result, previous_time: datetime, waiting: Run, store: RunStore) -> bool:
    """Whether the run has served an earlier time of the waiting job, and was nearer to that time than to this."""
    return run.asked_at - previous_time < waiting.due_at - run.asked_at and store.has_served_before(run.id, waiting)


def _meet(condition: Condition, runs: Iterable[Result]) -> bool:
    if run := next((run for run in runs if meets(condition, run)), None):
        condition.met, condition.met_by_id = True, run.id
    return condition.met


def meet_with(runs: Iterable[Run]) -> set[int]:
    """For runs that have just succeeded. Returns the waiting runs that have one condition fewer."""
    results = defaultdict(list)
    for run in filter(counts, runs):
        results[run.job_id].append(Result.of(run))
    met = [
        condition
        for chunk in sql.chunked(results)
        for condition in open_conditions().filter(job__in=chunk)
        if _meet(condition, results[condition.job_id])
    ]
    Condition.objects.bulk_update(met, ["met", "met_by"], batch_size=sql.UPDATE_CHUNK)
    return {condition.run_id for condition in met}


def choose_again(job_ids: Collection[int], timetables: Timetables, now: datetime) -> set[int]:
    """For conditions that waited for a step of these jobs, if it brought no new run. Returns the waiting runs."""
    by_date = open_conditions().filter(since=None, occurrence=None).select_related("run")
    if not (waiting := [condition for chunk in sql.chunked(job_ids) for condition in by_date.filter(job__in=chunk)]):
        return set()
    for condition in judge_again(waiting, timetables, now):
        condition.save()
    return {condition.run_id for condition in waiting if condition.met}


def judge_again(
    waiting: Collection[Condition], timetables: Timetables, now: datetime, store: RunStore = STORED
) -> list[Condition]:
    """Those of the open conditions by date that no run fits. Returns them."""
    history = history_for(waiting, now, store)
    unfitted = [
        condition
        for condition in waiting
        if not (condition.since or condition.occurrence)
        and not any(fits(condition, run) for run in history.runs(condition.job_id, dates_of(condition, now)))
        and not _is_to_come_again(condition, history)
        and (not condition.joined or _has_unused_run(condition, history, timetables))
    ]
    for condition in unfitted:
        _judge(condition, history, timetables, now)
    return unfitted


def _is_to_come_again(condition: Condition, history: History) -> bool:
    """Whether the run that it waited for was withdrawn from a step that may yet bring another."""
    if not (step := history.step_to_come(condition.job_id, condition.date)):
        return False
    withdrawn = Run.objects.filter(pk=condition.first_run, job=step.job_id, batch=step.batch_id, replaced=True)
    return withdrawn.exists()


def _has_unused_run(condition: Condition, history: History, timetables: Timetables) -> bool:
    """A join uses each run once, also in place of one that was withdrawn."""
    newest = history.newest(condition.job_id, condition.date)
    assert condition.run.job_id
    return isinstance(newest, Result) and not Join(condition.run.job_id, timetables, history.store).used([newest])


def follow_edit(job_id: int, now: datetime) -> set[int]:
    """Drop what the job's waiting runs wait for and its `after` no longer names, and apply its window. Returns them."""
    if not (waiting := list(open_conditions().filter(run__job=job_id).select_related("run"))):
        return set()
    entries = After.objects.filter(job=job_id)
    windows = dict(entries.values_list("upstream", "job__after_window"))
    history = history_for(waiting, now)
    for condition in waiting:
        if condition.job_id not in windows:
            condition.delete()
        elif not condition.joined:
            window = windows[condition.job_id]
            condition.completed_from = condition.run.due_at - timedelta(seconds=window) if window else None
            _meet(condition, history.runs(condition.job_id, dates_of(condition, now)))
            condition.save()
    return {condition.run_id for condition in waiting}


def wait_again(replaced: Collection[int]) -> list[Run]:
    """Runs that have yet to start wait for the reruns of their inputs. Returns them."""
    waiting: dict[int, Run] = {}
    for chunk in sql.chunked(replaced):
        for condition in Condition.objects.filter(met_by__in=chunk, run__status__in=UNFINISHED).select_related("run"):
            run = waiting.get(condition.run_id, condition.run)
            if run.status == Status.ADDED:
                run.awaiting, run.inputs = True, [pk for pk in run.inputs or () if pk != condition.met_by_id]
                condition.met, condition.met_by_id = False, None
                condition.save(update_fields=["met", "met_by"])
                waiting[run.pk] = run
    Run.objects.bulk_update(waiting.values(), ["awaiting", "inputs"], batch_size=sql.UPDATE_CHUNK)
    return list(waiting.values())


def release(run_ids: Iterable[int]) -> list[Run]:
    """Let those go that have no condition left, and record what let them. Returns them."""
    released: list[Run] = []
    for chunk in sql.chunked(run_ids):
        still = Condition.objects.filter(run__in=chunk, met=False).values("run")
        runs = (
            Run.objects.filter(pk__in=chunk, status=Status.ADDED).exclude(pk__in=still).only("job", "inputs").in_bulk()
        )
        inputs = {pk: list(run.inputs or ()) for pk, run in runs.items()}
        met = Condition.objects.filter(run__in=runs, met_by__isnull=False).order_by("met_by")
        for pk, met_by in met.values_list("run", "met_by"):
            inputs[pk].append(met_by)
        for pk, run in runs.items():
            run.awaiting, run.inputs = False, list(dict.fromkeys(inputs[pk])) or None
        Run.objects.bulk_update(runs.values(), ["awaiting", "inputs"], batch_size=sql.UPDATE_CHUNK)
        released += runs.values()
    return released
