"""Error pages. Each says what to do next."""

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from core.durations import format_duration
from queueconsole.web.refreshing import is_refresh

TITLES = {400: "That Did Not Work", 403: "Not Allowed", 404: "Not Found", 409: "Not Now", 429: "Too Many Attempts"}


def from_script(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers or is_refresh(request)


def error_page(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if from_script(request):
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    signed_in = hasattr(request, "user") and request.user.is_authenticated
    context = {"title": TITLES[status], "message": message, "status": status}
    return render(request, "errors/framed.html" if signed_in else "errors/alone.html", context, status=status)


def sign_in_first(request: HttpRequest) -> HttpResponse:
    if from_script(request):
        return error_page(request, 401, "Your session has ended. Sign in again.")
    return redirect_to_login(request.get_full_path())


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "There is no such page.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "You may not open this page. An admin can grant the right.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Go back, reload the page and send it again. The console needs cookies."
    return error_page(
        request, 403, f"This form is out of date, or came from another site, so nothing changed. {advice}"
    )


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    wait = format_duration(settings.AXES_COOLOFF_TIME.total_seconds())
    message = f"Signing in failed too often. Wait {wait}, then try again."
    if request.resolver_match and request.resolver_match.app_name == "api":
        return JsonResponse({"detail": message, "errors": {}}, status=429)
    return error_page(request, 429, message)


def server_error(request: HttpRequest) -> HttpResponse:
    """Touches neither the session nor the database, since either may be what failed."""
    message = "The console failed on this request, and its log says why. Try again, or tell an admin."
    page = render_to_string("errors/alone.html", {"title": "Something Went Wrong", "message": message})
    return HttpResponse(page, status=500)
