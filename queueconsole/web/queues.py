"""Execution > Batch Queues."""

from collections.abc import Mapping
from functools import partial

from django import forms
from django.db.models import Case, F, QuerySet, When
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from agents.models import Agent
from core.actor import Actor
from core.editing import reread
from core.models import Right
from core.rights import rights_on
from jobs.catalog.queues import copy_queue, save_queue
from jobs.catalog.windows import end_window
from jobs.monitoring.totals import with_load
from jobs.monitoring.window_reasons import window_in_words
from queueconsole.web import queue_windows
from queueconsole.web.frame.dialogs import counted, dialog, done, for_each
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import MomentField, description_field, name_field, timeout_field
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action, grant_action
from queueconsole.web.frame.lists import SEES_STATE, Action, Column, Listing
from queueconsole.web.frame.pickers import ManyPicker
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import Detail, form_tab
from queueconsole.web.monitor.tabs import TIMELINE
from queueconsole.web.templatetags.windows import window_now
from queues.editing import delete_queue, start_queue, stop_queue, stop_started_queue
from queues.models import Queue, ShareBy

COLUMNS = [
    Column("Batch Queue Name", "name", "key"),
    Column("Started", "started", "starts_runs", rights=SEES_STATE),
    Column("Job Limit", "limit", F("job_limit"), "number optional", [Right.INQUIRE]),
    DESCRIPTION,
    Column("Running", "running", rights=SEES_STATE),
    Column("Waiting", "waiting", css="number", rights=SEES_STATE),
    Column("Oldest Wait", "oldest-wait", Now() - F("waiting_since"), "number optional", SEES_STATE),
]


class SummaryForm(EditForm[Queue]):
    name = name_field("Batch Queue Name")
    description = description_field()


class StatusForm(EditForm[Queue]):
    field_rights = {"started": Right.MANAGE}

    started = forms.BooleanField(
        label="Started", required=False, initial=True, help_text="A stopped queue accepts runs, but starts none."
    )
    job_limit = forms.IntegerField(label="Job Limit", required=False, help_text="Runs at once. Empty: no limit.")
    wait_timeout = timeout_field("Wait Timeout", "How long a run may wait.")
    job_timeout = timeout_field("Job Timeout", "How long a run may execute.")
    agents = ManyPicker(
        Agent, label="Started On", help_text="Each run goes to the agent with the fewest runs. With none, to Local."
    )
    share_by = forms.ChoiceField(
        label="Share By",
        required=False,
        choices=[("", "Nothing: in order of submission"), *ShareBy.choices],
        help_text="Among runs of equal priority, the next slot goes to the share with the fewest executing.",
    )

    def adapt(self) -> None:
        if self.obj and window_now(self.obj):
            self.fields["started"].help_text = "Even if this is ticked, the planned window stops it until that ends."

    def ask(self, changes: Mapping[str, object]) -> str:
        if self.obj and changes.get("agents") == [] and self.obj.agents.exists():
            return (
                f"This removes the last agent of {self.obj}, so its runs will go to Local, the console's own machine."
            )
        return ""


class AddForm(StatusForm, SummaryForm):
    pass


def _status_context(detail: Detail[Queue]) -> dict[str, object]:
    pool = list(detail.obj.agents.restrict(detail.actor).order_by("key"))
    held = rights_on(detail.actor, Agent, pool, *SEES_STATE)
    load = with_load(Queue.objects.filter(pk=detail.obj.pk)).first()
    return {"load": load, "pool": [(agent, held[agent.pk]) for agent in pool]}


def _takes_runs(queue: Queue) -> bool:
    return not queue.is_runtime


def _has_windows(actor: Actor) -> bool:
    return Queue.objects.restrict(actor, Right.MANAGE).filter(window_changes_at__isnull=False).exists()


def _list_rows(actor: Actor, rows: QuerySet[Queue]) -> QuerySet[Queue]:
    planned = Queue.objects.filter(window_changes_at__isnull=False).only("stops", "ended_stops")
    in_window = [queue.pk for queue in planned if window_now(queue)]
    return with_load(rows).annotate(starts_runs=Case(When(pk__in=in_window, then=False), default=F("started")))


def _may_add(actor: Actor) -> bool:
    return QUEUES.may_add(actor)


def _list_context(listing: Listing[Queue]) -> dict[str, object]:
    return {"monitor_url": listing.actor.has("monitor") and listing.actor.has("monitor_jobs") and reverse("monitor")}


