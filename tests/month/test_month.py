"""March 2027 at a bank, on real processes, beginning on the released version.

Ledger's Extract at 22:00 triggers two loads, Post follows both, and Statements follows Post. Treasury takes Rates at
22:00, and works out Positions at 02:00 from those and from Ledger's Post. Their definitions are in `definitions/`.
"""

from contextlib import ExitStack

import pytest

from tests.month.bank import Bank, march, name
from tests.month.screens import NIGHTLY, ONCE_EACH, check_date, check_report, check_runs, day_lines
from tests.production.conftest import empty_postgres, postgres_url, require  # noqa: F401
from tests.upgrade.released import CHECKOUT

pytestmark = [pytest.mark.slow, pytest.mark.once, pytest.mark.timeout(1200)]

LEDGER = {"Extract", "Load accounts", "Load cards", "Post", "Statements", "Interest", "Close"}
TREASURY = {"Rates", "Positions", "Risk", "Risk report", "Post"}
WORKING_DAYS = [1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 15, 16, 17, 18, 19, 22, 23, 24, 25, 30, 31]
BACKFILLED = [8, 9, 10, 11, 12, 15, 16, 17, 18, 19]


@pytest.fixture
def bank(request, tmp_path, wine):
    require("redis-server")
    with ExitStack() as stack:
        yield Bank(stack, tmp_path, request.getfixturevalue("empty_postgres")(), wine)


def test_a_month(bank):
    set_up_two_teams(bank)
    ordinary_nights(bank, 1, 2)
    mend_a_load_on_the_released_version(bank, 3)
    ordinary_nights(bank, 4, 5, 8, 9)
    upgrade_while_a_load_runs(bank, 10)
    ordinary_nights(bank, 11)
    the_cards_file_is_late(bank, 12)
    rerun_a_load_from_before_the_upgrade(bank, today=15, day=9)
    a_load_fails_and_is_mended_next_morning(bank, 15)
    ordinary_nights(bank, 16, 17)
    a_planned_window_delays_the_night(bank, 18)
    ordinary_nights(bank, 19)
    rerun_last_tuesday(bank, today=22, day=16)
    backfill_ten_days_of_risk(bank)
    ordinary_nights(bank, 22)
    a_bad_deployment_is_rolled_back(bank, 23)
    ordinary_nights(bank, 24, 25)
    nothing_runs_over_easter(bank)
    ordinary_nights(bank, 30)
    the_month_closes_once_it_is_approved(bank, 31)
    the_whole_month_adds_up(bank)
    a_new_timetable_leaves_the_past_alone(bank, 32)


def once_each_but(*jobs):
    return {job: 1 for job in NIGHTLY if job not in jobs}


def set_up_two_teams(bank):
    bank.servers.command("apply", bank.git / "0.1.0/admin.yaml")
    bank.ledger = bank.add_user("ledger-operator", "Ledger", web=0, sees=LEDGER)
    bank.treasury = bank.add_user("treasury-operator", "Treasury", web=1, sees=TREASURY)
    bank.start_linux_agent()
    for team, file_name in [(bank.ledger, "ledger.yaml"), (bank.treasury, "treasury.yaml")]:
        file = bank.git / "0.1.0" / file_name
        file.write_text(file.read_text().replace("{{ values.home }}", str(bank.home)))  # 0.1.0 fills no placeholders
        team.command("apply", file)


def ordinary_nights(bank, *days):
    for day in days:
        bank.night(day)
        assert bank.times_done(day) == ONCE_EACH


def mend_a_load_on_the_released_version(bank, day):
    with bank.making("Load cards", "broken"):
        bank.at(day, "22:00")
        bank.settle()
    bank.at(day + 1, "02:00")
    bank.settle(Positions="after")
    bank.at(day + 1, "08:00")
    [failed] = bank.ledger.list("runs/", status="Failed")
    bank.ledger.command("rerun", failed["id"])
    bank.settle()
    assert bank.times_done(day) == ONCE_EACH


def upgrade_while_a_load_runs(bank, day):
    with bank.making("Load cards", "slow"):
        bank.at(day, "22:00")
        bank.settle(Load_cards="Processing")
        bank.servers.upgrade(CHECKOUT)
        bank.servers.wait_online("linux-1")
        bank.settle(Load_cards="Processing")
    bank.settle()

    bank.servers.command("apply", bank.git / "admin.yaml")
    bank.controller = bank.add_user("controller", "Controllers", web=1, sees={"Close"})
    bank.start_windows_agent()
    for team, directory in [(bank.ledger, "ledger"), (bank.treasury, "treasury")]:
        assert "warning" not in bank.deploy(team, directory).stdout
    bank.at(day + 1, "02:00")
    bank.settle()
    bank.at(day + 1, "08:00")
    bank.upgrade_linux_agent()
    check_date(bank, day)
    check_date(bank, 3)


