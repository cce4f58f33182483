"""Admin > Status."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from core.actor import Actor
from queueconsole.operations import status


def status_page(request: HttpRequest) -> HttpResponse:
    parts = status.parts(Actor.for_request(request))
    context = {"title": "Status", "parts": parts, "state": status.worst(parts)}
    return render(request, "operations/status.html", context)


urlpatterns = [path("admin/status/", status_page, name="status")]
