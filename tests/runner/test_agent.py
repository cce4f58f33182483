import contextlib
import json
import resource
import socket
import ssl

import psutil
import pytest
import trustme

from runner import protocol
from runner.dialling import ALLOW_HTTP, Settings
from runner.errors import AgentError
from runner.protocol import Forget, Heartbeat, Hello, Inventory, Leaving, Refused
from tests.runner.mock import TOKEN, MockConsole, alive, start
from tests.support.waiting import wait_for

pytestmark = pytest.mark.once

QUICK = "import runner.protocol as p; p.HEARTBEAT_SECONDS = 0.05; p.SILENCE_SECONDS = 1"


def gated(gate, then=""):
    return f"echo $$; until [ -e {gate} ]; do sleep 0.02; done; {then}"


def test_a_repeated_start_runs_once_even_in_another_life(mock, launch, tmp_path):
    mock.forgets = False
    first = launch()
    order = start(f"echo ran >> {tmp_path}/count; echo said; exit 5")
    mock.send(order, order)
    mock.result(order.key)
    mock.send(order)
    mock.run()
    first.kill()
    wait_for(lambda: not mock.connection)
    mock.results.clear()
    mock.output.clear()

    launch()
    mock.send(order)
    mock.run()
    assert (tmp_path / "count").read_text() == "ran\n"
    assert (mock.result(order.key).exit_code, mock.output[order.key]) == (5, b"said\n")
    assert order.key in mock.received(Inventory)[1].keys
    one, two = mock.received(Hello)
    assert one.journal == two.journal and one.life != two.life


def test_forgotten_runs_leave_nothing_behind(mock, launch):
    agent = launch()
    mock.run()
    descriptors = psutil.Process(agent.process.pid).num_fds()
    orders = [start(f"echo {n}") for n in range(100)]
    mock.send(*orders)
    assert all(mock.result(order.key).outcome == "completed" for order in orders)
    wait_for(lambda: not any((agent.data / "output").iterdir()))
    assert psutil.Process(agent.process.pid).num_fds() == descriptors
    assert not psutil.Process(agent.process.pid).children()
    assert agent.data.stat().st_mode & 0o077 == 0
    agent.process.terminate()
    assert agent.exit_code() == 0
    wait_for(lambda: not mock.connection)
    launch()
    wait_for(lambda: mock.connection)
    assert mock.received(Inventory)[-1].keys == []


def test_a_job_that_ends_while_the_link_is_cut_is_reported_whole(mock, launch, tmp_path):
    launch()
    key = mock.begin(gated(tmp_path / "go", "seq 3; exit 4"))
    [pid] = mock.pids(key)
    mock.refusal = Refused("Not now.")
    mock.cut()
    (tmp_path / "go").touch()
    wait_for(lambda: not alive(pid))
    mock.refusal = None
    assert (mock.result(key).exit_code, mock.output[key].decode()) == (4, f"{pid}\n1\n2\n3\n")


def test_forgetting_a_running_job_ends_it(shared):
    key = shared.begin("echo $$; sleep 60")
    [pid] = shared.pids(key)
    shared.send(Forget(key))
    assert shared.result(key).outcome == "stopped" and not alive(pid)


def test_a_silent_console_is_dialled_again(mock, launch):
    agent = launch(prelude=QUICK)
    wait_for(lambda: mock.received(Heartbeat))
    mock.answers = False
    wait_for(lambda: len(mock.received(Hello)) > 1)
    assert "has said nothing" in agent.log


def test_a_signal_lets_jobs_finish_and_a_second_stops_them(mock, launch, tmp_path):
    agent = launch()
    short, long = mock.begin(gated(tmp_path / "go")), mock.begin(gated(tmp_path / "never"))
    [pid] = mock.pids(long)
    agent.process.terminate()
    wait_for(lambda: mock.received(Leaving))
    crossed = mock.begin(f"touch {tmp_path}/crossed")
    (tmp_path / "go").touch()
    assert mock.result(short).outcome == "completed" and alive(pid)
    agent.process.terminate()
    assert "shut down" in mock.result(long).reason
    assert agent.exit_code() == 0 and not alive(pid)
    assert crossed not in mock.results and not (tmp_path / "crossed").exists()
    assert mock.reports[-1] == Inventory([])


