import pytest

from tests.api.calling import Caller


@pytest.fixture
def api(world):
    return Caller(world.admin)
