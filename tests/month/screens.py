"""Holds every screen, the API and the command line against the files that the jobs wrote."""

import re
from contextlib import suppress
from functools import wraps

from tests.month.bank import march, name
from tests.support.waiting import wait_for

NIGHTLY = ("Extract", "Load accounts", "Load cards", "Post", "Statements", "Rates", "Positions")
ONCE_EACH = dict.fromkeys(NIGHTLY, 1)


def eventually(check):
    """After the clock jumps, the console takes a moment to judge deadlines, and an agent may have to dial again."""

    @wraps(check)
    def patiently(*arguments, **options):
        def holds():
            with suppress(AssertionError):
                check(*arguments, **options)
                return True

        try:
            wait_for(holds, timeout=30)
        except AssertionError:
            check(*arguments, **options)  # to say what is wrong

    return patiently


def check_date(bank, day, done=ONCE_EACH, *, undone=None, late=()):
    """`done` is how often each job has done the date's work. `undone` has the Day's word for each of the others."""
    assert bank.times_done(day) == done
    states = dict.fromkeys(done, "done") | (undone or {})
    for person in (bank.ledger, bank.treasury):
        runs = check_runs(person, day, bank.books(day))
        check_day(person, day, {job: (state, job in late) for job, state in states.items() if job in person.sees})
        check_lists(person, day, runs)
        for run in {run["job"]: run for run in runs}.values():
            check_run_page(person, run)
        for batch in person.list("batches/", business_date=march(day)):
            check_batch(person, batch["id"], runs)
        check_monitor(person)


def check_runs(person, day, books):
    """The runs that the API calls Completed for the date are those that wrote its files. Returns all of its runs."""
    runs, completed = person.list("runs/", business_date=march(day)), {}
    assert {name(run) for run in runs} <= person.sees
    for run in runs:
        if run["status"] == "Completed":
            completed.setdefault(name(run), []).append(run["id"])
    assert completed == {job: run_ids for job, run_ids in books.items() if job in person.sees}
    return runs


@eventually
def check_day(person, day, expected):
    """`expected` has each job's state, and whether it is late."""
    lines = person.get("day/", date=march(day))["jobs"]
    assert {name(line): (line["state"], line["late"]) for line in lines} == expected
    page, printed = person.page("/monitor/day/", date=march(day)), person.command("day", march(day)).stdout
    for line in lines:
        [row] = [row for row in page.rows if re.match(rf"{line['job']} [A-Z/]", row)]
        assert (line["state"].title() in row, " Late" in row) == (True, line["late"]), row
        assert re.search(rf"^{line['job']}  +{line['state']}{', late' if line['late'] else ''}\b", printed, re.M)
        assert not (line["due_at"] and line["ended_at"]) or line["due_at"] <= line["ended_at"]


def day_lines(bank, day):
    lines = bank.servers.get(f"day/?date={march(day)}")["jobs"]
    return {line["job"]: (line["state"], line["late"], line["reason"]) for line in lines}


def check_lists(person, day, runs):
    """History, each job's Runs tab and `queueconsole runs`."""
    printed = person.command_json("runs", "--date", march(day))
    assert sorted((run["id"], run["status"]) for run in printed) == [(run["id"], run["status"]) for run in runs]
    finished = [run for run in runs if run["finished_at"]]
    _check_rows(person.page("/history/", business_date=march(day)), finished)
    for job in person.list("jobs/"):
        if own := [run for run in runs if run["job"] == job["path"]]:
            _check_rows(person.page(f"/jobs/{job['id']}/runs/", business_date=march(day)), own)


@eventually
def check_monitor(person):
    unfinished = person.list("runs/", status=["Added", "Processing"])
    page = person.page("/monitor/")
    _check_rows(page, unfinished)
    for run in unfinished:
        for reason in run["waiting"]:
            assert reason["message"] in person.command("why", run["id"]).stdout
            words = re.split(r" until |\)", reason["message"])[0]  # a page has links, and times in its own zone
            assert page.rows_with(f" {run['id']} ", words), page.rows


def _check_rows(page, runs):
    rows = [row for row in page.rows if row.startswith("/")]
    assert len(rows) == len(runs), rows
    for run in runs:
        assert page.rows_with(f"{run['job']} {run['id']} For {run['business_date']}", run["status"]), rows


def check_run_page(person, run):
    text = person.page(f"/runs/{run['id']}/").text
    assert f"{run['job']} run {run['id']} {run['status']}" in text
    assert f"Business date {run['business_date']}" in text


def check_batch(person, batch_id, runs):
    batch, page = person.get(f"batches/{batch_id}/"), person.page(f"/batches/{batch_id}/")
    printed = person.command("batch", "show", batch_id).stdout
    assert f"of {batch['business_date']} batch {batch_id} {batch['status']}" in page.text
    assert f"{batch['business_date']}) is {batch['status']}." in printed
    newest = {run["job"]: run for run in runs if run["batch"] == batch_id}
    for step in batch["steps"]:
        run = newest.get(step["job"], {"id": None, "status": "To Come"})
        assert (step["run"], step["status"]) == (run["id"], run["status"])
        assert page.rows_with(f"{step['job']} ", f" {step['status']}", str(step["run"] or "")), page.rows
        assert re.search(rf"^{step['job']}  +{step['status']} *{step['run'] or ''}\b", printed, re.M), printed
    if not batch["hidden_holding_up"]:
        assert (batch["status"] == "Completed") == all(step["status"] == "Completed" for step in batch["steps"])


@eventually
def check_report(person, *, failures=(), missed=(), period="night"):
    """Each failure is a job and how it stands now; each missed deadline also has its date between those."""
    report, page = person.get("report/", period=period), person.page("/history/report/", period=period)
    printed = person.command_json("report", "--period", period)
    for answer in (report, printed):
        assert sorted((name(row), row["state"]) for row in answer["failures"]) == sorted(failures)
        late = [(name(row), row["business_date"], row["state"]) for row in answer["missed_deadlines"]]
        assert sorted(late) == [(job, str(march(day)), state) for job, day, state in missed]
    for job, state in failures:
        assert page.rows_with(job, "Failed", {"open": "Not mended", "completed": "Mended"}[state]), page.rows
    for job, day, state in missed:
        now = r"Completed late" if state == "completed" else r"No run in time|Not completed"
        assert any(re.search(now, row) for row in page.rows_with(f"{job} {march(day)}")), page.rows
