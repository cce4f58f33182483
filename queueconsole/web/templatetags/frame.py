"""Icons, times, links and form fields, drawn the same way on every screen."""

from datetime import UTC, datetime
from functools import cache

from django import forms, template
from django.db.models import Model
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import mark_safe

from core.durations import format_duration
from core.models import Right

register = template.Library()

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
LONG_FOLDERS = 40  # characters


@register.simple_tag
@cache
def icon(name: str) -> str:
    sprite = static("vendor/tabler-icons/sprite.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name)


@register.simple_tag
def state(tone: str, icon_name: str, word: str) -> str:
    """`tone` is ok, busy, warn, bad or idle."""
    return format_html('<span class="state pill {}">{}{}</span>', tone, icon(icon_name), word)


@register.simple_tag
def gauge(used: int, limit: int | None) -> str:
    """Use against a limit, as figures and as a bar."""
    if limit is None:
        return number(used)
    share = min(100, 100 * used // limit) if limit else 0
    bar = '{} / {}<span class="gauge {}"><span style="width: {}%"></span></span>'
    return format_html(bar, number(used), number(limit), "warn" if used >= limit else "busy", share)


@register.filter
def number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


@register.filter
def moment(when: datetime | None, zone: str = "") -> str:
    """A time in the viewer's zone, or with "utc" in UTC."""
    if not when:
        return ""
    try:
        local = when.astimezone(UTC if zone == "utc" else timezone.get_current_timezone())
        text = local.strftime(TIME_FORMAT)
    except OverflowError:  # a stored token may expire in the last hours of 9999
        local, text = when, when.strftime(f"{TIME_FORMAT} %Z")
    return format_html('<time datetime="{}">{}</time>', local.isoformat("T", "seconds"), text)


@register.filter
def duration(seconds: float | None) -> str:
    """To two units, such as `1h 30m`."""
    return "" if seconds is None else " ".join(format_duration(max(seconds, 0)).split()[:2])


@register.filter
def fine_duration(seconds: float | None) -> str:
    """With fractions, while they matter."""
    if seconds is None:
        return ""
    return f"{round(seconds, 2 if seconds < 1 else 1):g}s" if seconds < 10 else duration(round(seconds))


@register.filter
def age(when: datetime | None) -> str:
    return duration((timezone.now() - when).total_seconds()) if when else ""


@register.filter
def until(when: datetime) -> str:
    return duration((when - timezone.now()).total_seconds())


@register.filter
def page_url(obj: Model) -> str:
    return reverse(str(obj._meta.model_name), args=[obj.pk])


@register.filter
def wrapping_path(path: object) -> str:
    """A path wraps after a slash, rather than in a word. Long folders are marked, so that the name can stand out."""
    folders, slash, name = str(path).rpartition("/")
    if not folders.startswith("/"):
        return escape(path)
    wrapping = "/" + escape(folders[1:] + slash).replace("/", "/<wbr>")
    if len(folders) > LONG_FOLDERS:
        wrapping = f'<span class="folders">{wrapping}</span>'
    return mark_safe(wrapping + escape(name))


@register.filter
def link(obj: Model) -> str:
    """The object's name, leading to its page. The caller knows that the viewer may see it."""
    return format_html('<a href="{}">{}</a>', page_url(obj), wrapping_path(obj))


def _css(widget: forms.Widget) -> str:
    if isinstance(widget, forms.CheckboxInput | forms.RadioSelect | forms.CheckboxSelectMultiple):
        return "form-check-input"
    return "form-select" if isinstance(widget, forms.Select) else "form-control"


@register.simple_tag
def field(bound: forms.BoundField | str) -> str:
    """One field with its label, errors and hint. A field that the form lacks draws nothing."""
    if isinstance(bound, str):
        return ""
    widget = bound.field.widget
    own = widget.attrs.get("class", "")
    if _css(widget) not in own:
        widget.attrs["class"] = f"{_css(widget)} {own}".strip()
    return render_to_string("frame/field.html", {"field": bound})


@register.simple_tag
def fields(form: forms.Form | None, *names: str) -> str:
    """The named fields, or all."""
    if not form:
        return ""
    chosen = [name for name in names or form.fields if name in form.fields]
    return format_html_join("", "{}", ((field(form[name]),) for name in chosen))


@register.simple_tag
def form_errors(form: forms.Form | None) -> str:
    note = '<div class="note note-error" role="alert">{}<div>{}</div></div>'
    errors = form.non_field_errors() if form else []
    return format_html_join("", note, ((icon("alert-triangle"), error) for error in errors))


@register.simple_tag
def name_cell(row: Model) -> str:
    """A list's first cell, which opens the row."""
    return format_html('<th scope="row" class="name"><a data-open href="{}">{}</a></th>', page_url(row), row)


@register.simple_tag
def description_cell(row: Model) -> str:
    text = getattr(row, "description", "")[:300] if Right.INQUIRE in getattr(row, "rights", Right) else ""
    return format_html('<td class="clip optional" title="{0}">{0}</td>', text)


@register.simple_tag
def tick(value: object, word: str = "Yes") -> str:
    return format_html('{}<span class="visually-hidden">{}</span>', icon("check"), word) if value else ""
