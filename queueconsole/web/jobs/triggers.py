"""The Triggers tab: what a job starts, and what it waits for."""

from django.db.models import QuerySet

from core import sql
from jobs.catalog.chains import TRIGGERS, AfterEntry
from jobs.dates.timetables import Timetables
from jobs.models import After, Job, Trigger
from queueconsole.web.frame.fields import DurationField
from queueconsole.web.frame.pickers import ManyPicker
from queueconsole.web.frame.tabs import Detail
from queueconsole.web.jobs.chain import draw_chain
from queueconsole.web.jobs.files import FilesForm, files_context
from queueconsole.web.jobs.upcoming import upcoming_context

OUTCOMES = {f"on_{when}": when for when in Trigger.When.values}
DAYS = {"after": "", **{f"after_{day}": day for day in After.Day.values}}


def _with_paths(jobs: QuerySet[Job]) -> list[Job]:
    """As `only("path")`, but several times faster, for a job with thousands of triggers."""
    return [sql.instance(Job, ("id", "path"), row) for row in jobs.values_list("id", "path")]


class TriggersForm(FilesForm):
    on_success = ManyPicker(Job, label="On Success")
    on_failure = ManyPicker(Job, label="On Failure or Timeout", help_text="After the last retry.")
    on_any = ManyPicker(Job, label="On Either")
    after = ManyPicker(
        Job,
        right=None,
        label="After",
        help_text="With no schedule, this job is submitted when all of these have Completed for the same date. "
        "With a schedule, each due run waits for their run before it.",
    )
    after_same = ManyPicker(
        Job,
        right=None,
        label="Same Day",
        help_text="Every run waits for their run of its own business date. These submit nothing.",
    )
    after_previous = ManyPicker(
        Job,
        right=None,
        label="Previous Day",
        help_text="Every run waits for their run of the date before. Name this job itself to keep its days in order.",
    )
    after_window = DurationField(
        label="Within",
        help_text="Such as 12h: runs that Completed longer than this before the due time do not count. "
        "It is ignored where one run set off both this job and those.",
    )

    @property
    def shows_days(self) -> bool:
        return self.in_use(name for name, day in DAYS.items() if day)

    def read(self, obj: Job, name: str) -> object:
        if name in OUTCOMES:
            triggered = Job.objects.filter(triggered_by__job=obj, triggered_by__when=OUTCOMES[name])
            return _with_paths(triggered.order_by("triggered_by__position"))
        if name in DAYS:
            return _with_paths(Job.objects.filter(follower_rows__job=obj, follower_rows__day=DAYS[name]))
        return super().read(obj, name)

    def changes(self) -> dict[str, object]:
        """Triggers fire in order, so those that stay keep theirs."""
        typed = super().changes()
        changes = {name: value for name, value in typed.items() if name not in OUTCOMES and name not in DAYS}
        if self.obj and typed.keys() & OUTCOMES:
            pairs = [(when, job) for name, when in OUTCOMES.items() for job in self.after_saving(name, typed)]
            wanted = dict.fromkeys(pairs)
            stored = [(trigger["when"], trigger["run"]) for trigger in TRIGGERS.read(self.obj)]
            kept = [pair for pair in stored if pair in wanted]
            changes["triggers"] = [{"when": when, "run": job} for when, job in dict.fromkeys(kept + pairs)]
        if edited := [name for name in DAYS if name in typed]:
            self.refusal_fields = {"after": edited[0]}
            entries = [AfterEntry(job, day) for name, day in DAYS.items() for job in self.after_saving(name, typed)]
            changes["after"] = entries
        return changes


def chain_context(detail: Detail[Job]) -> dict[str, object]:
    timetables = Timetables()
    return {
        "chain": draw_chain(detail.actor, detail.obj, timetables.graph),
        **upcoming_context(detail.actor, detail.obj, timetables),
        **files_context(detail.actor, detail.obj),
    }
