"""A job's `wait_for` and `on_file`."""

from core.durations import MAX_SECONDS
from core.editing import Edit
from core.errors import Invalid
from jobs.effective.lineage import FROM_TARGET
from jobs.files.patterns import check_pattern
from jobs.models import Job
from jobs.models.files import FileRule
from jobs.scheduling.cleaning import check_keys

FILE_KEYS = ("wait_for", "on_file")
DEFAULT_STABLE = 60


def clean_rule(given: object, field: str) -> FileRule | None:
    if not given:
        return None
    values = check_keys(given, ("file", "stable"), field)
    pattern, stable = str(values.get("file") or "").strip(), values.get("stable")
    check_pattern(pattern, f"{field}.file", reads_date=field == "on_file")
    if stable is None:
        stable = DEFAULT_STABLE
    if not isinstance(stable, int) or not 0 <= stable <= MAX_SECONDS:
        raise Invalid("Give a duration, such as 60s.", f"{field}.stable")
    return {"file": pattern, "stable": stable}


def check_files(edit: Edit[Job]) -> None:
    job = edit.obj
    if edit.touches("on_file"):
        job.files_restored_at = None
    if job.reference_id and job.wait_for:
        raise Invalid(FROM_TARGET, "wait_for")
    if job.reference_id and job.on_file:
        raise Invalid("A reference job cannot watch for files, as it would do so with its target's account.", "on_file")
    if job.wait_for and job.on_file:
        raise Invalid("A run has one file, so give a job wait_for or on_file, not both.", "on_file")
    if (job.wait_for or job.on_file) and "QC_FILE" in job.env:
        raise Invalid("QC_FILE is set to the run's file, so the job would never get this value.", "env")
