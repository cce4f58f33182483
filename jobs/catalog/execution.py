"""Rules for the part of a job that says what it executes."""

import re
from typing import Any
from urllib.parse import urlsplit

from core.editing import Changes, Edit
from core.environment import is_set_for_every_run
from core.errors import Invalid
from jobs.catalog.files import FILE_KEYS, clean_rule
from jobs.catalog.results import check_keep_files
from jobs.effective.credentials import shared_variable
from jobs.effective.inheritance import Effective
from jobs.effective.lineage import FROM_TARGET
from jobs.models import Job
from jobs.models.job_types import EXECUTED
from jobs.variables import check_size, clean_variables

MAX_SECRETS = 50
_ENV_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")


def tidy(changes: Changes) -> dict[str, Any]:
    """The same values, in the one form in which they are stored and compared."""
    values: dict[str, Any] = dict(changes)
    for name in values.keys() & {"variables", "set_variables"}:
        values[name] = clean_variables(values[name], name)
    for name in values.keys() & {"type", "overlap"}:
        values[name] = values[name] and values[name].strip().lower()
    for name in values.keys() & set(FILE_KEYS):
        values[name] = clean_rule(values[name], name)
    if values.get("source"):
        values["source"] = values["source"].removeprefix("\ufeff").replace("\r\n", "\n")
    if values.get("method"):
        values["method"] = values["method"].strip().upper()
    for name in values.keys() & {"url", "working_directory"}:
        values[name] = values[name] and values[name].strip()
    return values


def check_execution(edit: Edit[Job]) -> None:
    job = edit.obj
    if job.reference:
        _check_reference(edit, job.reference)
        return
    if edit.touches("keep_files") and job.keep_files:
        if not job.job_type.uses("keep_files"):
            raise Invalid("A URL job writes no files. The answer is its output.", "keep_files")
        check_keep_files(job.keep_files)
    if job.job_type.check:
        job.job_type.check(job)
    if job.url and edit.touches("url"):
        if not job.job_type.uses("url"):
            raise Invalid("Only a job of the type url has one.", "url")
        _check_no_password(job.url)


def check_secrets(job: Effective) -> None:
    """Each needs a variable of its own."""
    if len(job.secret_ids) > MAX_SECRETS:
        raise Invalid(f"Name at most {MAX_SECRETS} credentials.", "secrets")
    secrets = job.secrets
    if name := shared_variable(job.credential, secrets):
        raise Invalid(f"Two of its credentials would fill {name}. Each needs a variable of its own.", "secrets")
    in_env = {name.upper() for name in job.env} if job.target.job_type.uses("env") else set()
    for credential in secrets:
        if credential.secret_name.upper() in in_env:
            raise Invalid(f"One of its credentials fills {credential.secret_name}, and so does its env.", "secrets")


def check_env(env: dict[str, str]) -> None:
    check_size(env, "env")
    for name in env:
        if not _ENV_NAME.fullmatch(name):
            raise Invalid(f"“{name[:100]}” cannot name an environment variable. Use letters, digits and _.", "env")
        if is_set_for_every_run(name):
            raise Invalid(f"{name} is set for every run, so the job would never get this value.", "env")


def _check_no_password(url: str) -> None:
    password = urlsplit(url).password
    if password and not re.fullmatch(r"\$\{\w+\}", password):
        raise Invalid(
            "Whoever sees this job would see the password in its address. Keep it in an Execute As credential, and"
            " write https://user:${QC_SECRET}@host/.",
            "url",
        )


def _check_reference(edit: Edit[Job], target: Job) -> None:
    job = edit.obj
    if edit.touches("reference"):
        if target == job or Job.objects.filter(pk=target.pk, reference__isnull=False).exists():
            raise Invalid("A reference must point at a job with a definition of its own.", "reference")
        if not edit.new and job.references.exists():
            raise Invalid("Other jobs reference this one, so it must keep its own definition.", "reference")
    blank = Job()
    own = [name for name in (*EXECUTED, "inherit_execute_as") if getattr(job, name) != getattr(blank, name)]
    needs = edit.touched["resources"] if edit.touches("resources") else not edit.new and job.needs.exists()
    if needs:
        own.append("resources")
    if edit.touched["secrets"] if edit.touches("secrets") else not edit.new and job.secret_rows.exists():
        own.append("secrets")
    if own:
        raise Invalid(FROM_TARGET, own[0])