def test_an_agent_leaves_when_it_has_been_idle_long_enough(mock, launch):
    assert launch(prelude=QUICK, idle_exit=0.2).exit_code() == 0
    assert mock.received(Leaving)


def test_local_outlives_its_console_only_while_jobs_run_and_its_next_life_tells_the_truth(mock, launch, tmp_path):
    local = launch(local=True)
    key = mock.begin(gated(tmp_path / "go", "exit 6"))
    mock.pids(key)
    mock.close()
    second = launch(local=True)
    assert second.exit_code() == 3 and second.log.startswith(f"Another agent is already running in {local.data}. ")

    with contextlib.closing(MockConsole()) as adopter:
        (local.data / "console.json").write_text(json.dumps({"url": adopter.url, "token": "new", "engines": 2}))
        wait_for(lambda: adopter.connection)
        assert adopter.request.headers["Authorization"] == "Bearer new"
        assert adopter.received(Inventory) == [Inventory([key])]
    (tmp_path / "go").touch()
    local.exit_code()

    with contextlib.closing(MockConsole()) as last:
        local = launch(last.url, local=True)
        assert last.result(key).exit_code == 6 and last.result(key).ago > 0
    assert local.exit_code() == 0


def test_a_disk_that_takes_nothing_starts_nothing_and_the_agent_recovers(mock, launch, tmp_path):
    agent = psutil.Process(launch().process.pid)
    mock.run()
    limits = agent.rlimit(resource.RLIMIT_FSIZE)
    agent.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    key = mock.begin(f"mkdir {tmp_path}/ran")
    wait_for(lambda: len(mock.received(Inventory)) == 2)
    assert (
        "cannot write its journal" in mock.received(Leaving)[0].trouble and key not in mock.received(Inventory)[1].keys
    )
    agent.rlimit(resource.RLIMIT_FSIZE, limits)
    wait_for(lambda: len(mock.received(Inventory)) == 3, "it to connect anew")
    assert mock.run("echo fine")[1] == "fine\n"
    assert not (tmp_path / "ran").exists()


def test_a_final_refusal_ends_the_agent_with_the_reason(mock, launch):
    mock.refusal = Refused("The token is wrong.", final=True)
    agent = launch()
    assert agent.exit_code() == 1
    assert agent.log.endswith("The console refused this agent: The token is wrong.\n") and agent.log.count("\n") == 1
    assert mock.request.path == protocol.SOCKET_PATH
    assert mock.request.headers[protocol.PROTOCOL_HEADER] == str(protocol.VERSION)


def test_a_refused_connection_is_explained_and_tried_again(launch):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        agent = launch(f"http://127.0.0.1:{port.getsockname()[1]}")
        wait_for(lambda: "the connection was refused" in agent.log)
        port.listen()
        port.settimeout(30)
        port.accept()[0].close()
    agent.process.terminate()
    assert agent.exit_code() == 0 and TOKEN not in agent.log


def test_the_consoles_certificate_is_verified(launch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with contextlib.closing(MockConsole(ssl=context)) as console:
        doubter = launch(console.url, local=True)
        assert doubter.exit_code() == 1 and "certificate is not trusted" in doubter.log and not console.reports
        launch(console.url, env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
        assert console.run("echo $SSL_CERT_FILE")[1] == f"{tmp_path}/ca.pem\n"


def test_plain_http_to_another_machine_must_be_allowed(monkeypatch):
    settings = Settings(" HTTP://console.example/ ", "token\r\n")
    with pytest.raises(AgentError, match="plain http"):
        settings.checked()
    monkeypatch.setenv(ALLOW_HTTP, "1")
    assert settings.checked() == Settings("http://console.example", "token")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings("console.example", "t"), "must look like"),
        (Settings("https://console.example:port", "t"), "must look like"),
        (Settings("https://console.example", " "), "token is empty"),
        (Settings("https://console.example", "t", 0), "from 1 to 1000 engines"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(AgentError, match=message):
        settings.checked()


def test_a_damaged_journal_is_reported_and_left_alone(launch, tmp_path):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent" / "journal.sqlite3").write_text("not a database" * 100)
    agent = launch()
    assert agent.exit_code() == 1 and agent.log.startswith("Cannot use the data directory")
    assert (tmp_path / "agent" / "journal.sqlite3").read_text() == "not a database" * 100
