"""The keys of folders and jobs, and of their parts."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import models

from agents.models import Agent
from core.errors import Invalid
from core.models import Credential
from jobs.catalog.files import DEFAULT_STABLE
from jobs.models import After, AlertRule, Calendar, Destination, Job, Overlap, Schedule, Trigger
from jobs.models.job_types import EXECUTED, INHERITED, JOB_TYPES
from queueconsole.definitions.fields import Choice, Duration, Flag, NameOf, Number, Text, Time, Value, Whole
from queueconsole.definitions.names import Name, Names
from queueconsole.definitions.result_keys import LISTS, list_key
from queueconsole.definitions.shapes import SecuredShape
from queueconsole.definitions.structures import Keys, Many, Pairs, Shape
from queueconsole.definitions.submission_keys import ApprovalShape, ParameterShape
from queues.models import Queue, Resource


def _defaults(blank: models.Model, *keys: str, prefix: str = "") -> dict[str, object]:
    return {key: getattr(blank, prefix + key) for key in keys}


def with_executed(keys: Keys, names: Iterable[str], after: str) -> Keys:
    """Adds a key for each of these executed columns. Exports show keys in this order."""
    pairs = list(keys.items())
    position = list(keys).index(after) + 1
    pairs[position:position] = [(name, _executed_key(name)) for name in names]
    return dict(pairs)


def _executed_key(name: str) -> Value:
    column = EXECUTED[name]
    if name == "type":
        return Choice(list(JOB_TYPES))
    if name in LISTS:
        return list_key(name)
    if isinstance(column, models.ForeignKey):
        return NameOf(column.related_model, allow_null=True)
    if isinstance(column, models.JSONField):
        return Pairs(Text())
    if isinstance(column, models.BooleanField):
        return Flag()
    if isinstance(column, models.IntegerField):
        return Whole(allow_null=column.null)
    return Text()


class ScheduleShape(Shape):
    cron = Text()
    at = Time(local=True, allow_null=True, help_text="One time, in place of cron. Without an offset, in time_zone.")
    time_zone = Text()
    calendar = NameOf(Calendar, allow_null=True)
    non_working_day = Choice(Schedule.NonWorkingDay.values)
    working_day = Whole(allow_null=True, help_text="The month's nth working day; -1 is the last.")
    day_after = Flag(help_text="Its times fall on the day after each working day that it names.")
    missed = Choice(Schedule.Missed.values)

    defaults = _defaults(
        Schedule(), "cron", "at", "time_zone", "calendar", "non_working_day", "working_day", "day_after", "missed"
    )


class TriggerShape(Shape):
    when = Choice(Trigger.When.values)
    run = NameOf(Job, required=True)

    defaults = {"when": Trigger.When.SUCCESS.value}
    always_exported = ("when",)


class RetriesShape(Shape):
    count = Whole(required=True)
    delay = Duration()
    backoff = Number(help_text="Each delay is this many times the one before.")
    inherit = Flag(
        help_text="Whether a count of 0 leaves the retries to its folders or its target. "
        "By default it does not, except on a reference job that also gives `delay` or `backoff`."
    )

    defaults = {"count": 0, **_defaults(Job(), "delay", "backoff", prefix="retry_")}
    always_exported = ("count",)

    def to_internal_value(self, data: object) -> dict[str, object]:
        # Version 0.1.0 showed a reference job that inherits with a count of 0, but never without further keys.
        only_count = isinstance(data, dict) and data.keys() == {"count"}
        return self.read(data) | ({"inherit": False} if only_count else {})

    def nothing(self) -> dict[str, object]:
        return {**self.defaults, "inherit": True}


class AlertShape(Shape):
    when = Many(Choice(AlertRule.When.values))
    to = NameOf(Destination, required=True)

    defaults = {"when": [AlertRule.When.FAILURE.value]}
    always_exported = ("when",)


class DeadlineShape(Shape):
    at = Text(help_text="A time of day, such as 06:00.")
    time_zone = Text()
    after = Duration(help_text="In place of `at`: this long after each due time.")

    defaults = {"time_zone": "UTC"}

    def to_internal_value(self, data: object) -> dict[str, object]:
        deadline = self.read(data)
        if "after" not in deadline and not deadline.get("at"):
            raise Invalid("Give a time of day, such as 06:00; or else `after`, such as 10m.", "at")
        if "after" in deadline and deadline["time_zone"] == "UTC":
            del deadline["time_zone"]  # as it is stored, so that `apply` finds it unchanged
        return deadline


class BusinessDayShape(Shape):
    starts = Text(help_text="A time of day, such as 07:00. Earlier times belong to the day before.")
    time_zone = Text()
    calendar = NameOf(Calendar, allow_null=True, help_text="Its working days give the previous business date.")

    defaults = {"starts": "", "time_zone": "", "calendar": None}


class FileRuleShape(Shape):
    file = Text(required=True, help_text="A path on the agent. It takes * and ${QC_BUSINESS_DATE:%Y%m%d}.")
    stable = Duration(help_text="How long the file must have stayed the same.")

    defaults = {"stable": DEFAULT_STABLE}
    always_exported = ("stable",)


class AfterShape(Shape):
    """An entry without a day is read and shown as its path alone."""

    job = NameOf(Job, required=True)
    day = Choice(After.Day.values)

    def to_internal_value(self, data: object) -> Any:
        return self.read(data) if isinstance(data, dict) else self.by_key["job"].run_validation(data)

    def show(self, value: Mapping[str, object] | Name, names: Names) -> Any:
        entry = super().show({"job": value} if isinstance(value, Name) else value, names)
        return entry if entry.get("day") else entry["job"]

    def brief(self, shown: Any) -> Any:
        return shown


class OverrideName(Text):
    """It may name a queue that saving will make, so it stays text. It is stored as that queue's id."""

    def show(self, value: int | str, names: Names) -> str | None:
        return names.name_of(Queue, value) if isinstance(value, int) else value or None


