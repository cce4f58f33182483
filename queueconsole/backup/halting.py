"""What a restore changes in the data. The console went on after the backup, so any unfinished work may have run."""

from datetime import datetime

from django.utils import timezone

from agents import presence
from agents.models import Agent
from core import audit, secrets
from core.actor import COMMAND_LINE
from core.lock import writing
from core.models import ConsoleSettings, ConsoleState, Credential
from jobs.dispatch.firing import skip_missed
from jobs.models import STEP_TO_COME, Alert, Batch, BatchStatus, Claim, Destination, Instruction, Job, Run, Status, Step
from jobs.runs.actions import set_runs_held
from jobs.runs.approval_requests import request_again
from jobs.runs.batch_actions import stop_batches
from queues.editing import stop_queue
from queues.models import RUNTIME, Queue


@writing()
def halt(taken_at: datetime) -> str:
    """Returns what the operator must see to, in words."""
    now = timezone.now()
    note = f"Restored from the backup of {taken_at:%Y-%m-%d %H:%M:%S} UTC."
    for queue in Queue.objects.exclude(label=RUNTIME):
        stop_queue(COMMAND_LINE, queue, note if queue.started else queue.stop_note)  # with no time to start again
    waiting = Run.objects.filter(status=Status.ADDED)
    set_runs_held(COMMAND_LINE, waiting, True)
    request_again(waiting, "the console was restored")  # an approval may have been used since
    # Timing out would set off their retries and triggers before anyone had looked at them.
    held = waiting.update(wait_deadline=None)
    to_come = Step.objects.filter(state__in=STEP_TO_COME, open_runs=0, instruction=Instruction.NONE)
    to_come.update(instruction=Instruction.HOLD)
    dates = stop_batches(COMMAND_LINE, Batch.objects.filter(status=BatchStatus.WAITING))
    # An agent that has finished a run and forgotten it would otherwise say that the run never arrived.
    running = Run.objects.filter(status=Status.PROCESSING).update(journal="")
    presence.drop(Agent.objects.all(), expected=True)
    Agent.objects.exclude(silent_since=None).update(silent_since=now)
    Agent.objects.update(wake_requested_at=None, wake_started_at=None)
    skip_missed(now, "The console was restored from a backup, and this time may already have run.")
    Job.objects.filter(on_file__isnull=False).update(files_restored_at=now)
    Alert.objects.filter(sent_at=None).delete()
    Claim.objects.all().delete()  # the rest of a release or a rerun may have run since
    ConsoleState.objects.update(ticked_at=now, beat_at=None)
    audit.record(COMMAND_LINE, "restore", ConsoleSettings.load(), after={"taken_at": taken_at})
    backfills = f" Dates of backfills stopped before they began: {dates:,}." if dates else ""
    runs = f"Waiting runs held: {held:,}. Running runs out of contact: {running:,}."
    return f"{note} Every queue is stopped. {runs}{backfills}"


def secrets_held() -> list[str]:
    """The names of all that cannot be read without the secret key."""
    credentials = Credential.objects.exclude(encrypted_secret="")
    destinations = Destination.objects.exclude(encrypted_url="")
    return [f"{obj._meta.verbose_name} {obj}" for obj in (*credentials, *destinations)]


@writing()
def forget_secrets() -> str:
    """For a backup whose key is lost."""
    lost = secrets_held()
    # Credentials keep theirs, unreadable, so that their jobs fail plainly instead of running with no secret.
    Destination.objects.update(encrypted_url="")
    ConsoleState.objects.update(key_check=secrets.key_check())
    return f"Enter these secrets again: {', '.join(lost)}." if lost else "It held no secrets, so its key is not needed."
