"""What can be done to one run, to a selection, or to every match of a list."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from django import forms
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.functional import SimpleLazyObject, cached_property
from django.views.decorators.http import require_POST

from agents.models import Agent
from core.actor import Actor
from core.errors import Conflict, Invalid, NotFound
from jobs.models import Run, Status
from jobs.models.runs import FAILURES
from jobs.runs import actions, rerunning
from jobs.runs.access import actionable_runs, find_actionable, visible_runs
from jobs.runs.actions import MAX_NOTE, Which
from jobs.runs.rerunning import rerun as rerun_run
from jobs.runs.rerunning import rerun_many
from queueconsole.web.frame.dialogs import MAX_NAMED, dialog, done, report
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.lists import as_confirmed, selected
from queueconsole.web.frame.pickers import ManyPicker, Picker
from queueconsole.web.monitor.reruns import RerunPreview, preview_of
from queueconsole.web.monitor.scope import FINAL, Scope
from queues.models import Queue

T = TypeVar("T")


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"


class SelectedRuns:
    """The runs that an action's address names, as far as they have one of `statuses`."""

    def __init__(self, request: HttpRequest, *statuses: str) -> None:
        self.request, self.actor, self.statuses = request, Actor.for_request(request), statuses
        every = bool(request.GET.get("all"))
        self.named = selected(request, Scope.of_action(request).runs if every else visible_runs(self.actor))
        self.single: Run | None = None
        if not every and "," not in request.GET["ids"]:
            self.single = find_actionable(self.actor, int(request.GET["ids"]))
        elif not every and not self.named.exists():
            raise NotFound("There are no such runs.")
        self.actor.require("monitor_edit")

    @cached_property
    def eligible(self) -> QuerySet[Run]:
        runs = (self.named & actionable_runs(self.actor)).filter(status__in=self.statuses)
        return runs if self.single else as_confirmed(self.request, runs)

    @property
    def which(self) -> Which:
        return self.single.pk if self.single else self.eligible

    def report(self, words: str, count: int) -> HttpResponse:
        """`words` has a place for the runs, as in "Held {}."."""
        if not count:
            return done(self.request, "Nothing needed to change.")
        return done(self.request, words.format(f"run {self.single}" if self.single else _runs(count)))

    def ask(self, title: str, act: Callable[[], HttpResponse], button: str = "OK", **options: Any) -> HttpResponse:
        count = self.eligible.count()
        if not count and self.request.method != "POST":
            needed = " or ".join(self.statuses)
            if self.single:
                raise Conflict(f"Run {self.single.pk} is {self.single.status} now, and no longer {needed}.")
            raise Conflict(f"None of the selected runs that you may act on is {needed}.")
        names = [f"{run.job_path} (run {run.pk})" for run in self.eligible.order_by("-pk")[:MAX_NAMED]]
        return dialog(self.request, title, button, act, names=names, more=count - len(names), **options)

    def confirm(self, title: str, words: str, change: Callable[[Actor, Which], int], **options: Any) -> HttpResponse:
        """Ask, make the change, and report how many runs it reached."""
        return self.ask(title, lambda: self.report(words, change(self.actor, self.which)), **options)

    def assign(self, title: str, words: str, change: Callable[[Actor, Which, T], int], form: PageForm) -> HttpResponse:
        """As `confirm`, for a change that takes the value of the form's one field."""
        (name,) = form.fields
        return self.confirm(title, words, lambda actor, which: change(actor, which, form.cleaned_data[name]), form=form)


def delete(request: HttpRequest) -> HttpResponse:
    text = "A deleted run never starts, and triggers nothing. Its record stays."
    selection = SelectedRuns(request, Status.ADDED)
    return selection.confirm("Delete Job", "Deleted {}.", actions.delete_runs, text=text, danger=True)


def stop(request: HttpRequest) -> HttpResponse:
    title = "Cancel Running Engine" if "engine" in request.GET else "Cancel Running Job"
    text = "Its processes are asked to end, and are killed after 10 seconds. A cancelled run triggers nothing."
    selection = SelectedRuns(request, Status.PROCESSING)
    return selection.confirm(title, "Stopping {}.", actions.stop_runs, text=text, danger=True)


def abandon(request: HttpRequest) -> HttpResponse:
    text = (
        "A run that is out of contact becomes Failed, and frees its slot. It may still be running, so make sure that"
        " the next run can do no harm. Runs that are in contact are left alone."
    )
    selection = SelectedRuns(request, Status.PROCESSING)
    return selection.confirm("Abandon", "Abandoned {}.", actions.abandon_runs, text=text, danger=True)


