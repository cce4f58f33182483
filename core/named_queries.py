"""The plain SQL of core. Each statement runs in every dispatch pass, write or API call."""

from datetime import datetime
from typing import NamedTuple

from django.db import connection

from core import sql
from core.models import User

_GRANTS = """SELECT codename FROM auth_permission WHERE id IN (
    SELECT permission_id FROM core_user_user_permissions WHERE user_id = %s UNION ALL
    SELECT permission_id FROM auth_group_permissions JOIN core_user_groups USING (group_id) WHERE user_id = %s
)"""
_TOKEN_HOLDER = """SELECT u.*, t.id AS token_id, t.used_at > %s AS used_recently
FROM core_apitoken t JOIN core_user u ON u.id = user_id
WHERE digest = %s AND is_active AND (expires_at IS NULL OR expires_at > %s)"""


class TokenHolder(NamedTuple):
    user: User
    token_id: int
    used_recently: bool


def read_revisions() -> tuple[int, int]:
    """`ConsoleState.revision` and `ConsoleState.definitions`."""
    [(revision, definitions)] = sql.rows("SELECT revision, definitions FROM core_pulse")
    return revision, definitions


def write_revision(revision: int) -> None:
    sql.execute("UPDATE core_pulse SET revision = %s", [revision])


def keep_undo_in_memory() -> None:
    """For the connection that runs passes. SQLite would spill what undoes a statement or a savepoint to a new file.

    Other connections keep the default, since this also holds for sorts, and theirs can be large.
    """
    if connection.vendor == "sqlite":
        sql.execute("PRAGMA temp_store = MEMORY")


def privileges_of(user_id: int) -> frozenset[str]:
    """The user's own and those of their groups."""
    return frozenset(codename for (codename,) in sql.rows(_GRANTS, [user_id, user_id]))


def token_holder(digest: str, now: datetime, recent_from: datetime) -> TokenHolder | None:
    """None unless the token is valid and its user is active."""
    users = list(User.objects.raw(_TOKEN_HOLDER, [sql.time_param(recent_from), digest, sql.time_param(now)]))
    if not users:
        return None
    columns = vars(users[0])
    return TokenHolder(users[0], columns["token_id"], bool(columns["used_recently"]))
