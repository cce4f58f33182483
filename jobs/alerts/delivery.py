"""Handing one message to a mail server, chat service or webhook, through apprise."""

import logging
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.conf import settings

from core.errors import Conflict, Invalid

TIMEOUT = 45  # seconds, for the whole of one message
MAX_URL = 4000

# apprise hands plain text to Slack and Discord as it is, and they act on <!channel>, @everyone and [words](link)
# even there. Look-alike brackets and zero-width spaces break those up.
# Mail and webhooks get the exact text.
DEFUSED = str.maketrans({"<": "‹", ">": "›", "@": "@\u200b", "]": "]\u200b"})
VERBATIM = ("E-Mail", "JSON", "XML", "Form")


class Message(NamedTuple):
    subject: str
    body: str
    page: str  # its address within the console


def _tells_a_cause(record: logging.LogRecord) -> bool:
    """The debug log is full of secrets, but only one line there tells a wrong mail password from a closed port."""
    from_mail = Path(record.pathname).parent.name == "email"
    return record.levelno >= logging.WARNING or (from_mail and str(record.msg).startswith("Socket Exception"))


def _service(url: str) -> Any:
    import apprise  # large, and many consoles never send an alert

    its_log = logging.getLogger("apprise")
    its_log.propagate = False  # it may quote the URL, so only `deliver` reads it
    its_log.addFilter(_tells_a_cause)
    its_log.setLevel(logging.DEBUG)
    asset = apprise.AppriseAsset(app_id="Queue Console", app_desc="Queue Console", app_url=settings.PUBLIC_URL)
    service = apprise.Apprise.instantiate(url, asset) if len(url) <= MAX_URL and url.isprintable() else None
    if service is None:
        examples = "mailtos://user:password@example.com?to=ops@example.com, or jsons://example.com/hook for a webhook"
        raise Invalid(f"This is not the URL of a service that takes alerts. Give one such as {examples}.", "url")
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # A service would refuse a message that is too long for ever, and every later alert would wait behind it.
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    return service


def check_url(url: str) -> None:
    _service(url)


def deliver(url: str, message: Message) -> None:
    """Raises a Refusal that gives the cause, and nothing secret from the URL."""
    import apprise

    service = _service(url)
    subject, body = " ".join(f"Queue Console: {message.subject}".split()), message.body
    if service.service_name not in VERBATIM:
        subject, body = subject.translate(DEFUSED), body.translate(DEFUSED)
    causes: list[str] = []
    sent = apprise.Apprise(service).notify(
        f"{body}\n{settings.PUBLIC_URL.rstrip('/')}{message.page}",
        subject,
        apprise.NotifyType.WARNING,
        apprise.NotifyFormat.TEXT,
        timeout=TIMEOUT,
        log_callback=lambda entry, _: causes.append(entry.message),
        log_level=logging.DEBUG,
    )
    if not sent:
        cause = _without_secrets(" ".join(dict.fromkeys(causes)), url)[:500] or "The service did not answer."
        raise Conflict(f"The message was not delivered. {cause}")


def _without_secrets(text: str, url: str) -> str:
    """Any part of the URL after its scheme may be a secret: some services keep a token where the host would be."""
    rest = url.partition("://")[2]
    parts = {form for part in re.split(r"[/:@?&=#,]", rest) for form in (part, unquote(part)) if len(form) > 3}
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "…", text, flags=re.IGNORECASE)
    return text
