import os
import pwd
import shutil

import psutil
import pytest

from tests.execution.parts import until_exists
from tests.support.console import unique
from tests.support.waiting import wait_for

SECRET = "correct/horse battery"


def credential(console, **fields):
    name = unique("credential")
    console.post("credentials/", {"name": name, **fields})
    return name


def completed(console, source, submission=None, **fields):
    run = console.wait(console.submit(console.job(source, **fields), **submission or {}))
    output = console.output(run["id"])
    assert run["status"] == "Completed", (run["reason"], output)
    return run, output


@pytest.fixture
def window(console):
    """A queue, and a credential whose console user may start and stop it."""
    user = unique("user")
    console.apply(users=[{"name": user}])
    return console.queue(acl=[{"user": user, "rights": ["inquire", "manage"]}]), credential(console, user=user)


def test_output_is_stored_as_the_bytes_that_were_printed(console):
    _, output = completed(console, r"printf '\377\376\0\303'; sleep 0.1; printf '\274'")
    assert output == b"\xff\xfe\0\xc3\xbc"


def test_a_python_job_learns_about_its_run(console):
    source = "import os\r\nfor name in 'RUN_ID JOB QUEUE AGENT VAR_REGION'.split(): print(os.environ['QC_' + name])"
    run, output = completed(console, source, type="python", variables={"region": "süd"})
    assert output.decode().splitlines() == [str(run["id"]), run["job"], "Default", "Local", "süd"]


def test_a_url_job_gets_variables_percent_encoded_and_a_secret_in_its_headers(console):
    name = unique("a queue & more?#")
    console.apply(queues=[{"name": name}])
    request = {"url": console.url + "/api/v1/queues/${name}/", "headers": {"Authorization": "Bearer ${QC_SECRET}"}}
    signed_in = credential(console, secret=console.token)
    _, output = completed(console, "", type="url", variables={"name": name}, execute_as=signed_in, **request)
    assert name.encode() in output
    anonymous = console.submit(console.job("", type="url", url=f"{console.url}/api/v1/queues/"))
    assert "401" in console.wait(anonymous, "Failed")["reason"]


def test_variables_cannot_change_what_a_job_executes(console, tmp_path):
    variables = {"a": "$(touch x)", "b": "`touch x`; touch x", "LD_PRELOAD": "/no/such.so", "PATH": "/nowhere"}
    source = 'echo $QC_VAR_A "$QC_VAR_B" "[$LD_PRELOAD]" $QC_VAR_LD_PRELOAD | cat'
    _, output = completed(console, source, {"variables": variables}, working_directory=str(tmp_path))
    assert output == b"$(touch x) `touch x`; touch x [] /no/such.so\n" and not (tmp_path / "x").exists()


def test_a_jobs_environment_holds_nothing_of_the_consoles_or_the_agents(console):
    name, token = console.add_agent()
    console.start_agent(name, token, env={"AWS_SECRET_ACCESS_KEY": "leaked"})
    own = {"QUEUECONSOLE_URL", "QUEUECONSOLE_TOKEN", "QUEUECONSOLE_PYTHON", "QUEUECONSOLE_RUN_KEY"}
    for agent in ("Local", name):
        output = completed(console, "env", agent=agent)[1].decode()
        assert {line.split("=")[0] for line in output.splitlines() if line.startswith("QUEUECONSOLE")} == own
        assert not any(secret in output for secret in ("qca_", "leaked", str(console.data), "postgresql://"))


def test_a_secret_reaches_the_job_and_shows_nowhere(console, tmp_path):
    halves = 'printf %s "${PASSWORD% *}"; sleep 0.1; echo " ${PASSWORD#* }"'
    source = f'echo $$; printf %s "$PASSWORD" > {tmp_path}/got; {halves}; {until_exists(tmp_path / "go")}'
    name = credential(console, secret=SECRET, secret_name="PASSWORD")
    run = console.submit(console.job(source, execute_as=name))
    wait_for(lambda: console.output(run).count(b"\n") == 2)
    pid, live = console.output(run).split()
    assert live == b"***" and (tmp_path / "got").read_text() == SECRET
    job = psutil.Process(int(pid))
    assert "horse" not in str([job.cmdline(), job.parent().cmdline()])
    (tmp_path / "go").touch()
    console.wait(run, "Completed")

    for path in (f"runs/{run}/", f"runs/{run}/log/", f"credentials/{name}/", "credentials/", "export/", "audit/"):
        assert "horse" not in console.api.get(path).raise_for_status().text
    for file in [console.log, *filter(os.path.isfile, console.data.rglob("*"))]:
        assert SECRET.encode() not in file.read_bytes(), file


def test_a_jobs_token_sets_its_variables_and_nothing_else_and_dies_with_the_run(console, window, tmp_path):
    queue, _ = window
    follower = console.job('echo "$QC_VAR_ROWS"')
    source = f"""queueconsole set rows '12 345'
    printf %s "$QUEUECONSOLE_TOKEN" > {tmp_path}/token
    if queueconsole queue stop {queue}; then exit 1; fi"""
    run, _ = completed(console, source, triggers=[{"when": "success", "run": follower}])
    assert run["variables"] == {"rows": "12 345"} and console.get(f"queues/{queue}/")["started"]
    [triggered] = console.get(f"runs/?job={follower}")["results"]
    console.wait(triggered["id"], "Completed")
    assert console.output(triggered["id"]) == b"12 345\n"
    assert console.client((tmp_path / "token").read_text()).get(f"runs/{run['id']}/").status_code == 401


def test_a_job_with_a_console_user_stops_a_queue_and_does_not_wait_for_itself(console, window):
    queue, execute_as = window
    completed(console, f"queueconsole queue stop {queue} --wait", queue=queue, execute_as=execute_as)
    assert not console.get(f"queues/{queue}/")["started"]


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_the_powershell_module_works_as_it_is(console, window):
    queue, execute_as = window
    console.apply(queues=[{"name": (other := unique("queue"))}])
    source = f"""Set-QCVariable '#queue' '-a "quoted" välue'
    Stop-QCQueue {queue} -Wait
    try {{ Stop-QCQueue {other} }} catch {{ Write-Output refused }}"""
    run, output = completed(console, source, type="powershell", execute_as=execute_as)
    assert run["variables"] == {"#queue": '-a "quoted" välue'} and b"refused" in output
    assert [console.get(f"queues/{name}/")["started"] for name in (queue, other)] == [False, True]
    completed(console, f"Start-QCQueue {queue}", type="powershell", execute_as=execute_as)
    assert console.get(f"queues/{queue}/")["started"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch accounts")
def test_execute_as_runs_under_the_account_and_away_from_the_consoles_data(console):
    source = f"id -u; test ! -r {console.data}/local/console.json"
    _, output = completed(console, source, execute_as=credential(console, os_account="nobody"))
    assert int(output) == pwd.getpwnam("nobody").pw_uid


def test_an_unknown_account_fails_the_run_in_plain_words(console):
    run = console.submit(console.job("true", execute_as=credential(console, os_account="no-such-person")))
    assert console.wait(run, "Failed")["reason"] == 'The agent\'s machine has no account named "no-such-person".'
