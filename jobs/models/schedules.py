"""Schedules, their calendars, and the due times that made no run."""

from django.db import models
from django.utils import timezone
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from core.models import Named
from jobs.models.catalog import Job, JobPart, NodePart


def monday_to_friday() -> list[str]:
    return ["mon", "tue", "wed", "thu", "fri"]


class Calendar(Named):
    weekdays = models.JSONField(blank=True, default=monday_to_friday)
    holidays = models.CharField(max_length=40, blank=True, default="")  # a country, or COUNTRY-SUBDIVISION
    exclude = models.JSONField(blank=True, default=list)  # ISO dates that are not working days
    include = models.JSONField(blank=True, default=list)  # ISO dates that are, whatever else is said


class Schedule(JobPart):
    class NonWorkingDay(models.TextChoices):
        SKIP = "skip"
        NEXT = "next"
        PREVIOUS = "previous"

    class Missed(models.TextChoices):
        LATEST = "latest"
        ALL = "all"
        NONE = "none"

    job = models.ForeignKey(Job, models.CASCADE, related_name="schedules")
    cron = models.CharField(max_length=1000, blank=True, default="")
    at = models.DateTimeField(null=True, blank=True)  # a single time, in place of `cron`
    time_zone = models.CharField(max_length=100, default="UTC")
    calendar = models.ForeignKey(Calendar, models.PROTECT, null=True, blank=True, related_name="schedules")
    non_working_day = models.CharField(max_length=10, choices=NonWorkingDay, default=NonWorkingDay.SKIP.value)
    working_day = models.IntegerField(null=True, blank=True)  # the month's nth; -1 is the last
    day_after = models.BooleanField(default=False)  # its times fall on the day after each day that it names
    missed = models.CharField(max_length=10, choices=Missed, default=Missed.LATEST.value)
    position = models.IntegerField(db_default=0, editable=False)  # in its owner's list
    since = models.DateTimeField(default=timezone.now, editable=False)  # no earlier time was ever due
    settled_at = models.DateTimeField(default=timezone.now, db_index=True, editable=False)  # accounted for up to here
    next_at = models.DateTimeField(null=True, db_index=True, editable=False)  # none once it has no time left
    # On the date when its time was moved: see `jobs.catalog.moved_times`.
    kept_at = models.DateTimeField(null=True, editable=False)
    kept_instead_of = models.DateTimeField(null=True, editable=False)

    class Meta(JobPart.Meta):
        ordering = ["position", "pk"]


class BusinessDay(NodePart):
    """How a job's runs are dated. What is left empty comes from a folder above, or from the job's schedule."""

    starts = models.TimeField(null=True)
    time_zone = models.CharField(max_length=100, default="")
    calendar = models.ForeignKey(Calendar, models.PROTECT, null=True, related_name="business_days")
    redating = models.BooleanField(default=False, editable=False)  # see `jobs.catalog.redating`


class Skip(models.Model):
    """Consecutive due times that made no run, for one reason."""

    job = models.ForeignKey(Job, models.DO_NOTHING, db_constraint=False, related_name="skips")  # it may be deleted
    reason = models.TextField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    count = models.IntegerField(default=1)
    newest_run = models.BigIntegerField(default=0)  # the id of the job's newest run; a newer one starts a new Skip

    class Meta:
        default_permissions = ()


class PlannedSkip(models.Model):
    """A person's choice that a job's scheduled times from `since` and before `until` make no run."""

    # The row outlives its job, which may be brought back.
    job = models.ForeignKey(Job, models.DO_NOTHING, db_constraint=False, related_name="planned_skips")
    business_date = models.DateField()
    since = models.DateTimeField()
    until = models.DateTimeField(db_index=True)
    user_name = models.TextField()
    note = models.TextField()

    class Meta:
        default_permissions = ()

    @property
    def reason(self) -> str:
        return f"Skipped by {self.user_name}: {self.note}"


class DayPlan(models.Model):
    """When each job is due on a business date. No edit changes the times that have passed: see `jobs.day.recording`."""

    business_date = models.DateField(primary_key=True)
    packed = models.BinaryField()

    class Meta:
        default_permissions = ()


class DayPlanState(models.Model):
    """One row, shared by all processes: how far the stored plans are up to date."""

    definitions = models.BigIntegerField(null=True)  # as in `ConsoleState`
    through = models.DateField(null=True)  # the last date that has a plan
    rest_until = models.DateTimeField()

    class Meta:
        default_permissions = ()


class CalendarUserRight(UserObjectPermissionBase):
    content_object = models.ForeignKey(Calendar, models.CASCADE, related_name="user_rights")


class CalendarGroupRight(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Calendar, models.CASCADE, related_name="group_rights")
