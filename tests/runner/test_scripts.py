import shutil
import sys
from pathlib import Path

import pytest

from tests.runner.test_commands import with_pwsh
from tests.support.waiting import wait_for

pytestmark = pytest.mark.once

with_flock = pytest.mark.skipif(not shutil.which("flock"), reason="flock is not installed")
LOCKS = [
    'exec 9< "$0"; flock -n 9',
    '[ "${FLOCKER}" != "$0" ] && exec env FLOCKER="$0" flock -en "$0" "$0" "$@" || :',  # from flock's manual
]


def until(path):
    return f"until [ -e {path} ]; do sleep 0.02; done"


@with_flock
@pytest.mark.parametrize("first_line", ["", "#!/bin/sh -e\n"])
@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_on_the_script_keeps_out_a_second_run_of_that_job_only(shared, tmp_path, first_line, lock):
    source = f'{first_line}{lock}\necho "$0"\n{until(tmp_path / "go")}\n(exit 5)\necho unreached'
    first, other = (shared.begin(source, env={"QC_JOB": job}) for job in ("/A", "/B"))
    wait_for(lambda: shared.output[first] and shared.output[other])
    refused, output = shared.run(source, env={"QC_JOB": "/A"})
    script = Path(shared.output[first].decode().strip())
    assert (refused.exit_code, output, script.exists()) == (1, "", True)
    (tmp_path / "go").touch()
    assert [shared.result(key).exit_code for key in (first, other)] == [5, 5]
    wait_for(lambda: not script.parent.exists(), "the script to be removed")


@pytest.mark.parametrize("harm", ['rm "$0"', 'echo "# more" >> "$0"'])
def test_a_run_that_harms_its_script_does_not_harm_the_next(shared, tmp_path, harm):
    source = f'wc -l < "$0"; {harm}; echo done; {until(tmp_path / "go")}\n'
    first = shared.begin(source)
    wait_for(lambda: b"done" in shared.output[first])
    second = shared.begin(source)
    wait_for(lambda: b"done" in shared.output[second])
    (tmp_path / "go").touch()
    assert [(shared.result(key).exit_code, shared.output[key]) for key in (first, second)] == [(0, b"1\ndone\n")] * 2


@pytest.mark.parametrize("comment", ["# with no file", "# with a file: $0"])
def test_a_shell_job_keeps_its_line_numbers(shared, comment):
    assert ": 3: " in shared.run(f"{comment}\n\nno-such-command")[1].replace("line ", "").replace("eval: ", "")


@pytest.mark.parametrize(
    "source", ['cat "${0}"', ". LIBRARY", "cd / &&\n\t. LIBRARY", "true;. LIBRARY", 'eval "$(cat LIBRARY)"']
)
def test_code_that_a_shell_job_loads_finds_the_script_too(shared, tmp_path, source):
    (library := tmp_path / "library.sh").write_text('cat "$0"')
    source = source.replace("LIBRARY", str(library))
    assert shared.run(source)[1].endswith(source)


def test_a_short_shell_job_runs_with_nowhere_to_put_its_script(mock, launch, tmp_path):
    launch(prelude=f"import tempfile; tempfile.tempdir = '{tmp_path}/absent'")
    result, output = mock.run("echo cleared # $0\nfalse\necho unreached")
    assert (result.exit_code, output) == (1, "cleared\n")


def test_a_python_job_runs_under_its_first_line_and_unbuffered(shared, tmp_path):
    (tmp_path / "python").symlink_to(sys.executable)
    source = f"#!{tmp_path}/python -O\nimport sys\nprint(sys.executable, __debug__)\nsys.exit('late')"
    assert shared.run(source, type="python")[1] == f"{tmp_path}/python False\nlate\n"
    assert '"/no/venv/python" was not found' in shared.run("#!/no/venv/python\n", type="python")[0].reason


def test_the_usual_first_line_of_a_python_job_needs_no_python_on_the_path(shared):
    assert shared.run("#!/usr/bin/env python3\nprint(1)", type="python", env={"PATH": "/nowhere"})[1] == "1\n"


@with_pwsh
def test_powershell_shows_the_objects_that_came_before_a_failure(shared):
    codes = {"throw 'broken'": 1, "exit 4": 4, "sh -c 'exit 7'": 7}
    keys = {shared.begin(f"[pscustomobject]@{{Rows = 1234}}\n{end}", type="powershell"): end for end in codes}
    raw = shared.begin(r"""sh -c 'printf "\377"'""", type="powershell")
    wait_for(lambda: {*keys, raw} <= shared.results.keys(), timeout=180)
    for key, end in keys.items():
        assert shared.results[key].exit_code == codes[end]
        assert shared.output[key].split()[2] == b"1234"  # under the table's heading, and ahead of the error
    assert shared.output[raw] == b"\xff"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the score")
def test_the_kernel_picks_a_job_before_its_agent_when_memory_runs_out(shared):
    own = int(Path("/proc/self/oom_score_adj").read_text())
    _, output = shared.run("cat /proc/self/oom_score_adj")
    assert int(output) == min(max(own, 0) + 500, 1000)
    assert int(Path(f"/proc/{shared.agent.process.pid}/oom_score_adj").read_text()) == own
