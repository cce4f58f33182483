"""Which file a new run waits for."""

import hashlib
from collections.abc import Collection, Sequence

from django.db.models import Max

from jobs.dates.placeholders import fill_dates
from jobs.effective.frozen import thaw
from jobs.effective.inheritance import Effective
from jobs.models import FileWait, Origin, Run
from jobs.scheduling.units import DAY
from jobs.submission import Submission


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def wait_of(run: Run, job: Effective, given: Submission) -> FileWait | None:
    """For a run that has its date. A retry or a rerun is given the same file as the run that it repeats."""
    if given.passed_over:
        return None
    if given.file_wait:
        return given.file_wait
    if failed := given.failed_attempt:
        return _same_file(failed.pk, job) if thaw(failed.spec).takes_file else None
    if not job.takes_file:
        return None
    again = _same_file(given.upstream_id, job) if given.origin == Origin.RERUN else None
    if rule := job.target.wait_for:
        pattern = fill_dates(rule["file"], run.business_date, run.previous_date or run.business_date - DAY)
        return FileWait(pattern=pattern, path=again.path if again else b"", stable=rule["stable"])
    return again if again and again.submitted_by_file else None


def _same_file(run_id: int | None, job: Effective) -> FileWait | None:
    old = FileWait.objects.filter(pk=run_id, run__job=job.job.pk).select_related("run").first()
    if not old:
        return None
    again = FileWait(stable=old.stable, submitted_by_file=old.submitted_by_file)
    if old.run.started_at and old.given_path:
        again.path, again.version, again.finder_id = bytes(old.given_path), old.given_version, old.run.agent_id
    else:
        again.pattern, again.path = old.pattern, bytes(old.path)
        again.version, again.finder_id = old.version, old.finder_id
    return again


def store(waits: Sequence[tuple[Run, FileWait]]) -> None:
    """Once the runs have been inserted."""
    if not waits:
        return
    serial = _next_serial()
    for run, wait in waits:
        wait.run_id, wait.serial = run.pk, serial
        wait.key = digest(run.spec_id, wait.pattern, wait.path, wait.stable)
    FileWait.objects.bulk_create(wait for _, wait in waits)


def mark_changed(run_ids: Collection[int]) -> None:
    """Dispatchers read these again. Call it after giving waiting runs other agents to choose from."""
    waits = FileWait.objects.filter(pk__in=run_ids)
    if waits.exists():
        waits.update(serial=_next_serial())


def last_serial() -> int:
    return FileWait.objects.aggregate(last=Max("serial"))["last"] or 0


def _next_serial() -> int:
    return last_serial() + 1
