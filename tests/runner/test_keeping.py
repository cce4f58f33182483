"""A real agent keeps a run's files."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from runner.file_reading import Begin, LeftOut, Wanted, _Reader
from runner.keeping import INTERRUPTED
from runner.kept import MAX_KEPT_BYTES, MAX_KEPT_FILES
from runner.protocol import MAX_CHUNK, WAITING_FOR_TURN, Stop
from runner.taking_turns import TURN_HAS_COME
from runner.uploads import LOST
from tests.support.waiting import wait_for

pytestmark = pytest.mark.once
LARGE = f"head -c {3 * MAX_CHUNK + 5} /dev/urandom > large"
# The agent's worker then never answers, as on a share that hangs.
HANG = """
import asyncio, runner.as_account, runner.keeping
start = runner.as_account.Worker.start
async def hang(work, account):
    if work is not runner.keeping.read_files:
        return await start(work, account)
    pathlib.Path({marker!r}).touch()
    await asyncio.Event().wait()
runner.as_account.Worker.start = hang
runner.keeping.PATIENCE_SECONDS = {patience}
"""


def files_of(console, result):
    data, files = console.files[result.key], {}
    for file in result.kept.files:
        files[file.name], data = bytes(data[: file.size]), data[file.size :]
    return files


def read(folder, *patterns):
    steps = list(_Reader(Wanted(list(patterns), str(folder), since=0)).steps())
    return [s.name for s in steps if isinstance(s, Begin)], [s.note for s in steps if isinstance(s, LeftOut)]


def test_a_failed_run_keeps_what_it_wrote_masked_and_says_what_is_left_out(shared, tmp_path):
    (tmp_path / "yesterday.csv").write_text("old")
    source = f"""{LARGE}; echo "a,$KEY" > new.csv; : > empty.csv; echo x > "$KEY.csv"
        mkfifo pipe.csv; ln -s /dev/zero zero.csv; mkdir folder.csv; exit 3"""
    shared.run("sleep 0.05")  # past the slack for the file system's clock
    patterns = ["*.csv", "large", "./new.csv", "*.pdf"]
    given = {"working_directory": str(tmp_path), "env": {"KEY": "hunter2"}, "secrets": ["hunter2"]}
    result, _ = shared.run(source, keep_files=patterns, **given)
    assert (result.outcome, result.exit_code) == ("failed", 3)
    large = (tmp_path / "large").read_bytes()
    assert files_of(shared, result) == {"empty.csv": b"", "***.csv": b"x\n", "new.csv": b"a,***\n", "large": large}
    assert [file.name for file in result.kept.files if file.masked] == ["new.csv"]
    assert result.kept.notes == [
        *(f"{name}.csv was left out: it is not an ordinary file." for name in ("folder", "pipe", "zero")),
        "Left out, since this run did not write there: 1 match of *.csv.",
        "No file that the job's account can see matches *.pdf.",
    ]
    wait_for(lambda: not list(shared.agent.data.rglob(f"{result.key}*")))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch accounts")
def test_a_link_gives_no_more_than_the_job_s_account_may_read(shared, request):
    folder = Path(tempfile.mkdtemp())
    request.addfinalizer(lambda: shutil.rmtree(folder))
    folder.chmod(0o777)
    (folder / "private").touch(mode=0o600)
    source = "ln -s private link.txt; echo mine > own.txt"
    result, _ = shared.run(source, account="nobody", working_directory=str(folder), keep_files=["*.txt"])
    assert files_of(shared, result) == {"own.txt": b"mine\n"}
    assert result.kept.notes == ["link.txt was left out: the job's account cannot read it (Permission denied)."]


def test_runs_that_keep_the_same_file_take_turns_and_each_keeps_its_own(shared, tmp_path):
    def begin(source, pattern):
        return shared.begin(source, working_directory=str(tmp_path), keep_files=[pattern])

    first = begin("echo first > a.csv; until [ -e go ]; do sleep 0.01; done", "a.csv")
    second, stopped = begin("echo second > a.csv", "./*.csv"), begin("touch ran", "a.csv")
    third = begin("echo third > a.csv", "a.csv")
    shared.send(Stop(stopped))
    assert (shared.result(stopped).outcome, shared.result(stopped).kept) == ("stopped", None)
    begin("touch go", "other.pdf")  # it waits for none of them
    for key, text in ((first, b"first\n"), (second, b"second\n"), (third, b"third\n")):
        assert files_of(shared, shared.result(key)) == {"a.csv": text}
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_the_job_timeout_counts_from_when_the_turn_comes(shared, tmp_path):
    def begin(source, **more):
        return shared.begin(source, working_directory=str(tmp_path), keep_files=["a.csv"], **more)

    begin("until [ -e go ]; do sleep 0.01; done")
    waiting = begin("sleep 600", timeout=0.1)
    assert shared.run("sleep 600", timeout=0.5)[0].outcome == "timeout"
    assert (waiting in shared.results, shared.output[waiting]) == (False, WAITING_FOR_TURN)
    (tmp_path / "go").touch()
    assert shared.result(waiting).outcome == "timeout"
    assert shared.output[waiting].startswith(WAITING_FOR_TURN + TURN_HAS_COME)


def test_the_limits_leave_files_out_with_a_note(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_KEPT_BYTES + 1)
    for number in range(MAX_KEPT_FILES + 2):
        (tmp_path / f"small{number}").touch()
    names, notes = read(tmp_path, "*")
    assert len(names) == MAX_KEPT_FILES
    assert notes == [
        "huge (262,144,001 bytes) was left out: a run's files are limited to 250 MB in all.",
        "2 more files were left out: a run keeps at most 500.",
    ]


def test_a_name_holds_no_control_character_or_broken_byte(tmp_path):
    (tmp_path / os.fsdecode(b"a\r\n\xff\x1b.txt")).touch()
    assert read(tmp_path, "*") == (["a????.txt"], [])


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["cut", "restore", "kill", "lose"])
def test_files_wait_on_the_agent_s_disk_until_the_console_has_them(mock, launch, tmp_path, fault):
    agent, mock.stores = launch(), False
    key = mock.begin(LARGE, working_directory=str(tmp_path), keep_files=["large"])
    wait_for(lambda: mock.files[key])
    written = (tmp_path / "large").read_bytes()
    (tmp_path / "large").unlink()
    assert key not in mock.results
    mock.stores = True
    if fault == "restore":
        mock.files.clear()
    if fault == "lose":
        next(agent.data.rglob("*.kept")).unlink()
    if fault == "kill":
        agent.kill()
        launch()
    else:
        mock.cut()
    result = mock.result(key)
    assert result.outcome == "completed"
    assert result.kept == LOST if fault == "lose" else files_of(mock, result) == {"large": written}


@pytest.mark.slow
@pytest.mark.parametrize("way_out", ["patience", "stop", "kill"])
def test_a_copy_that_hangs_keeps_the_job_s_result(mock, launch, tmp_path, way_out):
    marker = tmp_path / "copying"
    agent = launch(prelude=HANG.format(marker=str(marker), patience=0.2 if way_out == "patience" else 600))
    key = mock.begin("true", keep_files=["*"], working_directory=str(tmp_path))
    wait_for(marker.exists)
    if way_out == "stop":
        mock.send(Stop(key))
    if way_out == "kill":
        agent.kill()
        launch()
    result = mock.result(key)
    note = {"patience": "made no progress", "stop": "was stopped", "kill": INTERRUPTED.notes[0]}[way_out]
    assert result.outcome == "completed"
    assert note in result.kept.notes[0]


@pytest.mark.slow
def test_a_run_keeps_its_files_across_a_reload(mock, launch, tmp_path):
    agent = launch(local=True)
    source = "echo one > report; echo $$; until [ -e go ]; do sleep 0.02; done; exit 4"
    key = mock.begin(source, working_directory=str(tmp_path), keep_files=["report"], success_codes=[4])
    mock.pids(key)
    connection = mock.connection
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: mock.connection not in (None, connection))
    (tmp_path / "go").touch()
    result = mock.result(key)
    assert (result.outcome, files_of(mock, result)) == ("completed", {"report": b"one\n"})
