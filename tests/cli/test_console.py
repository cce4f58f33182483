"""The commands that run on the console's machine, and signing in with what they print."""

from tests.support.console import unique
from tests.support.waiting import free_port


def test_a_new_token_signs_in_and_a_wrong_one_saves_nothing(cli, console):
    assert "does not accept this token" in cli.fails("login", "--url", console.url, stdin="wrong\n")
    assert "Not signed in" in cli.fails("queue", "list")

    token = console.command("token", "admin", "--data", console.data, env={"QUEUECONSOLE_DATA": "elsewhere"}).stdout
    assert cli.ok("login", "--url", console.url, stdin=token) == f"Signed in to {console.url} as admin.\n"
    assert "Default" in cli.ok("queue", "list")


def test_password_prints_a_new_one_for_a_user_who_exists(console):
    name = unique("user")
    refused = console.command("password", name, check=False)
    assert (refused.returncode, refused.stdout) == (1, "") and name in refused.stderr

    console.apply(users=[{"name": name}])
    (password,) = console.command("password", name).stdout.split()
    assert len(password) >= 12


def test_a_mistyped_data_directory_is_not_made(cli):
    assert "There is no console in" in cli.fails("token", "admin", "--data", "typo")
    assert not (cli.home / "typo").exists()


def test_serve_on_a_port_in_use_makes_nothing(cli, console):
    assert "already in use" in cli.fails("serve", "--data", "new", "--bind", f"127.0.0.1:{console.port}")
    assert not (cli.home / "new").exists()


def test_a_second_serve_on_one_data_directory_leaves_the_first_alone(cli, console):
    assert "already running" in cli.fails("serve", "--data", console.data, "--bind", f"127.0.0.1:{free_port()}")
    console.wait(console.submit(console.job("true")), "Completed")


def test_an_agent_takes_its_token_from_a_file_and_says_when_it_has_none(cli, console):
    assert "no token" in cli.fails("agent", "--url", console.url)

    name, token = console.add_agent()
    (cli.home / "token").write_text(f"\ufeff{token}\r\n")
    cli.start("agent", "--token-file", "token", "--engines", 2, QUEUECONSOLE_URL=console.url)
    console.wait_online(name)
    assert (cli.home / ".local/share/queueconsole-agent").is_dir()
