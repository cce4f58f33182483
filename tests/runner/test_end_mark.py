"""A success code from a command that cut its script short does not complete the run."""

import os
import shutil
import subprocess

import pytest

from runner.end_mark import VARIABLE, may_stop_at_failures, with_end_mark

pytestmark = pytest.mark.once
WARN = "sh -c 'cat; exit 4'"
ENDED = [
    "WARN",
    "echo a; WARN # a; comment\n\n# more\n",
    "echo a\nWARN <<'END'\nit's; here\nexit\nEND",
    "echo a\nWARN <<-A\n\tx\n\tA\n",
    'echo "$(echo "a;b" | tr ";" \')\')" ${X:-a;b} `echo c; echo d` $((1 << 2))\nWARN \\\n  more 2>&1',
    "cd / &&\n  echo a |\n WARN",
    "if true; then echo a; WARN; else echo b; fi",
    "if false; then echo a; elif true; then WARN; fi",
    "case exit in (a) echo a;; done|exit) echo b; WARN;; *) echo c; esac",
    "(cd /; WARN)",
    "true && { echo a; WARN; }",
    "if true; then exit 4; fi\necho later",
    "WARN || exit\necho later",
    "f() { WARN || exit $?; }\nf\necho later",
    "set +e\nfor a in 1 2; do WARN; done",
    "set +e\nWARN\nexit $?",
    "trap 'echo bye' EXIT\n! true\necho $?; WARN",
    "exec WARN",
    "[ -d / ] && WARN",
    ". ./library\nWARN",
    ". ./library\nA=1 2>/dev/null WARN",
    "set +e\n. ./library\ndie\necho later",
    "echo a | { exit 4; }",
]
CUT_SHORT = [
    "WARN\necho later",
    "WARN; echo later",
    "(exit 4)\necho later",
    "x=$(exit 4)\necho later",
    "WARN <<END\nexit\nEND\necho later",
    "for a in 1 2; do WARN; done",
    "main() {\n WARN\n echo later\n}\nmain",
    "if true; then WARN; fi\necho later",
    "if true; then WARN; echo later; fi",
    "true && { WARN; echo later; }",
    "WARN\necho 'no end",
    ". ./steps",
    "set +e\n. ./steps\necho later",
    ". ./library\nmain",
    ". ./library\ncd / && A=1 >/dev/null main",
    ". ./library\nstep=main\n$step",
    ". ./library\n{ echo a; } && main",
    'eval "WARN; echo later"',
    "f() { exit 4; }\nx=$(f)\necho later",
]
BASH_ENDED = [
    "[[ -d / ]] && WARN",
    "function f { echo a; }\nfunction g() {\n echo b\n}\nf; g; WARN",
    "a=(\n exit\n b\n)\necho ${a[@]} $'it\\'s'\nWARN",
    "[[ exit =~ quit|exit ]] && echo a\nWARN",
    "for ((i = 0; i < 1 << 1; i++)); do echo $i; done\n(( i > 0 ))\nWARN < <(echo a; echo b)",
    "set -uo pipefail\necho a |& WARN | cat",
    "WARN | cat\nexit ${PIPESTATUS[0]}",
    "trap 'echo trapped' ERR\nWARN && echo a",
]
ZSH_CUT_SHORT = ["touch a\necho a(N)\nWARN\necho later", 'foreach a (0 4)\nsh -c "exit $a"\nend', "repeat 2 WARN"]
BASH_CUT_SHORT = [
    "function main {\n WARN\n echo later\n}\nmain",
    "set -o pipefail\nWARN | cat\necho later",
    "case a in a) WARN ;& b) echo later;; esac",
    "WARN | cat\nsh -c 'exit $0' ${PIPESTATUS[0]}",
    "WARN\nif true; then (( 1 )); else a=(\n b\n); fi",
]


@pytest.mark.parametrize(
    ("shell", "source"),
    [("sh", source) for source in ENDED + CUT_SHORT]
    + [("bash", source) for source in ENDED + CUT_SHORT + BASH_ENDED + BASH_CUT_SHORT if "no end" not in source]
    + [("zsh", source) for source in ENDED + CUT_SHORT + BASH_ENDED[:2] + ZSH_CUT_SHORT if "no end" not in source],
)
def test_the_mark_is_made_only_at_the_end_and_changes_nothing_else(shell, source, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "library").write_text(f"main() {{ {WARN}; echo later; }}\ndie() {{ exit 4; }}\n")
    (tmp_path / "steps").write_text(f"set -e\n{WARN}\necho later\n")

    def run(script):
        env = {**os.environ, VARIABLE: str(tmp_path / "mark")}
        done = subprocess.run(
            [shell, "-ec", script], cwd=tmp_path, env=env, input=b"", capture_output=True, check=False
        )
        return done.returncode, done.stdout, done.stderr

    script = source.replace("WARN", WARN)
    plain = run(script)
    assert plain[0] == 4 and run(with_end_mark(script)) == plain
    assert (tmp_path / "mark").exists() == (source in ENDED + BASH_ENDED)


@pytest.mark.parametrize("kind", ["shell", pytest.param("powershell", marks=pytest.mark.slow)])
def test_a_listed_code_from_a_middle_line_fails_the_run(shared, kind):
    if kind == "powershell" and not shutil.which("pwsh"):
        pytest.skip("needs pwsh")
    result, _ = shared.run(f"{WARN}; echo later", type=kind, success_codes=[0, 4])
    assert (result.outcome, result.exit_code) == ("failed", 4) and "before its end" in result.reason
    for source in (f"echo first; {WARN}", "exit 4\necho later", "echo fine"):
        assert shared.run(source, type=kind, success_codes=[0, 4])[0].outcome == "completed"


@pytest.mark.parametrize(
    "start", ["#!/bin/sh -e", "#!/usr/bin/env bash\nset -euo pipefail", "#!/bin/bash\nset -o errexit"]
)
def test_so_does_one_that_stops_a_script_with_its_own_set_e(shared, start):
    result, output = shared.run(f"{start}\n{WARN}\necho later", success_codes=[0, 4])
    assert (result.outcome, output) == ("failed", "") and "before its end" in result.reason
    assert shared.run(f"{start}\necho first\n{WARN}", success_codes=[0, 4])[0].outcome == "completed"


@pytest.mark.parametrize("start", ["#!/bin/zsh -e", "#!/usr/bin/env zsh\nsetopt ERR_EXIT", "#!/bin/sh\n. ./strict"])
def test_and_one_in_zsh_or_after_a_sourced_set_e(shared, start, tmp_path):
    if "zsh" in start and not shutil.which("zsh"):
        pytest.skip("needs zsh")
    (tmp_path / "strict").write_text("set -e")
    given = {"success_codes": [0, 4], "working_directory": str(tmp_path)}
    assert "before its end" in shared.run(f"{start}\n{WARN}\necho later", **given)[0].reason
    assert shared.run(f"{start}\necho first\n{WARN}", **given)[0].outcome == "completed"


@pytest.mark.parametrize("script", ["#!/bin/bash\nset -u\necho -e a", "#!/bin/tclsh\nset a -e", "#!/usr/bin/perl -e"])
def test_other_scripts_are_left_as_they_are(script):
    assert not may_stop_at_failures(script)