@require_POST
def hold(request: HttpRequest, held: bool) -> HttpResponse:
    selection = SelectedRuns(request, Status.ADDED)
    count = actions.set_runs_held(selection.actor, selection.which, held)
    if held:
        return selection.report("Held {}.", count)
    if not (stuck := selection.eligible.filter(job_held=True).count()):
        return selection.report("Released {}.", count)
    if selection.eligible.filter(job_held=True, job__folder_held=True).exists():
        problem = f"Still waiting because the job, or a folder above it, is held: {_runs(stuck)}. Release that too."
    elif run := selection.single:
        problem = f"Run {run.pk} still waits, because its job is held. Release the job {run.job_path}."
    else:
        problem = f"Still waiting because the job is held: {_runs(stuck)}. Release the job too."
    return done(request, f"Took the hold off {_runs(count)}." if count else "", problems=[problem])


def acknowledge(request: HttpRequest) -> HttpResponse:
    """The banner asks first, so that the failures are at least named."""
    selection = SelectedRuns(request, *FAILURES)

    def act() -> HttpResponse:
        return selection.report("Acknowledged {}.", actions.acknowledge_runs(selection.actor, selection.which))

    text = "The monitor stops counting these, for everyone."
    return act() if request.method == "POST" else selection.ask("Acknowledge Failures", act, text=text)


class PriorityForm(PageForm):
    priority = forms.IntegerField(label="Priority", help_text="A higher one starts first. The default is 0.")


def priority(request: HttpRequest) -> HttpResponse:
    selection = SelectedRuns(request, Status.ADDED)
    form = PriorityForm(request, {"priority": selection.single.priority if selection.single else 0})
    return selection.assign("Set Priority", "Set the priority of {}.", actions.set_priority, form)


class MoveForm(PageForm):
    queue = Picker(Queue, label="Queue", required=True, empty="Pick a queue")


def move(request: HttpRequest) -> HttpResponse:
    selection, form = SelectedRuns(request, Status.ADDED), MoveForm(request)
    return selection.assign("Move to a Queue", "Moved {}.", actions.move_runs, form)


class PinForm(PageForm):
    agent = Picker(Agent, label="Agent", empty="Any of its queue's agents")


def pin(request: HttpRequest) -> HttpResponse:
    selection = SelectedRuns(request, Status.ADDED)
    lane = selection.single.lane if selection.single else None
    form = PinForm(request, {"agent": lane.agent_id if lane else None})
    return selection.assign("Set Agent", "Set the agent of {}.", actions.pin_runs, form)


class RolesForm(PageForm):
    groups = ManyPicker(
        Group,
        right=None,
        label="Groups",
        help_text="Their members may see the runs and their output. This replaces the earlier choice.",
    )


def share(request: HttpRequest) -> HttpResponse:
    selection = SelectedRuns(request, *Status.values)
    present = Group.objects.filter(shares__run=selection.single) if selection.single else []
    form = RolesForm(request, {"groups": list(present)})

    def act() -> HttpResponse:
        if not (count := actions.share_runs(selection.actor, selection.which, form.cleaned_data["groups"])):
            raise Conflict("To share another's run, you need the Control right on its job.")
        return selection.report("Set the roles of {}.", count)

    return selection.ask("Set Roles", act, form=form)


class RerunForm(PageForm):
    alone = forms.BooleanField(
        label="This job only", required=False, help_text="Then no other job runs, and no batch changes."
    )


def rerun(request: HttpRequest) -> HttpResponse:
    selection, form = SelectedRuns(request, *FINAL), RerunForm(request)
    runs = rerunning.runs_to_rerun(selection.eligible)

    def act() -> HttpResponse:
        chain = not form.cleaned_data["alone"]
        if selection.single:
            new = rerun_run(selection.actor, selection.single.pk, chain=chain)
            page = reverse("run", args=[new.pk]) if "open" in request.GET else ""
            return done(request, f"Submitted run {new}.", go=page)
        made, refused = rerun_many(selection.actor, [run.pk for run in runs], chain=chain)
        return report(request, made, refused, "Reran")

    if request.method == "GET":
        preview = preview_of(selection.actor, runs, refuse=True)
    else:  # needed only if it is refused, and then as things stand after that
        preview = cast(RerunPreview, SimpleLazyObject(lambda: preview_of(selection.actor, runs, refuse=False)))
    return selection.ask("Rerun", act, "Rerun", form=form, template="monitor/rerun.html", preview=preview)


class TreatForm(PageForm):
    note = forms.CharField(label="Note", max_length=MAX_NOTE, help_text="Why the chain may go on.")


def treat(request: HttpRequest) -> HttpResponse:
    selection, form = SelectedRuns(request, *FAILURES), TreatForm(request)
    if not (run := selection.single):
        raise Invalid("Treat one run at a time as completed.")
    _, in_its_place = rerunning.check_treatable(selection.actor, run.pk)

    def act() -> HttpResponse:
        rerunning.treat_as_completed(selection.actor, run.pk, form.cleaned_data["note"])
        return selection.report("Treated {} as completed.", 1)

    text = "It keeps its status, but fires its success triggers, and the jobs that are after it may start."
    if run.batch_id:
        text += f" Its batch of {run.business_date} goes on."
    if in_its_place != run:
        text += f" It takes the place of run {in_its_place.pk}, which is {in_its_place.status}."
    return selection.ask("Treat as Completed", act, form=form, text=text)
