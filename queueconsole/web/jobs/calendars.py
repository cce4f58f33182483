"""Execution > Calendars."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from core.models import Right
from jobs.catalog.schedules import delete_calendar, save_calendar
from jobs.models import Calendar
from jobs.models.schedules import monday_to_friday
from jobs.scheduling.workdays import WEEKDAYS, Workdays, advice_on, advice_on_region, holiday_name
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import ListTextField, description_field, name_field
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action, grant_action
from queueconsole.web.frame.lists import Column
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import Detail, form_tab

PREVIEWED_DAYS = 366
COLUMNS = [
    Column("Calendar Name", "name", "key"),
    Column("Working Weekdays"),
    Column("Public Holidays", "holidays", rights=[Right.INQUIRE]),
    DESCRIPTION,
]


def _dates_field(label: str, help_text: str) -> ListTextField:
    """The use case parses the dates."""
    return ListTextField(5, {"class": "font-monospace"}, label=label, help_text=help_text)


class SummaryForm(EditForm[Calendar]):
    name = name_field("Calendar Name")
    description = description_field()


class DaysForm(EditForm[Calendar]):
    weekdays = forms.MultipleChoiceField(
        label="Working Weekdays",
        required=False,
        initial=monday_to_friday,
        choices=[(day, day.capitalize()) for day in WEEKDAYS],
        widget=forms.CheckboxSelectMultiple,
    )
    holidays = forms.CharField(
        label="Public Holidays",
        required=False,
        help_text="A country's code, such as US, or a region's, such as GB-ENG or CA-ON.",
    )
    exclude = _dates_field("Other Days Off", "One date a line, such as 2027-01-18.")
    include = _dates_field("Extra Working Days", "These count, whatever else is said.")

    def clean(self) -> None:
        typed = super().changes() if not self.errors else {}
        if advice := advice_on_region(typed.get("holidays", "").upper()):
            self.add_error("holidays", advice)

    def changes(self) -> dict[str, Any]:
        """Someone who cannot see the dates adds to them."""
        changes = super().changes()
        if self.blind:
            for name in changes.keys() & {"exclude", "include"}:
                changes[name] += getattr(self.obj, name)
        return changes


class AddForm(DaysForm, SummaryForm):
    pass


def _exceptions(calendar: Calendar, today: date) -> Iterator[tuple[date, bool, str]]:
    """The coming days on which the calendar departs from its weekdays: whether each is worked, and why."""
    workdays = Workdays.of(calendar)
    for day in (today + timedelta(days=ahead) for ahead in range(PREVIEWED_DAYS)):
        if (working := day in workdays) != (WEEKDAYS[day.weekday()] in workdays.weekdays):
            own = working or day in workdays.exclude
            yield day, working, "This calendar's own date" if own else holiday_name(calendar.holidays, day)


def _days_context(detail: Detail[Calendar]) -> dict[str, object]:
    days_off = [day.capitalize() for day in WEEKDAYS if day not in detail.obj.weekdays]
    exceptions = list(_exceptions(detail.obj, timezone.localdate()))
    return {"days_off": days_off, "exceptions": exceptions, "advice": advice_on(detail.obj)}


CALENDARS = Kind(
    model=Calendar,
    title="Calendars",
    list_template="jobs/calendars.html",
    columns=COLUMNS,
    list_rows=lambda actor, rows: rows.defer("exclude", "include"),
    save=save_calendar,
    delete=delete_calendar,
    add_form=AddForm,
    add_template="jobs/calendar_add.html",
    tabs=[
        form_tab("summary", "Summary", SummaryForm),
        form_tab("days", "Working Days", DaysForm, "jobs/calendar_days.html", _days_context),
        SECURITY,
        REFERENCES,
    ],
    actions=[grant_action("calendar"), delete_action("calendar")],
    delete_text="A calendar that a schedule or a business day uses is not deleted.",
)

urlpatterns = CALENDARS.urls("calendars")
