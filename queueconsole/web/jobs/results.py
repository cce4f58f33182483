"""Jobs' recent runs: the last result, and small bars of recent durations."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.utils.safestring import mark_safe

from core.actor import Actor
from core.durations import format_duration
from jobs.models import Status
from jobs.queries.newest import newest
from jobs.runs.access import visible_runs
from queueconsole.web.templatetags.monitor import LOOKS

BARS, BAR_STEP, BAR_HEIGHT = 10, 6, 18
SHOWN = [status for status in Status.values if status not in (Status.ADDED, Status.DELETED)]


class Result(NamedTuple):
    id: int
    status: str
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def seconds(self) -> float:
        return (self.finished_at - self.started_at).total_seconds() if self.started_at and self.finished_at else 0

    @property
    def tone(self) -> str:
        return LOOKS[self.status].tone

    @property
    def icon(self) -> str:
        return LOOKS[self.status].icon


@dataclass
class Recent:
    runs: list[Result] = field(default_factory=list)  # oldest first

    @property
    def last(self) -> Result:
        return self.runs[-1]

    @property
    def bars(self) -> str:
        """A run that did not complete has a hollow bar, so that colour is not the only signal."""
        ended = [(run, max(run.seconds, 0)) for run in self.runs if run.finished_at]
        if not ended:
            return ""
        longest = max(seconds for _, seconds in ended)
        bars = []
        for place, (run, seconds) in enumerate(ended):
            height = 3 + round((BAR_HEIGHT - 4) * seconds / (longest or 1))
            box = f'x="{place * BAR_STEP}.5" y="{BAR_HEIGHT - height - 0.5}" width="3" height="{height}"'
            bars.append(f'<rect class="{run.tone}" {box}/>')
        completed = sum(run.status == Status.COMPLETED for run, _ in ended)
        words = f"{completed} of the last {len(ended)} Completed; the longest took {format_duration(longest)}"
        size = f'width="{BARS * BAR_STEP}" height="{BAR_HEIGHT}"'
        return mark_safe(f'<svg class="bars" role="img" {size}><title>{words}</title>{"".join(bars)}</svg>')


def recent_results(actor: Actor, job_ids: Iterable[int]) -> dict[int, Recent]:
    """Of each job's newest runs, those that the actor may see. A job with none is left out."""
    run_ids = defaultdict(list)
    for job, run in newest(job_ids, SHOWN, BARS, "id"):
        run_ids[job].append(run)
    wanted = [run for runs in run_ids.values() for run in sorted(runs)[-BARS:]]
    found: defaultdict[int, Recent] = defaultdict(Recent)
    for job, *run in sorted(visible_runs(actor).filter(pk__in=wanted).values_list("job", *Result._fields)):
        if run[1] in SHOWN:  # it may have gone back to Added since
            found[job].runs.append(Result(*run))
    return dict(found)
