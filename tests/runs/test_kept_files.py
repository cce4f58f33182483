"""The console stores a run's files, and hands them to those who may read its output."""

from datetime import date, timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from jobs.models import FileChunk, RunResult
from jobs.output import kept_files
from jobs.retention import prune
from queueconsole.cli.kept_files import _paths
from runner.kept import Kept, KeptFile
from runner.protocol import FilePiece, FilesStored, Finished, Start
from tests.api.calling import Caller

HOSTILE = 'out/a";<script>é.html'
KEPT = Kept([KeptFile("first.csv", 3), KeptFile("empty", 0), KeptFile(HOSTILE, 7)], ["big was left out."])


@pytest.fixture
def run(world):
    """Processing, and submitted by someone who has nothing but Submit."""
    job, world.clerk = world.job("/Report", keep_files=["*"]), world.user("clerk")
    world.grant(world.clerk, job, "submit")
    run = world.submit(job, world.fresh(world.clerk))
    world.dispatch()
    return run


def finish(world, run):
    pieces = [FilePiece(run.key, offset, b"0123456789"[offset : offset + 2]) for offset in range(0, 10, 2)]
    world.local.say(*pieces, Finished(run.key, "completed", 0, kept=KEPT))


def test_whoever_submitted_downloads_each_file_as_an_attachment(world, visit, run):
    finish(world, run)
    api, browser = Caller(world.clerk), visit(world.clerk)
    listed = api.get(f"runs/{run.pk}/files/")
    assert ([file["name"] for file in listed["results"]], listed["notes"]) == (
        ["first.csv", "empty", HOSTILE],
        KEPT.notes,
    )
    assert [api.send("GET", f"runs/{run.pk}/files/{n}/").getvalue() for n in (1, 2, 3)] == [b"012", b"", b"3456789"]
    assert [api.status("GET", f"runs/{run.pk}/files/{n}/") for n in (0, 4)] == [404, 404]
    page = browser.get(f"/runs/{run.pk}/").text
    assert "big was left out." in page
    assert "&lt;script&gt;é.html" in page
    answer = browser.get(f"/runs/{run.pk}/files/3/")
    assert answer["Content-Disposition"] == "attachment; filename*=utf-8''a%22%3B%3Cscript%3E%C3%A9.html"
    assert (answer["Content-Type"], answer["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")


def test_a_repeated_or_early_piece_is_answered_with_where_to_go_on(world, run):
    pieces = [(0, b"01"), (0, b"01"), (8, b"89"), (0, b"0123")]
    world.local.say(*(FilePiece(run.key, *piece) for piece in pieces), FilePiece("999-unknown", 0, b"x"))
    assert [answer.offset for answer in world.local.told(FilesStored)] == [2, 2, 2, 4, kept_files.UNWANTED]
    world.local.say(Finished(run.key, "completed", 0, kept=KEPT))
    assert kept_files.listing(run) == ([], [kept_files.INCOMPLETE])


def test_a_run_that_ended_with_no_word_of_its_files_says_so(world, run):
    assert kept_files.listing(run).notes == ["Its files are listed when it has ended."]
    assert kept_files.listing(world.finish(run, "failed")).notes[0].startswith("No files were kept")
    assert kept_files.listing(world.submit(world.job("/Plain"))) is None


@pytest.mark.parametrize(("days", "left"), [(89, True), (91, False)])
def test_files_are_pruned_with_the_output(world, run, days, left):
    finish(world, run)
    prune(timezone.now() + timedelta(days=days))
    assert (FileChunk.objects.exists(), RunResult.objects.exists()) == (left, left)


def test_runs_take_turns_unless_each_has_files_of_its_own(world):
    same = world.job("/Same", keep_files=["report.csv"])
    own = world.job("/Own", keep_files=["${QC_RUN_ID}/${QC_BUSINESS_DATE:%Y%m%d}*"])
    runs = [world.submit(job, business_date=date(2026, 1, 5)) for job in (same, same, own, own)]
    world.dispatch()
    assert world.statuses(*runs) == ["Processing", "Added", "Processing", "Processing"]
    assert world.local.told(Start)[-1].keep_files == [f"{runs[3].pk}/20260105*"]


def test_the_command_saves_every_name_inside_its_directory():
    paths = _paths(Path("to"), ["../../x", "/x", "C:/a\\..\\b", "X", ".."])
    assert list(map(str, paths)) == ["to/x", "to/2-x", "to/C_/a_.._b", "to/4-X", "to/_"]
