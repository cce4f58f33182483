"""Each feature through its page, the API and the command line, at a usual size and at ten times that.

    python -m bench.features [PATTERN]    # only the features whose names match

A monitor is open meanwhile. Prints the median milliseconds of three, for the admin.
"""

import itertools
import re
import sys
from datetime import UTC, date, datetime, timedelta

from bench.monitor import watched
from bench.screens import signed_in
from bench.timing import fresh_console, median_ms
from tests.support.console import unique
from tests.support.waiting import wait_for

FIRST_DATE = date(2026, 1, 1)


class Ways:
    """Makes the calls that are timed."""

    def __init__(self, console):
        self.console, self.browser = console, signed_in(console, "admin")

    def page(self, address):
        return lambda: self.browser.get(address).raise_for_status()

    def api(self, address):
        return lambda: self.console.api.get(address).raise_for_status()

    def command(self, *arguments):
        return lambda: self.console.command(*arguments)

    def job_id(self, path):
        return self.console.get(f"jobs/?path={path}")["results"][0]["id"]

    def jobs(self, count, **fields):
        """A new folder of jobs, and their paths."""
        folder = unique("/folder")
        paths = [f"{folder}/job {n}" for n in range(count)]
        self.console.apply(jobs=[{"path": path, "source": "true", **fields} for path in paths])
        return folder, paths

    def workflow(self, steps, queue):
        """The path of its first job. Each other step is after two earlier ones."""
        folder = unique("/workflow")
        paths = [f"{folder}/step {n}" for n in range(steps)]
        after = [sorted({paths[n // 2], paths[n // 3]}) if n else [] for n in range(steps)]
        jobs = [{"path": path, "after": up} for path, up in zip(paths, after, strict=True)]
        self.console.apply(jobs=[{**job, "source": "true", "queue": queue} for job in jobs])
        return paths[0]

    def finished_batch(self, first):
        batch = self.console.post("runs/", {"job": first})["batch"]
        address = f"batches/{batch}/?steps=false"
        wait_for(lambda: self.console.get(address)["status"] == "Completed", "the batch", 300)
        return batch


def batch_with_forecast(ways, steps):
    console = ways.console
    first = ways.workflow(steps, queue := console.queue(job_limit=8))
    ways.finished_batch(first)
    console.post(f"queues/{queue}/stop/", {"until": (datetime.now(UTC) + timedelta(hours=1)).isoformat()})
    batch = console.post("runs/", {"job": first})["batch"]
    return ways.page(f"batches/{batch}/"), ways.api(f"batches/{batch}/"), ways.command("batch", "show", batch)


def begin_batch(ways, steps):
    first = ways.workflow(steps, ways.console.queue(started=False))
    dialog = ways.page(f"jobs/submit/?ids={ways.job_id(first)}")
    return dialog, lambda: ways.console.submit(first), ways.command("submit", first)


def backfill(ways, dates):
    first, last = FIRST_DATE, FIRST_DATE + timedelta(dates - 1)
    job = ways.workflow(20, ways.console.queue(started=False))
    body = {"job": job, "from": str(first), "to": str(last)}
    by_command = ways.command("submit", job, "--date", f"{first}..{last}")
    return ways.page("monitor/batches/"), lambda: ways.console.post("backfills/", body), by_command


def day(ways, jobs):
    ways.jobs(jobs, schedules=[{"cron": "0 3 * * *"}])
    tomorrow = date.fromisoformat(ways.console.get("day/")["date"]) + timedelta(1)
    return ways.page(f"monitor/day/?date={tomorrow}"), ways.api(f"day/?date={tomorrow}"), ways.command("day", tomorrow)


def report(ways, runs):
    _, paths = ways.jobs(runs // 10)
    submitted = ways.console.post("runs/", [{"job": path} for path in paths * 10])
    ways.console.wait(submitted[-1]["id"], timeout=300)
    by_command = ways.command("report", "--period", "week")
    return ways.page("history/report/?period=week"), ways.api("report/?period=week"), by_command


def approvals(ways, runs):
    console, group, clerk = ways.console, unique("approvers"), unique("clerk")
    console.apply(groups=[{"name": group}], users=[{"name": clerk, "groups": ["Operators"]}])
    _, [job] = ways.jobs(1, approval={"by": group})
    as_clerk = console.client(console.command("token", clerk).stdout.strip())
    as_clerk.post("runs/", json=[{"job": job}] * runs).raise_for_status()
    return ways.page("approvals/"), ways.api("approvals/"), ways.command("approvals")


def parameters(ways, count):
    declared = [{"name": f"p{n}", "choices": [f"choice {c}" for c in range(20)]} for n in range(count)]
    _, [job] = ways.jobs(1, parameters=declared)
    given = {parameter["name"]: "choice 7" for parameter in declared}
    by_command = ways.command("submit", job, *(f"--var={name}={value}" for name, value in given.items()))
    dialog = ways.page(f"jobs/submit/?ids={ways.job_id(job)}")
    return dialog, lambda: ways.console.submit(job, variables=given), by_command


def versions(ways, count):
    _, [job] = ways.jobs(1)
    pk = ways.job_id(job)
    for n in range(count):
        ways.console.call("PATCH", f"jobs/{pk}/", {"source": "echo a line\n" * 200 + f"echo {n}"})
    return ways.page(f"jobs/{pk}/versions/"), ways.api(f"jobs/{pk}/versions/"), ways.command("job", "versions", job)


def deleted_jobs(ways, count):
    folder, _ = ways.jobs(count)
    ways.console.post(f"apply/?prune={folder}", {"folders": [{"path": folder}]})
    return ways.page("jobs/deleted/"), ways.api("deleted-jobs/"), ways.command("job", "deleted")


def kept_files(ways, count):
    console = ways.console
    (directory := console.home / unique("kept")).mkdir()
    source = f"for n in $(seq {count}); do head -c 100000 /dev/urandom > $n.dat; done"
    run = console.submit(console.job(source, working_directory=str(directory), keep_files=["*.dat"]))
    console.wait(run, "Completed")
    return ways.page(f"runs/{run}/"), ways.api(f"runs/{run}/files/"), ways.command("files", run)


def file_waits(ways, runs):
    console = ways.console
    queue = console.queue()
    _, [job] = ways.jobs(1, queue=queue, wait_for={"file": f"{console.home}/in/${{QC_BUSINESS_DATE}}.csv"})
    waiting = console.post(
        "runs/", [{"job": job, "business_date": str(FIRST_DATE + timedelta(n))} for n in range(runs)]
    )
    pages = ways.page(f"monitor/?q={queue}"), ways.api(f"runs/?queue={queue}")
    return *pages, ways.command("why", waiting[-1]["id"])


def planned_windows(ways, count):
    console = ways.console
    queue = console.queue(stops=[{"cron": f"{n % 60} {n % 24} * * sun", "for": "5m"} for n in range(count)])
    [pk] = re.findall(r'id="row-([0-9]+)"', ways.browser.get(f"queues/?q={queue}").text)
    return ways.page(f"queues/{pk}/windows/"), ways.api(f"queues/{queue}/"), ways.command("queue", "list")


def copy_folder(ways, jobs):
    folder, _ = ways.jobs(jobs)
    pk = ways.console.get(f"folders/?path={folder}")["results"][0]["id"]
    copies = (f"{folder} {n}" for n in itertools.count())
    return (
        ways.page(f"jobs/folders/copy/?ids={pk}"),
        lambda: ways.console.post(f"folders/{pk}/copy/", {"path": next(copies)}),
        lambda: ways.console.command("folder", "copy", folder, next(copies)),
    )


USUAL_SIZES = {
    batch_with_forecast: 100,
    begin_batch: 100,
    backfill: 30,
    day: 200,
    report: 500,
    approvals: 100,
    parameters: 10,
    versions: 20,
    deleted_jobs: 100,
    kept_files: 20,
    file_waits: 100,
    planned_windows: 10,
    copy_folder: 100,
}


def main(only=""):
    print("| Feature | Size | Page | API | Command |\n|---|---|---|---|---|")
    for feature, usual in USUAL_SIZES.items():
        if not re.search(only, feature.__name__):
            continue
        with fresh_console() as console:
            ways, sizes = Ways(console), (usual, 10 * usual)
            with watched(console, [ways.browser.cookies["sessionid"]]):
                small, large = ([median_ms(call, 3) for call in feature(ways, size)] for size in sizes)
        cells = [f"{few:,}; {many:,}" for few, many in zip((sizes[0], *small), (sizes[1], *large), strict=True)]
        print(f"| {feature.__name__.replace('_', ' ').capitalize()} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
