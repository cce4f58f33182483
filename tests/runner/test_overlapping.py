from fnmatch import fnmatch
from itertools import product

import pytest

from runner.overlapping import patterns_meet


@pytest.mark.parametrize(
    ("one", "other", "meet"),
    [
        ("out*", "*.csv", True),
        ("*.csv", "*.pdf", False),
        ("run-101-*.csv", "run-102-*.csv", False),
        ("*/a.csv", "out/*", True),
        ("*", "out/a.csv", False),
        ("[a-c].csv", "d*", False),
        ("[]x]", "]", True),
        ("a[*]", "ab", False),
    ],
)
def test_examples(one, other, meet):
    assert patterns_meet(one, other) == patterns_meet(other, one) == meet


def test_short_patterns_meet_exactly_when_some_name_matches_both():
    def words(symbols, longest):
        return ["".join(word) for size in range(1, longest + 1) for word in product(symbols, repeat=size)]

    matched = {one: {name for name in words("ab", 6) if fnmatch(name, one)} for one in words(["a", "b", "*", "?"], 3)}
    wrong = [(a, b) for a, b in product(matched, matched) if patterns_meet(a, b) != bool(matched[a] & matched[b])]
    assert wrong == []
