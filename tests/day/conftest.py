import pytest

from jobs.day import recording
from jobs.dispatch import ticking
from tests.api.conftest import api  # noqa: F401
from tests.batches.conftest import shop  # noqa: F401
from tests.cli.conftest import admin, cli  # noqa: F401
from tests.monitor.conftest import new_forecasts  # noqa: F401


@pytest.fixture(autouse=True)
def recorded_plans(monkeypatch):
    """Each tick does what a console's has a worker do. The clock stands still between edits, so there is no rest."""
    monkeypatch.setattr(ticking, "STEPS", [*ticking.STEPS, recording.record_plans])
    monkeypatch.setattr(recording, "CPU_SHARE", 1e12)
