"""Admin > Settings."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from core.actor import Actor
from core.console import save_settings
from core.models import ConsoleSettings
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import timeout_field, zone_field
from queueconsole.web.frame.tabs import last_change


class SettingsForm(EditForm[ConsoleSettings]):
    wait_timeout = timeout_field("Wait Timeout", "For runs whose job, folders and queue set none. Empty: no limit.")
    job_timeout = timeout_field("Job Timeout", "For runs whose job, folders and queue set none. Empty: no limit.")
    output_limit_mb = forms.IntegerField(
        label="Output Limit (MB)", help_text="Past it, the start and the end of a run's output are kept."
    )
    history_days = forms.IntegerField(label="Keep Runs (Days)", help_text="Older finished runs leave History for good.")
    output_days = forms.IntegerField(label="Keep Output (Days)", help_text="Older output is removed for good.")
    time_zone = zone_field("Runs are dated in it, unless their job has a zone from its business day or a schedule.")


def settings_page(request: HttpRequest) -> HttpResponse:
    actor = Actor.for_request(request)
    actor.require_superuser("see the console's settings")
    settings = ConsoleSettings.load()
    form = SettingsForm(request, settings)
    if form.save(lambda changes, version: save_settings(actor, changes, version)):
        messages.success(request, "Saved the settings.")
        return redirect("settings")
    context = {"title": "Settings", "object": settings, "form": form, "last_change": last_change(settings)}
    return render(request, "frame/form_page.html", context, status=form.status)


urlpatterns = [path("admin/settings/", settings_page, name="settings")]