def the_cards_file_is_late(bank, day):
    bank.at(day, "22:00")
    bank.settle(Load_cards="file")
    bank.at(day + 1, "02:00")
    bank.settle(Load_cards="file", Positions="after")
    bank.at(day + 1, "06:10")
    undone = {"Load cards": "waiting", "Post": "due", "Statements": "due", "Positions": "waiting"}
    check_date(bank, day, once_each_but(*undone), undone=undone, late=["Post"])
    check_report(bank.ledger, missed=[("Post", day, "open")])
    assert f"Friday {march(day)} today" in bank.ledger.page("/monitor/day/").text
    assert "cards_20270312.csv" in bank.ledger.page("/monitor/batches/").text
    assert "cards" not in bank.treasury.page("/monitor/batches/").text

    bank.deliver_cards(day)
    bank.settle()
    check_date(bank, day, late=["Post"])
    check_report(bank.ledger, missed=[("Post", day, "completed")])


def rerun_a_load_from_before_the_upgrade(bank, today, day):
    bank.at(today, "09:00")
    bank.ledger.command("rerun", bank.newest_run("/Ledger/Load accounts", day)["id"])
    bank.settle()
    check_date(bank, day, ONCE_EACH | {"Load accounts": 2, "Post": 2, "Statements": 2})


def a_load_fails_and_is_mended_next_morning(bank, day):
    bank.deliver_cards(day)
    with bank.making("Load accounts", "broken"):
        bank.at(day, "22:00")
        bank.settle()
    bank.at(day + 1, "02:00")
    bank.settle(Positions="after")
    bank.at(day + 1, "08:30")
    undone = {"Load accounts": "failed", "Post": "blocked", "Statements": "blocked", "Positions": "waiting"}
    check_date(bank, day, once_each_but(*undone), undone=undone, late=["Post"])
    check_report(bank.ledger, failures=[("Load accounts", "open")], missed=[("Post", day, "open")])
    assert bank.treasury.command("submit", "/Ledger/Load accounts", check=False).returncode == 1

    bank.ledger.command("submit", "/Ledger/Load accounts", "--wait-batch")
    bank.settle()
    check_date(bank, day, late=["Post"])
    check_report(bank.ledger, failures=[("Load accounts", "completed")], missed=[("Post", day, "completed")])


def a_planned_window_delays_the_night(bank, day):
    window = {"at": f"{march(day)} 21:30", "for": "2h", "time_zone": "Europe/London", "note": "Database patching"}
    bank.ledger.api.patch("queues/Ledger/", json={"stops": [window]}).raise_for_status()
    bank.deliver_cards(day)
    bank.at(day, "22:00")
    bank.settle(Extract="queue_stopped")
    check_date(bank, day, {"Rates": 1}, undone=dict.fromkeys(once_each_but("Rates"), "due") | {"Extract": "waiting"})

    bank.at(day, "23:30")
    bank.settle()
    bank.at(day + 1, "02:00")
    bank.settle()
    bank.at(day + 1, "08:00")
    assert bank.newest_run("/Ledger/Extract", day)["started_at"] >= f"{march(day)}T23:30"
    check_date(bank, day)


def rerun_last_tuesday(bank, today, day):
    """Another team's job that only waited for Post is theirs to rerun."""
    bank.at(today, "09:00")
    bank.ledger.command("rerun", bank.newest_run("/Ledger/Extract", day)["id"])
    bank.settle()
    assert bank.times_done(day) == dict.fromkeys(NIGHTLY, 2) | {"Rates": 1, "Positions": 1}
    bank.treasury.command("rerun", bank.newest_run("/Treasury/Positions", day)["id"], "--wait")
    check_date(bank, day, dict.fromkeys(NIGHTLY, 2) | {"Rates": 1})
    assert bank.books(today) == {}


def backfill_ten_days_of_risk(bank):
    """The first dates are from before the upgrade."""
    bank.treasury.command("submit", "/Treasury/Risk", "--date", f"{march(8)}..{march(19)}", "--wait-batch")
    risks = bank.treasury.list("runs/", job="/Treasury/Risk")
    assert [run["business_date"] for run in risks] == [str(march(day)) for day in BACKFILLED]
    for day, run in zip(BACKFILLED, risks, strict=True):
        assert (bank.books(day)["Risk"], run["inputs"]) == ([run["id"]], bank.books(day)["Positions"][-1:])
    check_date(bank, 8, ONCE_EACH | {"Risk": 1, "Risk report": 1})


