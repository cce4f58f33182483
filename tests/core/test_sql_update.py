"""`sql.update_rows` writes the same, whichever kind of statement the number of rows calls for."""

import pytest
from django.utils import timezone

from core import sql
from core.models import User


@pytest.mark.parametrize("count", [1, 2, 40, sql.MAX_UPDATES_BY_CASE + 1])
def test_only_rows_that_meet_the_condition_are_changed(db, count):
    users = [User.objects.create(username=f"u{n}", is_active=n % 2 == 0) for n in range(count)]
    now = timezone.now()
    wanted = [(user.pk, f"it's {n}", now if n % 4 else None) for n, user in enumerate(users)]
    changes = [(pk, name, at and sql.time_param(at)) for pk, name, at in wanted]
    assert sql.update_rows(User, ["first_name", "last_login"], changes, "is_active") == len(wanted[::2])
    changed = User.objects.exclude(first_name="").order_by("pk")
    assert list(changed.values_list("pk", "first_name", "last_login")) == wanted[::2]
