"""Triggers and `after`: the links by which one job leads to another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NotRequired, TypedDict

from django.db.models import QuerySet

from core.actor import Actor
from core.editing import Edit, Part
from core.errors import Invalid
from core.lock import dispatch_lock
from core.models import Right
from core.rights import require, rights_on
from jobs.catalog.rows import save_rows
from jobs.effective.graph import JobGraph
from jobs.models import After, Job, Trigger

MAX_TRIGGERS = 10_000
MAX_AFTER = 10_000
MAX_NAMED = 8


class GivenTrigger(TypedDict):
    when: NotRequired[str]
    run: Job


class CleanTrigger(TypedDict):
    when: str
    run: Job


@dataclass(frozen=True)
class AfterEntry:
    job: Job
    day: str = ""  # an `After.Day`

    def __str__(self) -> str:
        return f"{self.job} (day: {self.day})" if self.day else str(self.job)


def _clean_triggers(given: Iterable[GivenTrigger] | None) -> list[CleanTrigger]:
    pairs = [(trigger.get("when", "success").strip().lower(), trigger["run"]) for trigger in given or ()]
    if any(when not in Trigger.When.values for when, _ in pairs):
        raise Invalid("A trigger's `when` is success, failure or any.", "triggers")
    if len(set(pairs)) < len(pairs):
        raise Invalid("The same trigger is given twice.", "triggers")
    return [{"when": when, "run": target} for when, target in pairs]


def _read_triggers(job: Job) -> list[CleanTrigger]:
    return [{"when": row.when, "run": row.target} for row in job.triggers.all()]


def _write_triggers(job: Job, triggers: list[CleanTrigger]) -> None:
    wanted = [{"when": trigger["when"], "target": trigger["run"], "position": n} for n, trigger in enumerate(triggers)]
    save_rows(Trigger, job, wanted, match_by=[("when", "target"), ("target",)])


def _clean_after(given: Iterable[Job | AfterEntry] | None) -> set[AfterEntry]:
    entries = {entry if isinstance(entry, AfterEntry) else AfterEntry(entry) for entry in given or ()}
    if any(entry.day not in ("", *After.Day.values) for entry in entries):
        raise Invalid("An entry's `day` is same or previous.", "after")
    return entries


def _read_after(job: Job) -> set[AfterEntry]:
    rows = job.after_rows.select_related("upstream").only("job", "day", "upstream__path")
    return {AfterEntry(row.upstream, row.day) for row in rows}


def _write_after(job: Job, entries: set[AfterEntry]) -> None:
    wanted = [{"upstream": entry.job, "day": entry.day} for entry in entries]
    save_rows(After, job, wanted, match_by=[("upstream", "day"), ("upstream",)])


TRIGGERS = Part(_read_triggers, _write_triggers, _clean_triggers)
AFTER = Part(_read_after, _write_after, _clean_after)


def _added_triggers(edit: Edit[Job]) -> list[CleanTrigger]:
    """`Edit.added` would compare each with every other, and there may be thousands."""
    before, after = edit.change_of(TRIGGERS) or ([], [])
    known = {(trigger["when"], trigger["run"]) for trigger in before or ()}
    return [trigger for trigger in after if (trigger["when"], trigger["run"]) not in known]


def check_links(actor: Actor, edit: Edit[Job]) -> None:
    changes = ("triggers", edit.change_of(TRIGGERS), MAX_TRIGGERS), ("after", edit.change_of(AFTER), MAX_AFTER)
    for name, change, limit in changes:
        if change and len(change.after) > limit:
            raise Invalid(f"Name at most {limit:,} jobs.", name)
    added_triggers, added_after = _added_triggers(edit), edit.added(AFTER)
    named = [*(trigger["run"] for trigger in added_triggers), *(entry.job for entry in added_after)]
    rights = rights_on(actor, Job, named, Right.SUBMIT, Right.INQUIRE) if named else {}
    for trigger in added_triggers:
        if Right.SUBMIT not in rights[trigger["run"].pk]:
            require(actor, Right.SUBMIT, trigger["run"], "triggers")
    for entry in added_after:
        if not rights[entry.job.pk]:
            require(actor, Right.INQUIRE, entry.job, "after")
    if added_after or added_triggers:
        with dispatch_lock() as lock:  # at the end, because one `apply` may reverse a chain
            lock.checks["cycles"] = partial(refuse_cycles, actor, "after" if added_after else "triggers")


def keep_out_of_batches(copies: QuerySet[Job]) -> None:
    """Until it is released, a copy that is after any job but these is submitted by none, and is no batch's step."""
    outside = After.objects.filter(job__in=copies, day="").exclude(upstream__in=copies)
    Job.objects.filter(pk__in=outside.values("job")).update(links_off=True)


def refuse_cycles(actor: Actor, field: str) -> None:
    if not (cycle := JobGraph.read(all_links=True).find_cycle()):
        return
    paths = dict(Job.objects.restrict(actor).filter(pk__in=cycle[:MAX_NAMED]).values_list("pk", "path"))
    chain = " → ".join(paths.get(pk, "another job") for pk in cycle[:MAX_NAMED])
    more = " → …" if len(cycle) > MAX_NAMED else ""
    raise Invalid(f"These jobs would start each other for ever, in a cycle: {chain}{more}.", field)
