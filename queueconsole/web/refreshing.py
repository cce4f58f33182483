"""An open page fetches itself again for its live regions. static/js/live.js is the other half."""

from django.http import HttpRequest


def is_refresh(request: HttpRequest) -> bool:
    return "X-Refresh" in request.headers
