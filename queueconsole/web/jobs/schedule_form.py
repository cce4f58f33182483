"""One schedule as a form. It shows the fields of the chosen way to repeat, and reads only those."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpRequest
from django.utils import timezone

from core.errors import Invalid
from core.rights import holds
from jobs.models import Calendar
from jobs.scheduling.cleaning import CleanSchedule, clean_schedule
from queueconsole.web.frame.fields import AS_CODE, zone_field
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.pickers import UNSEEN, Picker
from queueconsole.web.jobs import repeats

MOVES = {"skip": "Skip it", "next": "Run on the next working day", "previous": "Run on the previous working day"}
MISSED = {"latest": "Run the latest", "all": "Run all (at most 100)", "none": "Run none"}
NEW = {"repeat": "daily", "time": "06:00", "minutes": "15", "minute": "0", "weekdays": ["1", "2", "3", "4", "5"]}


def _choice(label: str, choices: Mapping[str, str], help_text: str = "") -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=list(choices.items()), help_text=help_text)


def _text(label: str, attrs: dict[str, str], help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.TextInput(attrs), help_text=help_text)


def _every(unit: str, steps: tuple[str, ...]) -> forms.ChoiceField:
    return _choice("Every", {step: unit.capitalize() if step == "1" else f"{step} {unit}s" for step in steps})


def _shown(schedule: Mapping[str, Any]) -> dict[str, object]:
    if schedule["at"]:
        local = schedule["at"].astimezone(ZoneInfo(schedule["time_zone"]))
        return {**schedule, "repeat": "once", "at": f"{local:%Y-%m-%dT%H:%M}"}
    return {**schedule, **repeats.from_cron(schedule["cron"], schedule["working_day"])}


class ScheduleForm(PageForm):
    repeat = forms.ChoiceField(
        label="Repeat", choices=list(repeats.REPEATS.items()), widget=forms.Select({"data-switch": True})
    )
    minutes = _every("minute", repeats.MINUTES)
    hours = _every("hour", repeats.HOURS)
    minute = _text("At Minute", {"type": "number"})
    time = _text("Time", {"type": "time"})
    weekdays = forms.MultipleChoiceField(
        label="Days", required=False, choices=list(repeats.WEEKDAYS.items()), widget=forms.CheckboxSelectMultiple
    )
    day = _choice("Day", repeats.DAYS, help_text="A month without that day is left out.")
    working_day = _text("Working Day", {"type": "number"}, "1 is the month's first, and -1 its last.")
    at = _text("Date and Time", {"type": "datetime-local"})
    cron = _text("Cron Expression", AS_CODE, "Minute, hour, day, month, weekday.")
    time_zone = zone_field()
    calendar = Picker(Calendar, label="Calendar", empty="None: every day counts")
    non_working_day = _choice("On a Non-working Day", MOVES)
    day_after = forms.BooleanField(
        label="Run on the Day After",
        required=False,
        help_text="With a calendar, for a time past midnight: Friday's run is then early on Saturday.",
    )
    missed = _choice("Missed Times", MISSED, help_text="After the console was down.")

    def __init__(self, request: HttpRequest, old: Mapping[str, Any] | None) -> None:
        """`old` is the schedule that is being edited."""
        super().__init__(
            request, {**NEW, "time_zone": timezone.get_current_timezone_name(), **(_shown(old) if old else {})}
        )
        self.old = old
        if old and old["calendar"] and not holds(self.actor, None, old["calendar"]):
            self.initial["calendar"] = UNSEEN

    def schedule(self) -> CleanSchedule:
        """The checked schedule that the form stands for: as it was sent, or else as it is first shown."""
        typed = self.cleaned_data if self.is_bound else self.initial
        calendar, repeat = typed.get("calendar"), typed["repeat"]
        if calendar == UNSEEN:
            calendar = self.old and self.old["calendar"]
        schedule = {"time_zone": typed["time_zone"], "calendar": calendar, "missed": typed.get("missed")}
        schedule["non_working_day"] = typed.get("non_working_day")
        schedule["day_after"] = repeat != "once" and typed.get("day_after")
        if repeat in ("working", "cron"):
            schedule["working_day"] = typed["working_day"]
        needed = {"once": "at", "cron": "cron", "working": "working_day"}.get(repeat)
        if needed and not typed[needed]:
            raise Invalid(f"Give the {str(self.fields[needed].label).lower()}.", needed)
        if repeat == "once":
            # The input drops seconds, and cannot tell the two halves of a repeated hour apart.
            same = self.old and all(typed[name] == self.initial[name] for name in ("at", "time_zone"))
            schedule["at"] = self.old["at"] if self.old and same else typed["at"]
        else:
            schedule["cron"] = typed["cron"] if repeat == "cron" else repeats.to_cron(typed)
        return clean_schedule(schedule)
