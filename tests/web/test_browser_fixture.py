import pytest
from django.db import connections

BEFORE_ANY_BROWSER = connections["default"]


@pytest.mark.once
def test_a_browser_leaves_the_tests_their_one_database_connection(chromium):
    """PostgreSQL refuses to drop the test database while a forgotten one is open."""
    assert connections["default"] is BEFORE_ANY_BROWSER
