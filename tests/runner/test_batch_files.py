"""A submitted value never becomes a command of a batch file, and a check goes only where a command may stand."""

from itertools import pairwise

import pytest

from runner.batch_files import check_values, stopping_at_failures
from runner.errors import CannotStart

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("echo %QC_VAR_A%", "x & del y"),
        ("echo %qc_var_a:~0,9%", "x > y"),
        ('echo "a" %QC_VAR_A%', "x | y"),
        ('echo "%QC_VAR_A%"', 'x" & del "y'),
        ('echo "%QC_VAR_A%"', "x\ndel y"),
        ("load %QC_FILE%", r"D:\in\R&D.csv"),
    ],
)
def test_a_value_that_cmd_would_parse_is_refused(line, value):
    with pytest.raises(CannotStart, match="on line 2"):
        check_values(f"echo first\n{line}", {"QC_VAR_A": value, "QC_FILE": value})


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("echo %QC_VAR_A%", r"C:\Program Files (x86)\a, b"),
        ('load "%QC_FILE%"', r"D:\in\R&D.csv"),
        ("echo !QC_VAR_A! %QC_VAR_AB%", 'x" & del y'),
    ],
)
def test_a_value_that_stays_text_is_allowed(line, value):
    assert check_values(line, {"QC_VAR_A": value, "QC_FILE": value}) is None


@pytest.mark.parametrize(
    ("source", "checked"),
    [
        ("a || exit /b 1\nb && c\nd", ["a || exit /b 1", "b && c"]),
        ("(\n  a\n  b\n) | sort\nc", [") | sort"]),
        ("a | (\n  b\n)\nc", [")"]),
        ("(\n  a\n) > out\nb", ["a", ") > out"]),
        ("for %%f in (a\n  b) do (\n  c\n)\nd", ["c", ")"]),
        ('"%~dp0a"\nb', ['"%~dp0a"']),
        ('more +2 "%~f0"\nexit /b\ndata', []),
        ("a || goto mend\nb", []),
    ],
)
def test_which_lines_are_checked(source, checked):
    lines = stopping_at_failures(source, with_end_mark=False).split("\n")
    assert [line.strip() for line, after in pairwise(lines) if after.startswith("@if errorlevel")] == checked
