"""Whatever a job executes comes under the no-gain rule, and reaches the agent, the API and the forms."""

from typing import get_args

import msgspec
import pytest
from django.db import models

from agents.models import Agent
from core.credentials import save_credential
from core.errors import Forbidden
from core.models import Right
from jobs.catalog.folders import save_folder
from jobs.catalog.jobs import save_job
from jobs.models import JOB_TYPES, Folder, Job
from jobs.models.job_types import EXECUTED, INHERITED, INHERITED_SETTINGS, OUTCOME_SETTINGS, TYPE_SETTINGS
from runner import protocol
from runner.executors import EXECUTORS

# Every other column of a job is taken to be executed. Add one here only if it cannot change what a process does.
NOT_EXECUTED = {
    *("id", "key", "path", "folder", "description", "version", "changed_at", "changed_by", "held", "folder_held"),
    *("queue", "agent", "override_queue", "trusted", "sender_id"),  # where it runs, which has checks of its own
    *("priority", "overlap", "wait_timeout", "job_timeout", "after_window", "slow_after", "silent_after"),
    "links_off",
    *("retry_count", "retry_delay", "retry_backoff"),
    *("variables", "set_variables", "parameters"),  # whoever submits may choose these anyway
    "inherit_execute_as",  # its no-gain tests are in tests/folders/test_declining.py
    *("approval_by", "approval_notify"),  # which need Control
    *("wait_for", "on_file", "files_restored_at"),  # their no-gain tests are in tests/files/test_rights.py
}
COLUMNS = {column.name: column for column in Job._meta.concrete_fields if column.name not in NOT_EXECUTED}
FOLDER_COLUMNS = [column.name for column in Folder._meta.concrete_fields if column.name in COLUMNS]
SAMPLES = {"type": "python", "url": "https://example.com/other", "env": {"A": "1"}}
SAMPLES |= {"success_codes": [0, 4], "fail_on_output": ["ORA-"], "keep_files": ["out/*.csv"]}


def other_value(name):
    """A valid value that is not the column's default."""
    column, setting = COLUMNS[name], TYPE_SETTINGS.get(name)
    if name in SAMPLES:
        return SAMPLES[name]
    if setting and setting.choices:
        return next(choice for choice in setting.choices if choice != column.get_default())
    if isinstance(column, models.BooleanField):
        return not column.get_default()
    if isinstance(column, models.IntegerField):
        return (column.get_default() or 0) + 1
    return {"X-Other": "1"} if isinstance(column, models.JSONField) else "other"


def fields_of_a_job_using(name):
    job_type = next((job_type for job_type in JOB_TYPES.values() if job_type.uses(name)), JOB_TYPES["shell"])
    return {"type": job_type.name} | ({"url": "https://example.com/"} if job_type.uses("url") else {"source": ""})


def own_credential(world, user):
    credential = save_credential(world.admin, None, {"name": "own"})
    world.grant(user, credential, "submit")
    return credential


@pytest.fixture
def editor(world):
    """May do everything in /Team, whose jobs run on a queue that the editor may not use."""
    user = world.user("editor")
    world.grant(user, world.folder("/Team", queue=world.queue("Prod", agents=[world.agent("prod").agent])), *Right)
    return user


@pytest.mark.parametrize("name", COLUMNS)
def test_changing_what_a_job_executes_needs_the_right_to_its_queue(world, editor, name):
    job = world.job("/Team/J", **fields_of_a_job_using(name))
    if name == "execute_as":
        value = own_credential(world, editor)
    else:
        value = world.job("/Team/Target") if name == "reference" else other_value(name)
    with pytest.raises(Forbidden) as refusal:
        save_job(world.fresh(editor), job, {name: value})
    assert refusal.value.field == "queue"
    world.grant(editor, job.folder.queue, "submit")
    assert job.trusted
    assert not save_job(world.fresh(editor), job, {name: value}).trusted


@pytest.mark.parametrize("name", FOLDER_COLUMNS)
def test_changing_what_a_folder_passes_down_needs_the_right_to_its_jobs_queues(world, editor, name):
    job = world.job("/Team/Below/J")
    value = own_credential(world, editor) if name == "execute_as" else other_value(name)
    with pytest.raises(Forbidden) as refusal:
        save_folder(world.fresh(editor), Folder.objects.get(path="/Team"), {name: value})
    assert refusal.value.field == "queue"
    assert save_job(world.fresh(editor), job, {"description": "Nothing executes this."}).trusted


def sent_to_agent(world, job):
    world.local.types = list(JOB_TYPES)
    world.local.connect()
    run = world.submit(job)
    world.dispatch()
    (start,) = world.agents[Agent.local().pk].told(protocol.Start)
    start = protocol.decode_orders(protocol.encode([start]))[0]
    return run, msgspec.structs.asdict(start) | (msgspec.structs.asdict(start.request) if start.request else {})


@pytest.mark.parametrize("name", [*TYPE_SETTINGS, *(setting.name for setting in INHERITED_SETTINGS)])
def test_each_setting_reaches_the_agent_the_api_and_a_form(world, visit, name):
    value = other_value(name)
    if name in INHERITED:
        world.folder("/Team", **{name: value})
    job = world.job("/Team/J", **fields_of_a_job_using(name) | ({} if name in INHERITED else {name: value}))
    run, sent = sent_to_agent(world, job)
    assert value.items() <= sent[name].items() if name == "env" else sent[name] == value
    client = visit(world.admin)
    assert client.get(f"/api/v1/runs/{run.pk}/source/").json()[name] == value
    owner = f"folders/{job.folder_id}" if name in INHERITED else f"jobs/{job.pk}"
    assert client.get(f"/api/v1/{owner}/").json()[name] == value
    page = client.get(f"/jobs/{job.pk}/{'source' if name in TYPE_SETTINGS else 'settings'}/")
    assert f'name="{name}' in page.content.decode()


def test_the_definitions_agree_with_the_columns_the_protocol_and_the_executors():
    assert EXECUTED.keys() == {"type", "execute_as", *TYPE_SETTINGS, *INHERITED}
    assert {setting.name for setting in (*INHERITED_SETTINGS, *OUTCOME_SETTINGS)} == set(INHERITED) - {
        "env",
        "execute_as",
    }
    assert JOB_TYPES.keys() == set(get_args(protocol.JobType)) == EXECUTORS.keys()
    # A setting that the protocol carries must be a column that the rule covers.
    assert set(protocol.JobSettings.__struct_fields__) <= EXECUTED.keys()
