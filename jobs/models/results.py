"""A run's output, and what else it leaves. That is for those who may read the output, and is pruned with it."""

from django.db import models

from jobs.models.runs import Run


class OutputChunk(models.Model):
    """A run's output is its chunks in order, with no gap or overlap."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="chunks", db_index=False)
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    data = models.BinaryField()  # compressed, if it is shorter than `end - start`
    # How far `end` is ahead of the agent's own count, after a restore lost some output or marked its place.
    shift = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["run", "end"], name="chunk_once")]


class RunResult(models.Model):
    """Only a run that kept files, or that its output failed, has one."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="result")
    matched_line = models.TextField(default="")  # see `jobs.monitoring.matched_lines`
    files = models.JSONField(null=True)  # a `runner.kept.Kept`

    class Meta:
        default_permissions = ()


class FileChunk(models.Model):
    """A run's chunks, in order and with no gap, hold its kept files one after another."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="file_chunks", db_index=False)
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["run", "end"], name="file_chunk_once")]
