"""A business date as one viewer may see it: a line for each job, and totals by folder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.utils.functional import cached_property

from core.actor import Actor
from core.errors import NotFound
from core.models import Right
from core.names import fold, path_key
from core.times import check_time
from jobs.catalog.deleted import note_on_hidden_runs
from jobs.day.catalog import Listed, current_catalog
from jobs.day.tallies import BLOCKED, FAILED, STATES, Tallies, Tally, runs_of, runs_of_deleted_jobs, tally_runs
from jobs.day.today import today
from jobs.models import Folder, Job, Verdict
from jobs.runs.access import visible_runs

LATE = "late"  # a mark, beside a job's state
FILTERS = (*STATES, LATE)
_RANKS = {state: rank for rank, state in enumerate(STATES)}
_NOT_SUBMITTED = Tally({BLOCKED: 1}, reason="Nothing submitted it.")  # for a job that only missed its deadline


@dataclass(slots=True)
class Line:
    job_id: int | None  # none once it has been deleted
    job: Listed
    tally: Tally
    state: str
    missed: int  # deadlines
    inquired: bool  # otherwise the viewer sees some of its runs, and nothing of its definition
    deleted_ids: Sequence[int] = ()  # of the deleted jobs at this path, if the viewer may inquire of every job


@dataclass
class Part:
    """A folder, with all below it."""

    path: str
    lines: list[Line]

    @cached_property
    def totals(self) -> dict[str, int]:
        """How many jobs are in each state, and how many are late."""
        states = Counter([line.state for line in self.lines])
        return {state: states[state] for state in STATES} | {LATE: sum(1 for line in self.lines if line.missed)}


def _deleted(path: str, tally: Tally, missed: int, job_ids: Sequence[int] = ()) -> Line:
    return Line(None, Listed(path, fold(path), ""), tally, tally.state, missed, False, job_ids)


def _path_key(folder: str) -> str:
    return path_key(folder).rstrip("/")


class Day:
    """Make and use it inside one `read_snapshot`."""

    def __init__(self, actor: Actor, day: date | None, folder: str, now: datetime) -> None:
        actor.require("monitor")
        actor.require("monitor_jobs")
        check_time(day, "date")
        self.actor, self.now, self.catalog = actor, now, current_catalog()
        self.today = today(actor, _path_key(folder), now)
        self.date = day or self.today
        key = _path_key(folder)
        prefix, self._depth = f"{key}/", key.count("/")
        lines = [line for line in self._lines(prefix) if line.job.key.startswith(prefix)]
        self.whole = Part(self._path_of(key, lines), lines)

    def _path_of(self, key: str, lines: list[Line]) -> str:
        if lines or not key:
            return self._cut(lines[0].job.path, self._depth) if key else "/"
        if found := Folder.objects.restrict(self.actor).filter(key=key).first():
            return found.path
        below = Job.objects.restrict(self.actor).filter(key__startswith=f"{key}/").first()
        if not below:
            raise NotFound("There is no such folder.", "folder")
        return self._cut(below.path, self._depth)

    @staticmethod
    def _cut(path: str, depth: int) -> str:
        return "/".join(path.split("/")[: depth + 1])

    def _lines(self, prefix: str) -> list[Line]:
        jobs, missed = self.catalog.jobs, self._missed()
        visible, sees_all = visible_runs(self.actor), Job.held_on_all(self.actor, Right.INQUIRE)
        others, counted = dict[int, Tally](), None
        wanted = {pk for pk, job in jobs.items() if job.key.startswith(prefix)} if prefix != "/" else None
        if not sees_all:
            seen: defaultdict[int, Tally] = defaultdict(Tally)
            tally_runs(visible & runs_of(self.date, wanted), "job", seen)
            inquired = set(Job.objects.restrict(self.actor, Right.INQUIRE).values_list("pk", flat=True))
            wanted = inquired if wanted is None else inquired & wanted
            counted = {pk: tally for pk, tally in seen.items() if pk in wanted}  # Inquire shows every run of a job
            others = {pk: tally for pk, tally in seen.items() if pk not in wanted}
        elif wanted is not None:
            wanted |= self.catalog.deleted_since(self.date).keys()
        found = Tallies(self.catalog, self.date, self.now, wanted, counted=counted)
        tallies = {pk: tally for pk, tally in found.by_job.items() if pk in jobs and (wanted is None or pk in wanted)}
        return [
            *(Line(pk, jobs[pk], tally, tally.state, missed.get(pk, 0), True) for pk, tally in tallies.items()),
            *(Line(pk, jobs[pk], tally, tally.state, 0, False) for pk, tally in others.items()),
            *self._only_late(missed.keys() - tallies.keys() - others.keys(), missed),
            *(self._deleted_jobs(found, missed) if sees_all else self._runs_of_deleted_jobs()),
        ]

    def _only_late(self, job_ids: set[int], missed: dict[int, int]) -> list[Line]:
        inquired = Job.objects.restrict(self.actor, Right.INQUIRE).only("pk").in_bulk(job_ids)
        return [Line(pk, self.catalog.jobs[pk], _NOT_SUBMITTED, BLOCKED, missed[pk], True) for pk in inquired]

    @staticmethod
    def _deleted_jobs(found: Tallies, missed: dict[int, int]) -> list[Line]:
        late, ids = Counter[str](), defaultdict(list)
        for job_id, path in found.deleted.items():
            ids[path].append(job_id)
            late[path] += missed.get(job_id, 0)
        tallies = {path: tally for path, tally in found.by_deleted_path.items() if tally.counts or late[path]}
        return [
            _deleted(path, tally if tally.counts else _NOT_SUBMITTED, late[path], ids[path])
            for path, tally in tallies.items()
        ]

    def _runs_of_deleted_jobs(self) -> list[Line]:
        tallies: defaultdict[str, Tally] = defaultdict(Tally)
        tally_runs(visible_runs(self.actor) & runs_of_deleted_jobs(self.date), "job_path", tallies)
        return [_deleted(path, tally, 0) for path, tally in tallies.items()]

    def _missed(self) -> dict[int, int]:
        verdicts = Verdict.objects.filter(business_date=self.date, met=False)
        return dict(Counter(verdicts.values_list("job", flat=True)))

    @cached_property
    def notes(self) -> list[str]:
        """What the lines leave out."""
        return note_on_hidden_runs(self.actor, self.whole.path, datetime.combine(self.date, time(), UTC))

    def folders(self) -> list[Part]:
        """Those directly in the folder that have work on the date. Those with failures or late jobs come first."""
        below: defaultdict[str, list[Line]] = defaultdict(list)
        for line in self.whole.lines:
            names = line.job.key.split("/", self._depth + 2)
            if len(names) > self._depth + 2:
                below[names[-2]].append(line)
        parts = [Part(self._cut(below[name][0].job.path, self._depth + 1), below[name]) for name in sorted(below)]
        return sorted(parts, key=lambda part: not (part.totals[FAILED] or part.totals[LATE]))

    def find(self, states: Sequence[str] = (), search: str = "") -> list[Line]:
        """The jobs that are in any of the states, with what needs attention first."""
        lines, text = self.whole.lines, fold(search)
        if states:
            lines = [line for line in lines if line.state in states or (line.missed and LATE in states)]
        if text:
            lines = [line for line in lines if text in line.job.key]
        return sorted(lines, key=lambda line: (line.state != FAILED, not line.missed, _RANKS[line.state], line.job.key))
