import json

from tests.support.console import unique
from tests.support.waiting import wait_for


def test_a_queue_is_stopped_started_and_listed_without_terminal_escapes(admin, console):
    name = unique("Ü ?#%2F 1.0")
    console.apply(queues=[{"name": name, "job_limit": 2, "description": "a\x1b[2Jb\nsecond line"}])

    admin.ok("queue", "stop", name.lower())
    run_id = console.submit(console.job("true", queue=name))
    (row,) = (line for line in admin.ok("queue", "list").splitlines() if line.startswith(name))
    assert row.removeprefix(name).split() == ["no", "2", "0", "1", r"a\x1b[2Jb"]

    admin.ok("queue", "start", name)
    console.wait(run_id, "Completed")
    assert {queue["name"]: queue["started"] for queue in json.loads(admin.ok("queue", "list", "--json"))}[name]


def test_an_unknown_queue_is_named(admin):
    assert "Nowhere" in admin.fails("queue", "stop", "Nowhere")
    assert "not a name" in admin.fails("queue", "stop", "../runs/1")


def test_stop_with_wait_returns_when_the_running_jobs_are_done(admin, console, gate):
    queue = console.queue()
    run_id = console.submit(console.job(f"{gate.wait}; sleep 0.5", queue=queue))
    console.wait(run_id, "Processing")

    stopping = admin.start("queue", "stop", queue, "--wait")
    wait_for(lambda: not console.get(f"queues/{queue}/")["started"])
    gate.open()
    assert stopping.wait(60) == 0
    assert console.run(run_id)["status"] == "Completed"


def test_stop_with_wait_fails_if_someone_starts_the_queue_again(admin, console, gate):
    queue = console.queue()
    console.wait(console.submit(console.job(gate.wait, queue=queue)), "Processing")

    stopping = admin.start("queue", "stop", queue, "--wait")
    wait_for(lambda: not console.get(f"queues/{queue}/")["started"])
    console.post(f"queues/{queue}/start/")
    assert stopping.wait(60) == 1
    assert "started again" in stopping.stderr.read()


def test_manage_alone_stops_a_queue_and_waits_for_it_but_shows_only_names(cli, console, gate):
    user = unique("user")
    console.apply(users=[{"name": user}])
    acl = [{"user": user, "rights": ["manage"]}]
    queue, job = console.queue(acl=acl), console.job("true", acl=acl)
    cli.env |= {"QUEUECONSOLE_URL": console.url, "QUEUECONSOLE_TOKEN": console.command("token", user).stdout}

    assert queue in cli.ok("queue", "list").splitlines()
    assert job in cli.ok("job", "list").splitlines()
    run = console.submit(console.job(gate.wait, queue=queue))
    wait_for(lambda: console.run(run)["status"] == "Processing")
    stopping = cli.start("queue", "stop", queue, "--wait")
    wait_for(lambda: not console.get(f"queues/{queue}/")["started"])
    gate.open()
    assert stopping.wait(60) == 0 and console.run(run)["status"] == "Completed"


def test_a_job_whose_queue_is_hidden_is_listed_without_it(cli, console):
    user, queue = unique("user"), console.queue()
    console.apply(users=[{"name": user}])
    job = console.job("true", queue=queue, acl=[{"user": user, "rights": ["inquire"]}])
    token = console.post("tokens/", {"name": "test", "user": user})["token"]
    listed = cli.ok("job", "list", QUEUECONSOLE_URL=console.url, QUEUECONSOLE_TOKEN=token)
    assert listed.splitlines()[1].split() == [job, "shell", "no"]


def test_a_job_that_stops_its_own_queue_waits_for_the_others_and_not_for_itself(console, gate):
    name = unique("upkeep")
    console.apply(users=[{"name": name}], credentials=[{"name": name, "user": name}])
    queue = console.queue(acl=[{"user": name, "rights": ["inquire", "manage"]}])
    other = console.submit(console.job(f"{gate.wait}; sleep 0.5", queue=queue))
    console.wait(other, "Processing")

    upkeep = console.submit(console.job(f"queueconsole queue stop {queue} --wait", queue=queue, execute_as=name))
    wait_for(lambda: not console.get(f"queues/{queue}/")["started"])
    gate.open()
    assert console.wait(upkeep, "Completed")["finished_at"] > console.wait(other)["finished_at"]
