"""When the database is away or its disk is full, every page and call says so."""

import logging
from collections.abc import Callable

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from queueconsole.web.errors import from_script

log = logging.getLogger(__name__)

FULL = ("disk is full", "No space left")  # as SQLite and PostgreSQL put it


class OutageMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        log.error("%s %r: the database failed: %s", request.method, request.path, error)
        message = "The console cannot use its database at the moment; its log says why. Try again shortly."
        if any(sign in str(error) for sign in FULL):
            message = "The database's disk is full, so nothing was changed. Make room, then try again."
        if request.path.startswith("/api/"):
            response: HttpResponse = JsonResponse({"detail": message, "errors": {}}, status=503)
        elif from_script(request):
            response = HttpResponse(message, "text/plain; charset=utf-8", 503)
        else:
            response = HttpResponse(
                render_to_string("errors/alone.html", {"title": "Not Now", "message": message}), status=503
            )
        response._has_been_logged = True  # type: ignore[attr-defined]
        return response
