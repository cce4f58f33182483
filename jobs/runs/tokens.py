"""The token that a job gets. It is derived, not stored, and is good only while the run is Processing."""

import hmac
from functools import cache

from django.conf import settings

from core.actor import Actor
from jobs.models import Run, Status

PREFIX = "qcr_"


@cache
def _signer(secret_key: str) -> hmac.HMAC:
    """Setting one up costs several times as much as copying it."""
    return hmac.new(secret_key.encode(), b"jobs.runs.tokens:", "sha256")


def token_for(key: str) -> str:
    signer = _signer(settings.SECRET_KEY).copy()
    signer.update(key.encode(errors="replace"))
    return f"{PREFIX}{key}.{signer.hexdigest()[:40]}"


def actor_for_token(token: str, address: str) -> Actor | None:
    key = token.removeprefix(PREFIX).partition(".")[0]
    if not hmac.compare_digest(token.encode(errors="replace"), token_for(key).encode(errors="replace")):
        return None
    run_id, _, nonce = key.partition("-")
    runs = Run.objects.filter(pk=int(run_id), nonce=nonce, status=Status.PROCESSING)
    if not (run := runs.select_related("spec__credential__user").first()):
        return None
    user = run.spec.credential.user if run.spec.credential else None
    return Actor(user if user and user.is_active else None, address, run_id=run.pk)
