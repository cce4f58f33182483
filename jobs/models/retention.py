from django.db import models


class Sweep(models.Model):
    """One row: the time by which retention judges age. It follows the clock, but cannot jump with it."""

    reached = models.DateTimeField()

    class Meta:
        default_permissions = ()
