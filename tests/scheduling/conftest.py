import pytest

from tests.support.clock import Clock


@pytest.fixture
def clock(world, request):
    return Clock(world, request, "2027-01-04 00:30")  # a Monday
