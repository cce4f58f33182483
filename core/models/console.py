"""The two tables that hold one row each."""

from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from core.models.secured import Edited, seconds_field


class ConsoleSettings(Edited):
    wait_timeout = seconds_field()
    job_timeout = seconds_field()
    output_limit_mb = models.IntegerField(default=50, validators=[MinValueValidator(1), MaxValueValidator(1000)])
    history_days = models.IntegerField(default=400, validators=[MinValueValidator(1), MaxValueValidator(36500)])
    time_zone = models.CharField(max_length=100, default="UTC")  # for the dates of jobs that name no other
    output_days = models.IntegerField(default=90, validators=[MinValueValidator(1), MaxValueValidator(36500)])

    class Meta:
        verbose_name = "settings"
        default_permissions = ()
        permissions = [
            ("monitor", "Open the Queue Monitor"),
            ("monitor_jobs", "See the Job Queue"),
            ("monitor_edit", "Act on runs"),
            ("audit", "Read the whole audit trail, with the old and new values of every object"),
        ]

    def __str__(self) -> str:
        return "Console settings"

    @classmethod
    def load(cls) -> Self:
        return cls.objects.get(pk=1)


class ConsoleState(models.Model):
    """What the processes of one console tell each other through the database."""

    revision = models.BigIntegerField(default=0)  # a new random number after every write that placement reads
    definitions = models.BigIntegerField(default=0)  # a new random number after every write of more than runs
    defined_at = models.DateTimeField(null=True)  # the time of that write
    ticked_at = models.DateTimeField(null=True)
    beat_at = models.DateTimeField(null=True)  # the last tick that came through Celery
    key_check = models.TextField(default="")  # shows whether a process has the key that the secrets need

    class Meta:
        default_permissions = ()
        db_table = "core_pulse"