QUEUES = Kind(
    model=Queue,
    title="Batch Queues",
    list_template="queues/list.html",
    columns=COLUMNS,
    list_rows=_list_rows,
    list_context=_list_context,
    save=save_queue,
    delete=delete_queue,
    add_form=AddForm,
    add_template="queues/add.html",
    header="queues/state.html",
    tabs=[
        form_tab("summary", "Summary", SummaryForm),
        form_tab("status", "Status", StatusForm, "queues/status.html", _status_context, when=_takes_runs),
        queue_windows.WINDOWS,
        SECURITY,
        REFERENCES,
        TIMELINE,
    ],
    actions=[
        Action("Start", "player-play", "queue_start", Right.MANAGE, lambda queue: not queue.started, opens="nothing"),
        Action("End Window", "calendar-off", "queue_end_window", Right.MANAGE, window_now, offered_to=_has_windows),
        Action("Stop", "player-pause", "queue_stop", Right.MANAGE, _takes_runs),
        Action("Copy", "copy", "queue_copy", Right.INQUIRE, _takes_runs, many=False, offered_to=_may_add),
        grant_action("queue"),
        delete_action("queue", lambda queue: not queue.label),
    ],
    delete_text="History keeps the runs. A queue that is in use, or has unfinished runs, is not deleted.",
)


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    """It undoes a Stop. It acts without asking, so it leaves a window to End Window, and says so."""
    actor, queues = Actor.for_request(request), QUEUES.selection(request)
    if not (staying := _in_windows(actor, queues)):
        return for_each(request, queues, partial(start_queue, actor), "Started")
    note = f"A planned window still stops {counted(staying)}. End Window ends it early."
    return for_each(request, queues, partial(start_queue, actor), "Lifted the Stop of", note=note)


def _in_windows(actor: Actor, queues: list[Queue]) -> list[Queue]:
    """Of those that the actor may Manage."""
    inside = [queue for queue in queues if window_now(queue)]
    held = rights_on(actor, Queue, inside, Right.MANAGE)
    return [queue for queue in inside if held[queue.pk]]


def end_early(request: HttpRequest) -> HttpResponse:
    actor, selected = Actor.for_request(request), QUEUES.selection(request, Right.MANAGE)
    inside = _in_windows(actor, selected)
    queues = inside or selected

    def act() -> HttpResponse:
        return for_each(request, queues, partial(end_window, actor), "Ended the window of")

    text = "Waiting runs start now, unless someone has also stopped the queue. Later windows still come."
    if len(inside) == 1 and (window := window_now(inside[0])):
        text = f"{text} It is {window_in_words(window)}"
    return dialog(request, f"End the Window of {counted(queues)}?", "End Window", act, about=queues, text=text)


class StopForm(PageForm):
    note = forms.CharField(label="Note", required=False, max_length=500, help_text="Waiting runs show it.")
    until = MomentField(label="Start Again At", help_text="Empty: it stays stopped until someone starts it.")


def stop(request: HttpRequest) -> HttpResponse:
    queues = QUEUES.selection(request, Right.MANAGE)
    single = queues[0] if len(queues) == 1 else None
    earlier = {"note": single.stop_note, "until": single.stopped_until} if single else {}
    stop_one = stop_queue if single else stop_started_queue
    queues = [queue for queue in queues if _takes_runs(queue)] or queues  # "every match" may include RuntimeQueue
    form = StopForm(request, earlier)

    def act() -> HttpResponse:
        return for_each(request, queues, lambda queue: stop_one(form.actor, queue, **form.cleaned_data), "Stopped")

    text = "No more runs start. Running ones go on, and new ones are still accepted."
    if not single and not all(queue.started for queue in queues):
        text += " Those that are already stopped keep their own note and time."
    replaces = partial(_present_stop, single) if single else None
    return dialog(
        request, f"Stop {counted(queues)}", "Stop", act, form=form, about=queues, text=text, replaces=replaces
    )


def _present_stop(queue: Queue) -> str:
    queue = reread(queue)
    if queue.started:
        return f"Nobody has stopped {queue}." if window_now(queue) else f"{queue} is started."
    until = f" until {timezone.localtime(queue.stopped_until):%Y-%m-%d %H:%M}" if queue.stopped_until else ""
    note = f", with the note “{queue.stop_note}”" if queue.stop_note else ""
    return f"{queue} is stopped{until}{note}."


class CopyForm(PageForm):
    name = name_field("Name of the Copy")


def copy(request: HttpRequest) -> HttpResponse:
    queue = QUEUES.one(request, Right.INQUIRE)
    form = CopyForm(request, {"name": f"{queue} copy"})

    def act() -> HttpResponse:
        made = copy_queue(form.actor, queue, form.cleaned_data["name"])
        return done(request, f"Copied {queue} to {made}.", go=QUEUES.url(made))

    text = "The copy has the same settings, agents and windows, but not the ACL."
    if not queue.started:
        text += " It is stopped too, with the same note and time to start again."
    return dialog(request, f"Copy {queue}", "Copy", act, form=form, text=text, uses_saved=True)


urlpatterns = [
    path("queues/start/", start, name="queue_start"),
    path("queues/end-window/", end_early, name="queue_end_window"),
    path("queues/stop/", stop, name="queue_stop"),
    path("queues/copy/", copy, name="queue_copy"),
    *queue_windows.urlpatterns,
    *QUEUES.urls("queues"),
]
