"""A page of runs, with all that its rows show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import F, Q
from django.urls import reverse

from agents.contact import in_contact
from core import sql
from core.actor import Actor
from core.models import Right
from core.snapshot import read_snapshot
from jobs.forecast.starts import estimates
from jobs.models import Detachment, Job, Run, Status
from jobs.models.runs import FAILURES, TOOK
from jobs.monitoring.at_risk import marks_of_runs
from jobs.monitoring.matched_lines import reasons_with_lines
from jobs.monitoring.preview import Preview
from jobs.monitoring.sorting import FirstRuns
from jobs.monitoring.waiting import explain
from jobs.output import chunks
from jobs.queries.durations import usual_seconds
from jobs.queries.hints import Unindexed, mostly
from jobs.queries.newest import newest_finished_id
from jobs.runs.access import actionable_runs
from queueconsole.web.date_use import runs_need_dates
from queueconsole.web.frame.lists import PAGE_SIZE, Action, Column, Table
from queueconsole.web.monitor.scope import FINAL, Scope
from queues.models import Queue

MAX_COUNTED, MAX_PLAINLY_COUNTED = 3000, 1_000_000  # rows past the page
MAX_NARROWED = 20_000  # rows; for a page past these, the whole list is sorted
STAGES = [[Status.PROCESSING.value], [Status.ADDED.value], FINAL]
DATE = Column("Business Date", "business_date", css="optional wraps")
COLUMNS = [
    Column("Name", "name", "job_path"),
    DATE,
    Column("User", "user", "user_name", "optional"),
    Column("Queue", "queue", "queue_name", "optional"),
    Column("Engine", "engine", "agent_name", "optional", then="engine"),
    Column("Status", "status"),
    Column("Type", "type", css="optional"),
    Column("Priority", "priority", css="number optional"),
    Column("Added", "added", "id", "optional"),
    Column("Started", "started", F("started_at"), "optional"),
    Column("Finished", "finished", F("finished_at"), "optional"),
]
DURATION = Column("Duration", "duration", TOOK, "number optional")
UNSHOWN = ("variables", "start_variables", "idempotency_key", "nonce", "due_at", "inputs")


@dataclass(frozen=True)
class RunAction(Action):
    """Its address names the list, so that "every match" means the matches of that list."""

    offered_to: Callable[[Actor], bool] = lambda actor: actor.has("monitor_edit")
    query: dict[str, int | str] = field(default_factory=dict)

    def allows(self, row: Any, rights: object) -> bool:
        return row.may_act and bool(self.when(row))

    @property
    def address(self) -> str:
        return reverse(self.url, query=self.query)


def _waits(run: Run) -> bool:
    return run.status == Status.ADDED


def _can_stop(run: Run) -> bool:
    return run.status == Status.PROCESSING and not run.stopped_by


def _unseen_failure(run: Run) -> bool:
    return run.status in FAILURES and not run.acknowledged


ACTIONS = [
    RunAction("Hold", "player-pause", "run_hold", when=lambda run: _waits(run) and not run.held, opens="nothing"),
    RunAction("Release", "player-play", "run_release", when=lambda run: _waits(run) and run.held, opens="nothing"),
    RunAction("Set Priority", "arrows-sort", "run_priority", when=_waits),
    RunAction("Move to a Queue", "arrow-move-right", "run_move", when=_waits),
    RunAction("Set Agent", "server", "run_pin", when=_waits),
    RunAction("Rerun", "repeat", "run_rerun", when=lambda run: run.finished and run.has_job),
    RunAction("Acknowledge", "checks", "run_acknowledge", when=_unseen_failure, opens="nothing"),
    RunAction("Set Roles", "users", "run_share"),
    RunAction("Stop", "player-stop", "run_stop", when=_can_stop, danger=True),
    RunAction("Delete", "trash", "run_delete", when=_waits, danger=True),
    RunAction("Abandon", "plug-off", "run_abandon", when=lambda run: run.lost, danger=True),
]


def acts_on_all(actor: Actor) -> bool:
    manages = Job.held_on_all(actor, Right.MANAGE) or Queue.held_on_all(actor, Right.MANAGE)
    return actor.has("monitor_edit") and manages


@read_snapshot()
def describe(actor: Actor, runs: Sequence[Any]) -> None:
    """Gives each run its full `reason`, and the attributes below, which its row shows."""
    preview, actionable = Preview(), {run.pk for run in runs}
    if actionable and not acts_on_all(actor):
        actionable = set(actionable_runs(actor).filter(pk__in=actionable).values_list("pk", flat=True))
    reasons, starts = explain(actor, runs, preview), estimates(runs, preview)
    executing = {run.job_id for run in runs if run.status == Status.PROCESSING}
    usual = usual_seconds(executing) if executing else {}
    risks, fuller = marks_of_runs(actor, runs), reasons_with_lines(actor, runs)
    in_line = chunks.waiting_for_turn([run.pk for run in runs if run.status == Status.PROCESSING])
    deleted_jobs = Detachment.ids_of("job") if any(run.finished for run in runs) else set()
    for run in runs:
        run.waits_its_turn, run.has_job = run.pk in in_line, bool(run.job_id) and run.job_id not in deleted_jobs
        run.reason = fuller.get(run.pk, run.reason)
        run.may_act, run.reasons, run.estimate = run.pk in actionable, reasons.get(run.pk), starts.get(run.pk)
        contact = preview.state.contacts.get(run.agent_id) if run.status == Status.PROCESSING else None
        run.lost = bool(contact and not in_contact(contact, run.journal))
        run.took = ((run.finished_at or preview.now) - run.started_at).total_seconds() if run.started_at else None
        run.usual, run.risk = usual.get(run.job_id), risks.get(run.pk)


class Part:
    """A list's runs of some statuses: how many there are, and the ids of at least the newest `wanted`.

    For a list in another order, `ids` are in none, and are all of them unless they are many.
    """

    def __init__(self, scope: Scope, statuses: tuple[str, ...], wanted: int, *, newest_first: bool = True) -> None:
        runs, monitor = scope.having(*statuses).values_list("pk", flat=True), scope.place == "monitor"
        narrow = scope.request.GET.get("business_date") or (monitor and scope.text)
        key = Unindexed("pk") if narrow else F("pk")
        newest = runs.order_by("-finished_at" if monitor and statuses[0] in FINAL else key.desc())
        if not (narrow or monitor) and set(statuses) <= set(FINAL):
            newest = newest.filter(mostly(Q(pk__lte=newest_finished_id())))
        # An index alone counts the unfinished runs, unless each must be tested.
        plain = monitor and statuses[0] not in FINAL and not scope.matching.query.where
        most = wanted + (MAX_PLAINLY_COUNTED if plain else MAX_COUNTED)
        # A search is too slow to run again for the count.
        read = wanted if newest_first and not scope.text else wanted + MAX_COUNTED
        self.ids = list((newest if newest_first else runs)[:read])
        self.complete = len(self.ids) < read
        self.count = len(self.ids) if self.complete or read == most else runs[:most].count()
        self.capped = self.count == most


class RunListing(Table[Run]):
    """The monitor's own order is Processing, Added and then the finished, each newest first."""

    def __init__(self, scope: Scope) -> None:
        self.scope, monitor = scope, scope.place == "monitor"
        actions = [replace(action, query=scope.query) for action in ACTIONS]
        columns = COLUMNS if monitor else [*COLUMNS, DURATION]
        super().__init__(scope.request, columns, actions, "status" if monitor else "-added")
        self.in_own_order = self.sort == ("status" if monitor else "-added")
        self.parts = {
            statuses: Part(scope, statuses, self.page * PAGE_SIZE, newest_first=self.in_own_order)
            for statuses in _among(STAGES if monitor else [scope.offered], scope.statuses)
        }
        self.fill(sum(part.count for part in self.parts.values()), self._fetch)
        self.keep_ticked(lambda: scope.runs.defer(*UNSHOWN))
        if any(part.capped for part in self.parts.values()):
            self.count_label = f"over {(self.count - 1) // 1000 * 1000:,}"
        describe(self.actor, self.rows)
        asked_for_dates = self.sorted_by is DATE or bool(scope.request.GET.get("business_date"))
        self.shows_dates = asked_for_dates or runs_need_dates(self.rows)
        self.columns = [column for column in columns if self.shows_dates or column is not DATE]

    def _fetch(self, start: int, end: int) -> list[Run]:
        if self.in_own_order:
            ids = [pk for part in self.parts.values() for pk in part.ids[:end]][start:end]
        else:
            runs = (
                Run.objects.filter(pk__in=sql.among(self._candidates(end))) if end <= MAX_NARROWED else self.scope.runs
            )
            ids = list(runs.order_by(*self._order(Run)).values_list("pk", flat=True)[start:end])
        # A run that starts between two parts' queries is found twice, or no longer has a status that was asked for.
        loaded = Run.objects.defer(*UNSHOWN).in_bulk(ids)
        return [loaded[pk] for pk in dict.fromkeys(ids) if pk in loaded and loaded[pk].status in self.scope.statuses]

    def _candidates(self, count: int) -> Iterator[int]:
        """Ids, among which are those of the first `count` runs."""
        descending = self.sort.startswith("-")
        narrow = self.scope.place == "monitor" or bool(self.request.GET.get("business_date"))
        for statuses, part in self.parts.items():
            if part.complete:
                yield from part.ids
                continue
            for stage in _among(STAGES, statuses):
                first = FirstRuns(self.scope.having(*stage), stage, count, descending=descending, narrow=narrow)
                yield from first.candidates(self.sorted_by.key)


def _among(groups: Sequence[Sequence[str]], wanted: Sequence[str]) -> list[tuple[str, ...]]:
    return [kept for group in groups if (kept := tuple(status for status in group if status in wanted))]
