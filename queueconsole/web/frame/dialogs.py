"""Dialogs, and the answer to a finished action. static/js/dialogs.js is the other half."""

from collections.abc import Callable, Sequence
from typing import ParamSpec

from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from core.errors import Conflict, Invalid, Refusal
from core.lock import dispatch_lock
from queueconsole.web.frame.forms import M, PageForm
from queueconsole.web.frame.merging import fingerprint
from queueconsole.web.frame.side_effects import side_effects

P = ParamSpec("P")
MAX_NAMED = 8
MAX_REFUSALS = 3


def done(request: HttpRequest, text: str, *, problems: Sequence[str] = (), go: str = "") -> HttpResponse:
    """Close the dialog and say what happened. The page then refreshes, or goes to `go`."""
    notes = [("success", text)] if text else []
    notes += [("warning", warning) for warning in side_effects(request)]
    notes += [("error", problem) for problem in problems]
    if go:
        for level, note in notes:
            getattr(messages, level)(request, note)
        return JsonResponse({"go": go})
    return JsonResponse({"notes": [{"level": level, "text": note} for level, note in notes]})


def ask_to_save_first(request: HttpRequest, action: str) -> HttpResponse | None:
    """For an action that uses what is saved: the question to answer with, if the page has unsaved edits."""
    if "X-Unsaved-Edits" not in request.headers:
        return None
    return render(request, "frame/unsaved.html", {"title": "Save Your Changes First?", "action": action})


def dialog(
    request: HttpRequest,
    title: str,
    button: str,
    act: Callable[[], HttpResponse],
    *,
    form: PageForm | None = None,
    about: Sequence[object] = (),
    template: str = "frame/dialog.html",
    replaces: Callable[[], str] | None = None,
    uses_saved: bool = False,
    **context: object,
) -> HttpResponse:
    """Ask on GET, and on POST answer with `act()`, once the form is valid. A refusal shows in the dialog.

    `about` is what it acts on, and is listed if the title cannot name it. The template also takes `text` and `danger`.
    `replaces` describes the stored value that `act` overwrites. If that changes while the dialog is open, it refuses.
    With `uses_saved`, it first asks whether to save any unsaved edits on the page under the dialog.
    """
    if uses_saved and request.method == "GET" and (question := ask_to_save_first(request, button)):
        return question
    form = PageForm(request) if form is None else form
    form.auto_id = "dialog_%s"  # the page under it may have a field of the same name
    if replaces:
        context["opened"] = request.POST.get("opened") or fingerprint(replaces())
    if form.is_valid():
        try:
            if not replaces:
                return act()
            with dispatch_lock():
                present = replaces()
                if fingerprint(present) == context["opened"]:
                    return act()
            context["opened"] = fingerprint(present)
            raise Conflict(f"Not done, as this changed while the dialog was open. {present} Send it again to go on.")
        except Refusal as refusal:
            form.refuse(refusal)
    names = {"names": about[:MAX_NAMED] if len(about) > 1 else (), "more": max(0, len(about) - MAX_NAMED)}
    context = {"title": title, "button": button, "form": form, **names, **context}
    return render(request, template, context, status=form.status)


def would_succeed(check: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> bool:
    """Whether to offer an action, by the check that its use case makes."""
    try:
        check(*args, **kwargs)
    except Refusal:
        return False
    return True


def counted(objects: Sequence[Model]) -> str:
    """A name for one object, and "3 queues" for several."""
    return str(objects[0]) if len(objects) == 1 else f"{len(objects):,} {objects[0]._meta.verbose_name_plural}"


def for_each(
    request: HttpRequest, objects: Sequence[M], act: Callable[[M], object], did: str, *, go: str = "", note: str = ""
) -> HttpResponse:
    """Act on each object by itself, and report both what was done (`did` is "Stopped") and what was refused."""
    succeeded, refusals = [], []
    for obj in objects:
        try:
            act(obj)
            succeeded.append(obj)
        except Refusal as refusal:
            refusals.append(refusal)
    return report(request, succeeded, refusals, did, go=go, note=note)


def report(
    request: HttpRequest,
    succeeded: Sequence[Model],
    refusals: Sequence[Refusal],
    did: str,
    *,
    go: str = "",
    note: str = "",
) -> HttpResponse:
    problems = list(dict.fromkeys(refusal.message for refusal in refusals))
    if len(problems) > MAX_REFUSALS:
        problems[MAX_REFUSALS:] = [f"In all, {len(refusals):,} were refused."]
    if not succeeded:
        raise type(refusals[0])(" ".join(problems), refusals[0].field) if refusals else Invalid("Select a row first.")
    return done(request, f"{did} {counted(succeeded)}. {note}".rstrip(), problems=problems, go=go)


def shown_once(
    request: HttpRequest, title: str, text: str, secret: str, template: str = "frame/shown_once.html", **context: object
) -> HttpResponse:
    """A new token or password, to copy."""
    return render(request, template, {"title": title, "text": text, "secret": secret, **context})