class FolderShape(SecuredShape):
    id = Whole(read_only=True)
    path = Text(required=True)
    held = Flag(help_text="Its own hold. Needs Manage.")
    queue = NameOf(Queue, allow_null=True)
    agent = NameOf(Agent, allow_null=True)
    resources = Pairs(Whole(required=True), of=Resource)
    wait_timeout = Duration(allow_null=True)
    job_timeout = Duration(allow_null=True)
    slow_after = Duration(allow_null=True, help_text="A run that lasts this long raises `slow`. 0 undoes a folder's.")
    silent_after = Duration(allow_null=True, help_text="So does one that prints nothing for this long.")
    variables = Pairs(Text())
    retries = RetriesShape()
    alerts = Many(AlertShape())
    deadline = DeadlineShape(allow_null=True)
    business_day = BusinessDayShape(allow_null=True)
    warnings = Many(Text(), read_only=True, help_text="In the answer to an edit: what else it did, or left out.")

    def get_fields(self) -> Keys:
        return with_executed(super().get_fields(), INHERITED, after="job_timeout")


class JobShape(FolderShape):
    folder_held = Flag(read_only=True, help_text="A folder above it is held, so it waits whatever `held` is.")
    reference = NameOf(Job, allow_null=True)
    inherit_execute_as = Flag(
        help_text="False: without an execute_as of its own it has none, whatever its folders set."
    )
    secrets = Many(NameOf(Credential), unordered=True, help_text="Further credentials, each in its own variable.")
    override_queue_name = OverrideName(allow_null=True)
    associations = Many(NameOf(Queue), unordered=True)
    priority = Whole()
    set_variables = Pairs(Text())
    parameters = Many(ParameterShape())
    approval = ApprovalShape(allow_null=True, help_text="Changing it needs Control.")
    overlap = Choice(
        Overlap.values, allow_null=True, help_text="Null: wait if it has a schedule or keeps files, otherwise allow."
    )
    schedules = Many(ScheduleShape(), whole=True)
    triggers = Many(TriggerShape())
    after = Many(AfterShape(), unordered=True)
    after_window = Duration(allow_null=True)
    wait_for = FileRuleShape(allow_null=True, help_text="Each run waits for this file, and gets its path as QC_FILE.")
    on_file = FileRuleShape(allow_null=True, help_text="One run for each file that arrives or is replaced.")
    next_at = Time(read_only=True, allow_null=True, help_text="Its next scheduled time.")

    def get_fields(self) -> Keys:
        own = [*(name for name in EXECUTED if name not in INHERITED), "env", "execute_as"]
        keys = {key: field for key, field in super().get_fields().items() if key not in own}
        return with_executed(keys, own, after="reference")
