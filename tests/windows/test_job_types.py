import json

import pytest

from runner.protocol import Hello
from tests.windows.stand_ins import LOGON, PASSWORD

pytestmark = [pytest.mark.slow, pytest.mark.once]

TEXT = "Grüße ✓ Привет 日本語"


def python(console, source, **fields):
    result, output = console.run(source, type="python", **fields)
    assert result.outcome == "completed", (result, output)
    return output


def test_the_agent_reports_what_windows_can_run(shared):
    hello = shared.received(Hello)[0]
    assert (hello.types, hello.later_types) == (["powershell", "python", "url"], ["cmd"])


def test_python_prints_and_reads_any_script(shared):
    output = python(shared, f"import os\nprint('{TEXT} 🙂')\nprint(os.environ['QC_VAR_A'])", env={"QC_VAR_A": TEXT})
    assert output == f"{TEXT} 🙂\r\n{TEXT}\r\n"


def test_each_run_has_a_console_of_its_own_in_utf_8(shared):
    source = "from ctypes import windll as w; k = w.kernel32; print(k.GetConsoleCP(), k.GetConsoleOutputCP())"
    assert python(shared, source + "; k.SetConsoleOutputCP(850)") == python(shared, source) == "65001 65001\r\n"


def test_a_batch_file_is_saved_as_cmd_needs_it_and_prints_any_variable(shared, wine):
    """Wine's cmd.exe reads the file itself in the OEM code page, so the text in the source is checked as bytes."""
    source = f"goto later\necho {TEXT}\n:later\ncopy %0 C:\\saved.cmd >nul\necho %QC_VAR_A%"
    result, output = shared.run(source, type="cmd", env={"QC_VAR_A": TEXT})
    assert (result.outcome, output) == ("completed", f"{TEXT}\r\n")
    assert (wine.drive_c / "saved.cmd").read_bytes() == f"{source}\n".replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("source", "code", "reason"),
    [
        ("", 0, ""),
        ("if 1==1 (\n  exit /b 7\n)\necho not reached", 7, "Exited with code 7"),
        ("cmd /c exit 3 || exit /b 1\necho not reached", 1, "Exited with code 1"),
        # In place of a bare `exit /b`, which on Wine 8 sets the error level to 0.
        ("cmd /c exit 3 || goto :eof\necho not reached", 3, "Exited with code 3"),
        ("no-such-program", 9009, "Exited with code 9009 (a command was not found)"),
        ("exit /b -1", 2**32 - 1, "Exited with code -1"),
        ("exit /b -1073741819", 0xC0000005, "Exited with code 0xC0000005 (access violation)"),
        ("exit /b -2147024891", 0x80070005, "Exited with code 0x80070005"),
    ],
)
def test_exit_codes_read_sensibly(shared, source, code, reason):
    result, _ = shared.run(source, type="cmd")
    assert (result.exit_code, result.reason) == (code, reason)


@pytest.mark.parametrize(
    ("source", "code", "printed"),
    [
        ("echo a\ncmd /c exit 3\ncmd /c echo b", 3, "a"),
        ("rem errorlevel\nif 1==2 (echo a || exit /b 1)\ncmd /c exit -1\ncmd /c echo b", 2**32 - 1, ""),
        ("for %%n in (0 4 0) do (\n  echo %%n\n  cmd /c exit %%n\n)\ncmd /c echo b", 4, "0 4"),
        ("if 1==2 (\n  echo a\n) else (\n  cmd /c exit 5\n  echo b\n)", 5, ""),
        ("call :load\necho b\nexit /b 0\n:load\ncmd /c exit 6\necho c", 6, ""),
        ("set A=1\necho a ^\nb\nfor %%n in (\n  c\n  d\n) do echo %%n\n:: the end\n", 0, "a b c d"),
        ("cmd /c exit 3\nif errorlevel 8 exit /b 1\ncmd /c echo b", 0, "b"),
        ("cmd /c exit 3 || echo a\ncmd /c echo b", 0, "a b"),
    ],
)
def test_a_batch_file_stops_at_a_failing_line_unless_it_handles_failures(shared, source, code, printed):
    result, output = shared.run(source, type="cmd")
    own, _, note = output.partition("[")
    assert (result.exit_code, own.split(), "the script stops" in note) == (code, printed.split(), bool(code))


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("cmd /c exit 1\necho b", "failed"),
        ("echo a\ncmd /c exit 1\nrem the end", "completed"),
        ("echo a\nexit /b 1\necho b", "completed"),
        ("cmd /c exit 1\nexit /b %ERRORLEVEL%", "completed"),
    ],
)
def test_a_success_code_does_not_excuse_a_batch_file_that_was_cut_short(shared, source, outcome):
    result, _ = shared.run(source, type="cmd", success_codes=[0, 1])
    assert (result.outcome, result.exit_code) == (outcome, 1)


