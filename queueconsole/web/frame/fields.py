"""Form fields for the console's own kinds of value."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone

from core.durations import format_duration, parse_duration
from core.errors import Invalid
from core.names import MAX_NAME
from core.times import check_time

AS_CODE = {"class": "font-monospace", "spellcheck": "false"}  # the attributes of an input for text that a program reads


@contextmanager
def as_field_error() -> Iterator[None]:
    """For a field that is checked by one of the use cases' rules."""
    try:
        yield
    except Invalid as refusal:
        raise ValidationError(refusal.message) from None


class DurationField(forms.Field):
    """Seconds, typed as `90s`, `10m` or `1h 30m`. Empty is None."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def prepare_value(self, value: object) -> object:
        return format_duration(value) if isinstance(value, int) else value

    def to_python(self, value: object) -> int | None:
        text = forms.CharField().to_python(value)
        with as_field_error():
            return parse_duration(text) if text else None


class TextField(forms.CharField):
    """Several lines. Browsers send every line end as CRLF, whatever was typed."""

    def __init__(self, rows: int = 3, attrs: dict[str, str] | None = None, **options: Any) -> None:
        super().__init__(**{"required": False, "widget": forms.Textarea({"rows": rows, **(attrs or {})}), **options})

    def to_python(self, value: object) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ListTextField(TextField):
    """Words, one a line or separated by commas."""

    @staticmethod
    def split(text: str) -> list[str]:
        return text.replace(",", " ").replace("\ufeff", "").split()

    def prepare_value(self, value: object) -> object:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: object) -> list[str]:
        return self.split(super().clean(self.prepare_value(value)))


class SecretField(TextField):
    """Never shows a stored value, and left empty it keeps that. With `rows`, it takes a key of several lines.

    A form that comes back unsaved still holds what was typed here, so the next Save stores it.
    """

    def __init__(self, rows: int = 0, autocomplete: str = "new-password", **options: Any) -> None:
        if not rows:
            options["widget"] = forms.PasswordInput({"autocomplete": autocomplete}, render_value=True)
        super().__init__(rows, {**AS_CODE, "autocomplete": "off"}, **options)


class DayField(forms.DateField):
    """Only ISO dates: 01/02/2027 means different days to different people."""

    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    input_formats = ("%Y-%m-%d",)
    default_error_messages = {"invalid": "Give a date such as 2027-01-18."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def validate(self, value: date | None) -> None:
        super().validate(value)
        with as_field_error():
            check_time(value)


def date_in_address(request: HttpRequest) -> date | None:
    try:
        day: date | None = DayField().clean(request.GET.get("date"))
    except ValidationError as error:
        raise Invalid(error.messages[0]) from None
    return day


class MomentField(forms.DateTimeField):
    """A date and time in the viewer's zone."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def to_python(self, value: str | date | None) -> datetime | None:
        try:
            when = super().to_python(value)
        except ValidationError as error:
            if error.code != "ambiguous_timezone":
                raise
            zone = timezone.get_current_timezone_name()
            raise ValidationError(
                f"The clocks change then in {zone}, so that time is skipped or comes twice. Pick one outside that hour."
            ) from None
        with as_field_error():
            check_time(when)
        return when


class UntilField(MomentField):
    """The last minute of a range. It gives the end of that minute, so that a filter for earlier times includes it."""

    def to_python(self, value: str | date | None) -> datetime | None:
        when = super().to_python(value)
        return when.astimezone(UTC).replace(second=0, microsecond=0) + timedelta(minutes=1) if when else None


def name_field(label: str = "Name") -> forms.CharField:
    return forms.CharField(label=label, max_length=MAX_NAME)


def description_field() -> TextField:
    return TextField(label="Description")


def timeout_field(label: str, help_text: str) -> DurationField:
    return DurationField(label=label, help_text=f"{help_text} Such as 90s, 10m or 2h.")


@cache
def _zones() -> list[str]:
    return ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone)]


class ZoneSelect(forms.Select):
    """Django's own template renders a further template for each of the 600 options."""

    template_name = "frame/zones.html"
    empty = ""  # the text for no zone, if that can be chosen

    def get_context(self, name: str, value: object, attrs: dict[str, object] | None) -> dict[str, object]:
        return {**super().get_context(name, value, attrs), "zone": value or "", "zones": _zones(), "empty": self.empty}


def zone_field(help_text: str = "", *, empty: str = "") -> forms.CharField:
    widget = ZoneSelect({"data-picker": True})
    widget.empty = empty
    return forms.CharField(label="Time Zone", required=False, help_text=help_text, widget=widget)


def time_of_day_field(label: str, help_text: str = "") -> forms.CharField:
    """The use case parses it."""
    return forms.CharField(label=label, required=False, help_text=help_text, widget=forms.TextInput({"type": "time"}))
