"""What the agent's scripts do for Windows PowerShell 5.1, tried on a pwsh that claims to be that edition."""

import json
import shutil
import sys

import pytest

from tests.runner.test_commands import with_pwsh

pytestmark = [with_pwsh, pytest.mark.slow, pytest.mark.once]

AS_5_1 = "$PSVersionTable.PSEdition = 'Desktop'\n"
FAIL = "sh -c 'exit 3'"


@pytest.fixture
def as_5_1(tmp_path):
    """A job's settings under which the agent's own script sees that edition too."""
    pwsh = tmp_path / "pwsh"
    command = AS_5_1.replace("$", "\\$") + "& '$7' '$8'; exit \\$LASTEXITCODE"
    pwsh.write_text(f'#!/bin/sh\nexec {shutil.which("pwsh")} -NoProfile -NonInteractive -Command "{command}"')
    pwsh.chmod(0o700)
    return {"type": "powershell", "env": {"PATH": f"{tmp_path}:$PATH"}}


def test_a_program_that_fails_stops_the_script(shared, as_5_1):
    result, output = shared.run(f"'first'\n{FAIL}\n'later'; sh -c true", success_codes=[0, 3], **as_5_1)
    assert (result.outcome, result.exit_code) == ("failed", 3) and "before its end" in result.reason
    # pwsh's own way of stopping has other words.
    assert output.startswith("first\nA program ended with exit code 3.\n") and "job.ps1:2" in output
    assert "later" not in output
    assert shared.run(f"'first'\n{FAIL}", success_codes=[0, 3], **as_5_1)[0].outcome == "completed"


@pytest.mark.parametrize(
    ("source", "code", "printed"),
    [
        (f"try {{ {FAIL} }} catch {{ $LASTEXITCODE }}", 0, "3\n"),
        (f"& {{ $PSNativeCommandUseErrorActionPreference = $false; {FAIL} }}; $LASTEXITCODE", 0, "3\n"),
        ("sh -c true; exit 4", 4, ""),
    ],
)
def test_a_script_handles_a_code_as_it_would_in_pwsh(shared, as_5_1, source, code, printed):
    result, output = shared.run(source, **as_5_1)
    assert (result.exit_code, output) == (code, printed)


def test_a_value_reaches_the_command_as_it_is(shared, tmp_path):
    show = tmp_path / "show"
    show.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[-1]))")
    show.chmod(0o700)
    values = ["", 'say "hi"', "C:\\a b\\", '\\"', "two\nlines\\\n", "✓ $x %PATH%"]
    lines = [f"$env:QUEUECONSOLE_PYTHON = '{show}'", *(f"Set-QCVariable name '{value}'" for value in values)]
    _, output = shared.run(AS_5_1 + "\n".join(lines), type="powershell")
    assert [json.loads(line) for line in output.splitlines()] == values