def a_bad_deployment_is_rolled_back(bank, day):
    """The commit breaks Post, and loses the file that defines Statements."""
    ledger, directory = bank.ledger, bank.git / "ledger"
    good = {file: file.read_text() for file in directory.iterdir()}
    exported, earlier_statements = ledger.get("export/"), ledger.list("runs/", job="/Ledger/Statements")
    good_version = bank.newest_run("/Ledger/Post", day - 1)["job_version"]
    (directory / "statements.yaml").unlink()
    (directory / "end-of-day.yaml").write_text(good[directory / "end-of-day.yaml"].replace('"Load cards"', "Loans"))
    assert "delete job /Ledger/Statements" in bank.deploy(ledger, "ledger").stdout
    bank.deliver_cards(day)
    bank.at(day, "22:00")
    bank.settle()
    bank.at(day + 1, "02:00")
    bank.settle(Positions="after")
    bank.at(day + 1, "08:30")
    undone = {"Post": "failed", "Positions": "waiting"}
    check_date(bank, day, once_each_but(*undone, "Statements"), undone=undone, late=["Post"])
    failed = bank.newest_run("/Ledger/Post", day)
    versions = [version["version"] for version in ledger.command_json("job", "versions", "/Ledger/Post")]
    assert versions[:2] == [failed["job_version"], good_version]

    ledger.command("job", "restore", "/Ledger/Post", good_version)
    ledger.command("rerun", failed["id"])
    bank.settle()
    for file, text in good.items():
        file.write_text(text)
    assert bank.deploy(ledger, "ledger", "--dry-run", "--exit-code", check=False).returncode == 1
    bank.deploy(ledger, "ledger")
    assert ledger.get("export/") == exported
    assert len(ledger.list("runs/", job="/Ledger/Statements")) == len(earlier_statements)
    assert bank.times_done(day) == once_each_but("Statements")  # it was no step of that night's batch
    ledger.command("submit", "/Ledger/Statements", "--date", march(day), "--wait")
    check_date(bank, day, late=["Post"])


def nothing_runs_over_easter(bank):
    """Friday and Monday are holidays, and the clocks go forward between them."""
    newest = bank.servers.get("runs/")["results"][0]["id"]
    for day in (27, 28, 29, 30):
        bank.at(day, "08:00")
    assert bank.servers.get("runs/")["results"][0]["id"] == newest
    check_date(bank, 26, {})


def the_month_closes_once_it_is_approved(bank, day):
    bank.deliver_cards(day)
    bank.at(day, "22:00")
    bank.settle()
    bank.at(day + 1, "02:00")
    bank.settle(Close="approval")
    bank.at(day + 1, "09:00")
    check_date(bank, day, ONCE_EACH | {"Interest": 1}, undone={"Close": "waiting"})
    [close] = bank.controller.list("approvals/")
    assert bank.controller.page("/approvals/").rows_with("Close", str(march(day)))
    assert bank.ledger.command("approve", close["id"], "--note", "Ours", check=False).returncode == 1

    bank.controller.command("approve", close["id"], "--note", "The books balance")
    bank.settle()
    check_date(bank, day, ONCE_EACH | {"Interest": 1, "Close": 1})
    assert "The books balance" in bank.ledger.page(f"/runs/{close['id']}/").text


def the_whole_month_adds_up(bank):
    assert sorted(folder.name for folder in (bank.home / "books").iterdir()) == [str(march(d)) for d in WORKING_DAYS]
    again = {9: {"Load accounts": 2, "Post": 2, "Statements": 2}, 16: dict.fromkeys(NIGHTLY, 2) | {"Rates": 1}}
    for day in WORKING_DAYS:
        risk = {"Risk": 1, "Risk report": 1} if day in BACKFILLED else {}
        month_end = {"Interest": 1, "Close": 1} if day == 31 else {}
        assert bank.times_done(day) == ONCE_EACH | again.get(day, {}) | risk | month_end
        for person in (bank.ledger, bank.treasury, bank.controller):
            check_runs(person, day, bank.books(day))
        assert {line["state"] for line in bank.servers.get(f"day/?date={march(day)}")["jobs"]} == {"done"}

    failures = [(job, "completed") for job in ("Load cards", "Load accounts", "Post")]
    missed = [("Post", day, "completed") for day in (12, 15, 23)]
    check_report(bank.ledger, failures=failures, missed=missed, period="month")
    check_report(bank.treasury, failures=failures[2:], missed=missed, period="month")
    report = bank.servers.get(f"report/?since={march(1)}T00:00Z&until={march(33)}T00:00Z")
    for row in report["jobs"]:
        written = sum(bank.times_done(day).get(name(row), 0) for day in WORKING_DAYS)
        assert row["completed"] + row["reruns"] == written, row


def a_new_timetable_leaves_the_past_alone(bank, day):
    """Both teams skip a night. Next morning Ledger's git has another hour and deadline, and no Statements."""
    for team, job in [(bank.ledger, "/Ledger/Extract"), (bank.treasury, "/Treasury/Rates")]:
        team.command("job", "skip", job, "--date", march(day), "--note", "Systems test")
    bank.treasury.command("job", "skip", "/Treasury/Positions", "--date", march(day), "--note", "Systems test")
    bank.at(day + 1, "08:00")
    check_date(bank, day, {}, undone=dict.fromkeys(NIGHTLY, "skipped"), late=["Post"])
    before = [day_lines(bank, number) for number in range(1, day + 1)]

    (bank.git / "ledger/statements.yaml").unlink()
    file = bank.git / "ledger/end-of-day.yaml"
    file.write_text(file.read_text().replace("0 22 * * *", "30 21 * * *").replace("06:00", "05:00"))
    bank.deploy(bank.ledger, "ledger")
    assert [day_lines(bank, number) for number in range(1, day + 1)] == before
    assert "Traceback" not in bank.servers.log.read_text()
