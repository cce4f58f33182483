import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.durations import MAX_SECONDS, format_duration, parse_duration
from core.errors import Invalid


@pytest.mark.parametrize(
    ("text", "seconds"), [(90, 90), ("010", 10), ("90s", 90), (" 10 M ", 600), ("1.5h", 5400), ("1 day 2h", 93600)]
)
def test_durations_read_as_people_type_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-1", "1h30", "10ms", "17:00", "0.5", "1e3", True, "9" * 500, "1 month"])
def test_anything_else_is_refused(text):
    with pytest.raises(Invalid):
        parse_duration(text)


@given(st.integers(0, MAX_SECONDS))
def test_a_shown_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds
