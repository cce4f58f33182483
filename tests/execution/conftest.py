import contextlib

import pytest

from tests.support.relay import Relay


@pytest.fixture
def relay(console):
    with contextlib.closing(Relay(console.port)) as relay:
        yield relay


@pytest.fixture(autouse=True)
def _end_the_tests_agents(console):
    before = len(console.agents)
    yield
    for agent in console.agents[before:]:
        agent.kill()
