"""What the end-to-end tests put around a real console."""

from tests.support.waiting import wait_for


def until_exists(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def printed_pids(console, run, count=1):
    wait_for(lambda: console.output(run).count(b"\n") >= count, "the job to print its process ids")
    return [int(line) for line in console.output(run).split()[:count]]