def test_a_value_never_becomes_a_command(shared):
    job = {"type": "cmd", "env": {"QC_VAR_A": "a & echo b"}}
    result, output = shared.run("echo %QC_VAR_A%", **job)
    assert (result.outcome, output) == ("failed", "") and "QC_VAR_A holds '&'" in result.reason
    assert shared.run('echo "%QC_VAR_A%"', **job)[1] == '"a & echo b"\r\n'
    assert shared.run("setlocal EnableDelayedExpansion\necho !QC_VAR_A!", **job)[1] == "a & echo b\r\n"


def test_a_job_gets_the_variables_that_windows_needs_and_none_of_the_agents(shared):
    given = {"Path": r"C:\tools;%Path%", "temp": r"C:\scratch", "QC_VAR_LONG": "é" * 16_000}
    env = json.loads(python(shared, "import json, os; print(json.dumps(dict(os.environ)))", env=given))
    assert {"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA"} <= env.keys()
    assert r"\bin;C:\tools;C:\windows\system32" in env["PATH"]
    assert (env["TEMP"], env["QC_VAR_LONG"]) == (r"C:\scratch", given["QC_VAR_LONG"])
    assert not {"QUEUECONSOLE_DATABASE_URL", "QUEUECONSOLE_AGENT_TOKEN"} & env.keys()


def test_standard_input_is_empty_and_much_output_arrives_whole(shared):
    source = "import sys; assert not sys.stdin.read(); sys.stdout.buffer.write(bytes(range(128)) * 40_000)"
    assert python(shared, source).encode() == bytes(range(128)) * 40_000


def test_a_secret_is_masked(shared):
    assert shared.run("echo %S%", type="cmd", env={"S": TEXT}, secrets=[TEXT])[1] == "***\r\n"


def test_working_directories(shared, wine):
    (wine.drive_c / "Données & co").mkdir()
    assert shared.run("cd", type="cmd", working_directory="C:/Données & co")[1] == "C:\\Données & co\r\n"
    (wine.share / "here.txt").write_text("on the share")
    on_share = {"working_directory": r"\\files\share"}
    assert python(shared, "print(open('here.txt').read())", **on_share) == "on the share\r\n"
    assert "cannot start in the network path" in shared.run("del *.tmp", type="cmd", **on_share)[0].reason
    assert "does not exist" in shared.run("cd", type="cmd", working_directory=r"C:\nowhere")[0].reason
    result, output = shared.run("print(1)", type="python", working_directory=r"\\files\share\nowhere")
    assert result.exit_code is None and "could not be started" in result.reason and r"\\files\share\nowhere" in output


@pytest.mark.parametrize("account", [r"CORP\batch", "batch", "batch@corp.example"])
def test_execute_as_logs_on_with_the_password(shared, account):
    source = "import os; print(os.getcwd() == os.environ['USERPROFILE'], '✓')"
    assert python(shared, source, account=account, password=PASSWORD) == "True ✓\r\n"


def test_without_pwsh_windows_powershell_gets_the_script_with_a_byte_order_mark(shared, wine):
    """Wine's own powershell.exe does nothing, so a program that shows what it was given takes its place."""
    folder = wine.drive_c / "stand-in"
    folder.mkdir()
    (folder / "show.py").write_text("import sys\ndef main(): print(sys.argv[1:-2], open(sys.argv[-1], 'rb').read())")
    wine.run(
        "-c", "from distlib.scripts import ScriptMaker as M; M(None, 'C:/stand-in').make('powershell = show:main')"
    )
    script = "'é'"
    _, output = shared.run(script, type="powershell", env={"PATH": r"C:\stand-in", "PYTHONPATH": r"C:\stand-in"})
    options = ["-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]
    assert output == f"{options} {script.encode('utf-8-sig')}\r\n"


def test_execute_as_says_why_it_cannot_log_on(shared):
    wrong, _ = shared.run("echo ran", type="cmd", account="batch", password="wrong")
    assert wrong.reason.startswith('The agent could not log on as "batch": The user name or password is incorrect.')
    assert "needs the password" in shared.run("echo ran", type="cmd", account="batch")[0].reason


def test_the_agents_own_account_needs_no_password(shared):
    own = shared.run("echo %USERNAME%", type="cmd")[1]
    assert shared.run("echo %USERNAME%", type="cmd", account=own.strip())[1] == own


def test_a_slow_logon_holds_up_neither_other_runs_nor_its_timeout(shared):
    slow = shared.begin("echo ran", type="cmd", account="slow", password=PASSWORD, timeout=1)
    assert shared.run("echo other", type="cmd")[1] == "other\r\n"
    assert shared.result(slow).outcome == "timeout"


def test_every_thread_that_reads_files_takes_on_the_account(wine):
    program = f"""{LOGON}
import threading
from runner.system import system
from runner.windows.logon import log_on
def has_token():
    try:
        return bool(win32security.OpenThreadToken(win32api.GetCurrentThread(), win32con.TOKEN_QUERY, True))
    except pywintypes.error:
        return False
print(has_token())
account = log_on("batch", {PASSWORD!a})
system.become(account)
print(has_token())
threading.Thread(target=lambda: print(has_token())).start()
"""
    assert wine.run("-c", program).stdout.split() == ["False", "True", "True"]
