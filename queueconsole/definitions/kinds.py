"""The kinds of object that can be defined, each with its shape and its use cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.contrib.auth.models import Group
from django.db.models import Model

from agents.editing import delete_agent, save_agent
from agents.models import Agent
from core import accounts
from core.actor import Actor
from core.console import SettingsChanges, save_settings
from core.credentials import delete_credential, save_credential
from core.models import ConsoleSettings, Credential, Secured, User
from jobs.catalog.alerts import delete_destination, save_destination
from jobs.catalog.folders import delete_folder, save_folder
from jobs.catalog.jobs import delete_job, save_job
from jobs.catalog.queues import save_queue
from jobs.catalog.schedules import delete_calendar, save_calendar
from jobs.models import Calendar, Destination, Folder, Job
from queueconsole.definitions import job_shapes, shapes, stored
from queueconsole.definitions.structures import Shape
from queues.editing import delete_queue
from queues.models import Queue, Resource
from queues.resources import delete_resource, save_resource

M = TypeVar("M", bound=Model, covariant=True)


@dataclass(frozen=True)
class Kind(Generic[M]):
    section: str  # its key in a definitions file, and its address in the API
    model: type[M]
    shape_class: type[Shape]
    save: Callable[..., M]
    delete: Callable[[Actor, M], None] | None
    parts: Callable[[Sequence[Model]], stored.Readers] = stored.nothing
    totals: Callable[[Sequence[Model]], stored.Readers] = stored.nothing  # what the API shows beside the definition

    @property
    def name(self) -> str:
        return str(self.model._meta.verbose_name)

    @property
    def shape(self) -> Shape:
        return self.shape_class.shared()

    @property
    def secured(self) -> bool:
        """The others are for superusers."""
        return issubclass(self.model, Secured)

    @property
    def name_key(self) -> str:
        return getattr(self.model, "name_field", "name")

    @property
    def order(self) -> str:
        return "name" if self.model is Group else "key"


def _save_settings(actor: Actor, _row: object, changes: SettingsChanges, version: int | None = None) -> ConsoleSettings:
    return save_settings(actor, changes, version)


SETTINGS = Kind("settings", ConsoleSettings, shapes.SettingsShape, _save_settings, None)
GROUPS = Kind("groups", Group, shapes.GroupShape, accounts.save_group, accounts.delete_group, stored.of_groups)
USERS = Kind("users", User, shapes.UserShape, accounts.save_user, accounts.delete_user, stored.of_users)
CREDENTIALS = Kind(
    "credentials", Credential, shapes.CredentialShape, save_credential, delete_credential, stored.of_credentials
)
DESTINATIONS = Kind(
    "destinations", Destination, shapes.DestinationShape, save_destination, delete_destination, stored.of_destinations
)
AGENTS = Kind("agents", Agent, shapes.AgentShape, save_agent, delete_agent)
RESOURCES = Kind(
    "resources", Resource, shapes.ResourceShape, save_resource, delete_resource, totals=stored.resource_totals
)
QUEUES = Kind("queues", Queue, shapes.QueueShape, save_queue, delete_queue, stored.of_queues, stored.queue_totals)
CALENDARS = Kind(
    "calendars", Calendar, shapes.CalendarShape, save_calendar, delete_calendar, totals=stored.calendar_warnings
)
FOLDERS = Kind(
    "folders", Folder, job_shapes.FolderShape, save_folder, delete_folder, stored.of_folders, stored.no_warnings
)
JOBS = Kind("jobs", Job, job_shapes.JobShape, save_job, delete_job, stored.of_jobs, stored.next_times)

# Each names only kinds that come before it, or its own; but a group may list its members.
KINDS: Sequence[Kind[Model]] = (
    GROUPS,
    USERS,
    CREDENTIALS,
    DESTINATIONS,
    AGENTS,
    RESOURCES,
    QUEUES,
    CALENDARS,
    FOLDERS,
    JOBS,
)
