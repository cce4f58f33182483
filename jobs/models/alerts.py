"""Destinations, alert rules, deadlines, and the outbox of alerts."""

from datetime import datetime

from django.db import models
from django.db.models import Q

from core.models import Edited
from core.names import MAX_NAME
from jobs.models.batches import Batch
from jobs.models.catalog import Job, NodePart
from jobs.models.runs import Run


class Destination(Edited):
    name = models.CharField(max_length=MAX_NAME)
    key = models.TextField(unique=True, editable=False)
    description = models.TextField(blank=True, default="", max_length=10_000)
    encrypted_url = models.TextField(default="", editable=False)
    admin_alerts = models.BooleanField(default=False)  # also gets alerts about the console, such as a silent agent

    # The state of sending. Written under the lock, because a save writes the whole row.
    claimed_until = models.DateTimeField(null=True, editable=False)  # while a sender is at work
    send_after = models.DateTimeField(null=True, editable=False)  # a back-off, or a pause in a flood
    streak = models.IntegerField(default=0, editable=False)  # messages sent in quick succession
    failures = models.IntegerField(default=0, editable=False)
    last_error = models.TextField(default="", editable=False)  # with no `failures`, the last message is in doubt
    delivered_at = models.DateTimeField(null=True, editable=False)  # the last message that the present URL took

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class AlertRule(NodePart):
    class When(models.TextChoices):
        FAILURE = "failure"
        SLOW = "slow"
        DEADLINE = "deadline"
        AT_RISK = "at_risk"
        SKIPPED = "skipped"

    when = models.JSONField()  # a list of `When`
    to = models.ForeignKey(Destination, models.PROTECT, related_name="rules")
    position = models.IntegerField(db_default=0, editable=False)  # in its owner's list

    class Meta(NodePart.Meta):
        ordering = ["position", "pk"]


class Deadline(NodePart):
    at = models.TimeField(null=True)
    time_zone = models.CharField(max_length=100)
    after = models.IntegerField(null=True)  # in place of `at`: so many seconds after each due time
    next_at = models.DateTimeField(db_index=True)
    judged_until = models.DateTimeField(null=True)


class Verdict(models.Model):
    """Whether one occurrence of a job met its deadline."""

    # The row outlives its job, as runs do.
    job = models.ForeignKey(Job, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="verdicts")
    business_date = models.DateField()
    due_at = models.DateTimeField(null=True)  # none if the job follows no schedule, and any run of the day will do
    deadline = models.DateTimeField(db_index=True)
    met = models.BooleanField()
    # The run that met it, or else the occurrence's newest at the time.
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_constraint=False, related_name="verdicts")

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["job", "business_date"], name="verdict_job"),
            models.Index(fields=["business_date"], condition=models.Q(met=False), name="verdict_missed"),
        ]


class Risk(models.Model):
    """An occurrence that has been expected to miss its deadline. It outlives the risk, so that it is told of once."""

    PLACES = ("run", "batch", "blamed_run")  # where it is shown

    job = models.ForeignKey(Job, models.CASCADE, db_index=False, related_name="risks")
    due_at = models.DateTimeField()
    deadline = models.DateTimeField(db_index=True)
    business_date = models.DateField(null=True)
    current = models.BooleanField(default=True)
    setback = models.BooleanField(default=False)  # a failure or a skip, and not a forecast, shows it
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    batch = models.ForeignKey(Batch, models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    blamed = models.ForeignKey(Job, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    blamed_run = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_constraint=False, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["job", "due_at", "deadline"], name="risk_once")]
        indexes = [models.Index(fields=["deadline"], condition=Q(current=True), name="risk_current")]

    @property
    def key(self) -> tuple[int, datetime, datetime]:
        return self.job_id, self.due_at, self.deadline

    @property
    def marks(self) -> tuple[int | None, ...]:
        return self.current, self.setback, self.blamed_id, self.run_id, self.batch_id, self.blamed_run_id


class AlertWatch(models.Model):
    """One row, shared by all processes: how far skips have been read."""

    last_skip = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()


class RiskLook(models.Model):
    """When each kind of look for risks is next due. Each is paced by its own cost, so that none delays another."""

    class Kind(models.TextChoices):
        SETBACKS = "setbacks"  # failures and skips, which need no forecast
        NEAR = "near"  # a forecast for the deadlines of the next minutes
        FAR = "far"  # and one for the rest

    kind = models.CharField(max_length=10, primary_key=True)
    rest_until = models.DateTimeField(null=True)  # no look before this
    look_by = models.DateTimeField(null=True)  # a look then, even if nothing has been written
    # Those of `ConsoleState` at the last look. No revision is kept while runs cannot matter.
    definitions = models.BigIntegerField(null=True)
    revision = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()


class SkipNotice(models.Model):
    """When a job's skipped times may next be told of, and which have yet to be."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    quiet_until = models.DateTimeField()
    first_untold = models.BigIntegerField(null=True, db_index=True)  # the id of a `Skip`

    class Meta:
        default_permissions = ()


class SlowRunCheck(models.Model):
    """When a run that has been Processing for a while will count as slow."""

    run = models.OneToOneField(Run, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    slow_at = models.DateTimeField(null=True)  # none if nothing is usual yet, or once it has been reported
    # For `silent_after`: when to look at the output next, its size at the last look, and since when it has had that.
    listen_at = models.DateTimeField(null=True)
    output_size = models.BigIntegerField(null=True)
    quiet_since = models.DateTimeField(null=True)  # none once this silence has been reported

    class Meta:
        default_permissions = ()
        db_table = "jobs_pace"


class Alert(models.Model):
    """One alert for one destination. It is written in the same transaction as the event that raised it."""

    # Null if no destination asked for the alert: the row then only records that it was raised.
    destination = models.ForeignKey(Destination, models.CASCADE, null=True, related_name="alerts")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=10)  # an `AlertRule.When`, or "admin"
    subject = models.TextField()
    body = models.TextField()
    page = models.TextField()  # its address within the console
    raised_at = models.DateTimeField()
    sent_at = models.DateTimeField(null=True)

    # Of a warning: the deadline that it is about, and the time past which it does not wait for a pause in a flood.
    deadline = models.DateTimeField(null=True)
    send_by = models.DateTimeField(null=True)

    # Set while it is sent but in doubt: some recipients refused it, or the service gave no answer.
    doubtful_tries = models.IntegerField(null=True)
    reached = models.JSONField(null=True)  # digests of the recipients that have it
    repeat_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["destination", "id"], condition=Q(sent_at__isnull=True), name="alert_unsent"),
            models.Index(
                fields=["destination", "repeat_at"], condition=Q(repeat_at__isnull=False), name="alert_repeat"
            ),
        ]
