from tests.execution.parts import printed_pids, until_exists
from tests.runner.mock import alive
from tests.support.waiting import wait_for


def test_a_job_that_ends_while_the_link_is_cut_reports_its_code_and_whole_output_once(console, relay, tmp_path):
    name, token = console.add_agent()
    console.start_agent(name, token, url=relay.url)
    source = f"echo $$; {until_exists(tmp_path / 'a')}; echo unacknowledged; {until_exists(tmp_path / 'b')}"
    run = console.submit(console.job(f"{source}; seq 100000; exit 7", agent=name))
    [pid] = printed_pids(console, run)
    relay.delivers = False
    (tmp_path / "a").touch()
    wait_for(lambda: b"unacknowledged" in console.output(run))
    relay.cut()
    console.wait_online(name, online=False)
    (tmp_path / "b").touch()
    wait_for(lambda: not alive(pid))
    assert console.run(run)["status"] == "Processing"

    relay.open = relay.delivers = True
    assert console.wait(run, "Failed")["exit_code"] == 7
    assert console.output(run).decode().split() == [str(pid), "unacknowledged", *map(str, range(1, 100_001))]


def test_an_agent_killed_before_and_during_a_job_starts_its_process_once(console, relay, tmp_path):
    name, token = console.add_agent()
    agent = console.start_agent(name, token, url=relay.url)
    relay.delivers = False
    run = console.submit(console.job(f"echo started >> {tmp_path}/starts; echo $$; sleep 60", agent=name))
    wait_for(lambda: b"sleep 60" in relay.lost, "the console to send the run")
    agent.kill()
    console.wait_online(name, online=False)
    assert console.run(run)["status"] == "Processing" and not (tmp_path / "starts").exists()

    agent = console.start_agent(name, token)
    [pid] = printed_pids(console, run)
    agent.kill()
    console.wait_online(name, online=False)
    assert alive(pid)

    console.start_agent(name, token)
    assert "restarted" in console.wait(run, "Failed")["reason"]
    assert not alive(pid) and (tmp_path / "starts").read_text() == "started\n"


def test_a_success_that_arrives_after_abandon_changes_nothing(console, relay, tmp_path):
    name, token = console.add_agent()
    console.start_agent(name, token, url=relay.url)
    follower = console.job("true")
    triggers = [{"when": "success", "run": follower}]
    job = console.job(f"echo $$; {until_exists(tmp_path / 'go')}", agent=name, triggers=triggers)
    run = console.submit(job)
    [pid] = printed_pids(console, run)
    relay.cut()
    console.wait_online(name, online=False)
    (tmp_path / "go").touch()
    wait_for(lambda: not alive(pid))
    console.post(f"runs/{run}/abandon/")

    relay.open = True
    console.wait_online(name)
    assert console.run(run)["status"] == "Failed"
    assert console.get(f"runs/?job={follower}")["results"] == []


def test_give_up_after_frees_the_slot_and_the_returning_agent_ends_the_run_before_taking_work(console, relay):
    name, token = console.add_agent(give_up_after=1)
    console.start_agent(name, token, url=relay.url)
    queue = console.queue(agents=[name], job_limit=1)
    slow_to_stop = "trap 'sleep 0.5; exit' TERM; sleep 60 & echo $$; wait"
    lost = console.submit(console.job(slow_to_stop, queue=queue, retries={"count": 1}))
    [pid] = printed_pids(console, lost)
    following = console.submit(console.job(f"! grep -s '^State:.*[RS] ' /proc/{pid}/status", queue=queue))
    relay.cut()
    assert "out of contact" in console.wait(lost, "Failed")["reason"] and alive(pid)

    relay.open = True
    console.wait(following, "Completed")
    assert len(console.get(f"runs/?queue={queue}")["results"]) == 2


def test_jobs_on_local_are_undisturbed_by_a_killed_console(start_console, tmp_path):
    console = start_console()
    ends_meanwhile, outlasts = (
        console.submit(console.job(f"echo $$; {until_exists(tmp_path / gate)}; echo done")) for gate in "ab"
    )
    [early], [late] = printed_pids(console, ends_meanwhile), printed_pids(console, outlasts)
    console.kill()
    (tmp_path / "a").touch()
    wait_for(lambda: not alive(early))
    console.start()
    console.wait(ends_meanwhile, "Completed")
    assert console.run(outlasts)["status"] == "Processing"
    (tmp_path / "b").touch()
    console.wait(outlasts, "Completed")
    assert [console.output(run) for run in (ends_meanwhile, outlasts)] == [b"%d\ndone\n" % n for n in (early, late)]
