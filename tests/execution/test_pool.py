from collections import Counter

from tests.execution.parts import printed_pids, until_exists
from tests.support.waiting import wait_for


def test_runs_are_balanced_over_the_agents_that_are_in_the_pool(console, tmp_path):
    tokens = dict(console.add_agent() for _ in range(4))
    processes = {name: console.start_agent(name, token, wait=False) for name, token in tokens.items()}
    for name in tokens:
        console.wait_online(name)
    *pool, outsider = first, second, third, _ = list(tokens)
    queue = console.queue(agents=pool, job_limit=7)
    long = console.job(until_exists(tmp_path / "go"), queue=queue)
    pinned = console.job(until_exists(tmp_path / "go"), queue=queue, agent=outsider)

    runs = [console.submit(long) for _ in range(6)] + [console.submit(pinned)]
    agents = Counter(console.wait(run, "Processing")["agent"] for run in runs)
    assert agents == {first: 2, second: 2, third: 2, outsider: 1}
    runs.append(console.submit(long))
    assert [cause["code"] for cause in console.run(runs[-1])["waiting"]] == ["queue_full"]
    (tmp_path / "go").touch()
    for run in runs:
        console.wait(run, "Completed")

    (tmp_path / "go").unlink()
    processes[first].terminate()
    assert processes[first].wait(30) == 0
    console.wait_online(first, online=False)
    runs = [console.submit(long) for _ in range(2)]
    assert {console.wait(run, "Processing")["agent"] for run in runs} == {second, third}
    console.start_agent(first, tokens[first])
    assert console.wait(console.submit(long), "Processing")["agent"] == first
    (tmp_path / "go").touch()


def test_a_drained_agent_finishes_its_run_and_takes_no_other(console, tmp_path):
    name, token = console.add_agent()
    console.start_agent(name, token)
    job = console.job(until_exists(tmp_path / "go"), queue=console.queue(agents=[name]))
    running = console.submit(job)
    console.wait(running, "Processing")
    console.post(f"agents/{name}/drain/")
    waiting = console.submit(job)
    (tmp_path / "go").touch()
    console.wait(running, "Completed")
    assert [cause["code"] for cause in console.run(waiting)["waiting"]] == ["no_agent"]
    console.post(f"agents/{name}/resume/")
    assert console.wait(waiting, "Completed")["agent"] == name


def test_a_second_agent_on_one_token_is_refused_until_the_first_has_gone(console, tmp_path):
    name, token = console.add_agent()
    first = console.start_agent(name, token)
    second = console.start_agent(name, token, data=tmp_path / "second", wait=False)
    log = console.home / f"{name}.log"
    wait_for(lambda: "Another agent is connected" in log.read_text())
    job = console.job("echo $PPID", agent=name)
    assert printed_pids(console, console.submit(job)) == [first.pid]
    first.terminate()
    first.wait(30)
    console.wait_online(name)
    assert printed_pids(console, console.submit(job)) == [second.pid]


def test_an_agent_whose_token_is_replaced_exits_and_says_why(console):
    name, token = console.add_agent()
    agent = console.start_agent(name, token)
    console.post(f"agents/{name}/token/")
    assert agent.wait(30) == 1
    assert "does not know this token" in (console.home / f"{name}.log").read_text()


def test_a_run_sent_to_an_agent_as_it_leaves_goes_back_to_waiting(console, relay):
    name, token = console.add_agent()
    agent = console.start_agent(name, token, url=relay.url)
    relay.delivers = False
    run = console.submit(console.job("true", agent=name))
    console.wait(run, "Processing")
    agent.terminate()
    assert agent.wait(30) == 0
    console.wait(run, "Added", timeout=20)
