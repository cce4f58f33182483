"""What else a request's edits did, to be said beside "Saved"."""

from django.http import HttpRequest

from core.actor import Actor

MAX_SHOWN = 3


def side_effects(request: HttpRequest) -> list[str]:
    texts = [f"{path}: {text}" for path, text in Actor.for_request(request).take_warnings()]
    if len(texts) > MAX_SHOWN + 1:
        texts[MAX_SHOWN:] = [f"And {len(texts) - MAX_SHOWN:,} more like these. The audit trail lists them all."]
    return texts
