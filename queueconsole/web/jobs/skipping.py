"""The dialogs that skip a job's coming time, and un-skip it."""

from datetime import date, datetime

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from core.actor import Actor
from core.errors import Conflict
from core.models import Right
from core.rights import find_by_id, require
from jobs.catalog.skipping import coming_times, skip, unskip
from jobs.dates.timetables import Timetables
from jobs.day.skip_effects import skip_effects
from jobs.models import Job
from jobs.runs.actions import MAX_NOTE
from jobs.scheduling.planned_skips import PlannedSkips, next_run_times
from queueconsole.web.frame.dialogs import dialog, done
from queueconsole.web.frame.fields import TextField, date_in_address
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.templatetags.frame import TIME_FORMAT

WHOLE_DATE = "all"


class TimeForm(PageForm):
    """One of a date's times, or all of them."""

    time = forms.ChoiceField(label="Time", error_messages={"invalid_choice": "That time has passed or has changed."})

    def offer(self, times: list[datetime]) -> None:
        choices = [(time.isoformat(), timezone.localtime(time).strftime(TIME_FORMAT)) for time in times]
        if len(times) != 1:
            choices.append((WHOLE_DATE, "Every time that is left of this date"))
        self.fields["time"].choices = choices  # type: ignore[attr-defined]

    def chosen(self, day: date) -> tuple[datetime | None, date | None]:
        time = self.cleaned_data["time"]
        return (None, day) if time == WHOLE_DATE else (datetime.fromisoformat(time), None)


class SkipForm(TimeForm):
    note = TextField(label="Note", required=True, max_length=MAX_NOTE, help_text="Why. It is kept with your name.")


def _find(request: HttpRequest, pk: int) -> tuple[Actor, Job, date]:
    """Without `?date=`, that of the job's next run."""
    actor = Actor.for_request(request)
    job = find_by_id(actor, Job, pk)
    require(actor, Right.MANAGE, job)
    require(actor, Right.INQUIRE, job)  # the dialog lists its times
    if day := date_in_address(request):
        return actor, job, day
    if not (next_at := next_run_times([pk], timezone.now()).get(pk)):
        raise Conflict(f"{job} has no time to come.")
    return actor, job, Timetables()[pk].date_of_scheduled(next_at)


def _times(job: Job, day: date, *, skipped: bool) -> list[datetime]:
    planned = PlannedSkips(timezone.now(), [job.pk])
    return [time for time in coming_times(job, day) if bool(planned.covering(job.pk, time)) == skipped]


def skip_time(request: HttpRequest, pk: int) -> HttpResponse:
    actor, job, day = _find(request, pk)
    if not (times := _times(job, day, skipped=False)):
        raise Conflict(f"{job} has no time left to skip on {day}.")
    form = SkipForm(request)
    form.offer(times)

    def act() -> HttpResponse:
        at, whole = form.chosen(day)
        skip(actor, job, form.cleaned_data["note"], at=at, day=whole)
        return done(request, f"Skipped {job} on {day}.")

    effects = skip_effects(actor, job)
    return dialog(request, f"Skip {job} on {day}", "Skip", act, form=form, template="day/skip.html", effects=effects)


def unskip_time(request: HttpRequest, pk: int) -> HttpResponse:
    actor, job, day = _find(request, pk)
    form = TimeForm(request)
    form.offer(_times(job, day, skipped=True))

    def act() -> HttpResponse:
        at, whole = form.chosen(day)
        unskip(actor, job, at=at, day=whole)
        return done(request, f"Un-skipped {job} on {day}.")

    return dialog(request, f"Un-skip {job} on {day}", "Un-skip", act, form=form, text="It will run as scheduled.")
