"""The use case for the console's own settings."""

from core.actor import Actor
from core.editing import Changes, Edit
from core.lock import writing
from core.models import ConsoleSettings

FIELDS = ("wait_timeout", "job_timeout", "output_limit_mb", "history_days", "output_days")


@writing()
def save_settings(actor: Actor, changes: Changes, version: int | None = None) -> ConsoleSettings:
    actor.require_superuser("change the console's settings")
    return Edit(actor, ConsoleSettings.load(), changes, FIELDS, version=version).commit()
