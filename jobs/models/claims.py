"""What an action on many runs stores while it goes on: see `jobs.runs.large_actions`."""

from datetime import timedelta

from django.db import models


class Claim(models.Model):
    """These runs keep their places in line, but do not start."""

    LAPSES_AFTER = timedelta(seconds=20)  # without a renewal, its process is taken to have died

    renewed_at = models.DateTimeField()
    size = models.IntegerField()  # it only grows, so this tells a dispatcher when to read the ids again
    run_ids = models.JSONField()
    deed = models.JSONField(default=list)
    parts = models.JSONField(default=list)  # the ids of the runs to act on
    parts_done = models.IntegerField(default=0)
    overruled = models.JSONField(default=list)  # of those ids, the ones for which a later action has the last word

    class Meta:
        default_permissions = ()
