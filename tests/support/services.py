"""A private PostgreSQL and Redis on loopback.

eval "$(python -m tests.support.services start DIR)"    # exports the two URLs
python -m tests.support.services stop DIR
"""

import glob
import os
import pwd
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.waiting import free_port, listening, wait_for


def program(name):
    folders = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ.get("PATH", ""), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders))


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self, home):
        self.home, self.port, self.process, self.account = Path(home), free_port(), None, {}
        self.home.mkdir(parents=True)

    def spawn(self, *argv):
        with (self.home / "log").open("ab") as log:
            self.process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True, **self.account
            )
        (self.home / "pid").write_text(str(self.process.pid))

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    """With stock settings. As root it runs as `nobody`, who must be able to reach `home`."""

    stop_signal = signal.SIGINT

    def __init__(self, home):
        super().__init__(home)
        self.url = f"postgresql://console@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.home, nobody.pw_uid, nobody.pw_gid)
        options = ["-U", "console", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        argv = [program("initdb"), "-D", self.home / "data", *options]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, cwd="/", **self.account)

    def start(self):
        self.spawn(program("postgres"), "-D", self.home / "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        wait_for(lambda: subprocess.call([program("pg_isready"), "-q", "-d", self.url]) == 0, "PostgreSQL")
        return self


class Redis(Server):
    def __init__(self, home):
        super().__init__(home)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        self.spawn(program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", "")
        wait_for(lambda: listening(self.port), "Redis")
        return self


def main(action, folder):
    home = Path(folder).absolute()
    if action == "start":
        print(f"export QUEUECONSOLE_DATABASE_URL={Postgres(home / 'postgres').start().url}")
        print(f"export QUEUECONSOLE_REDIS_URL={Redis(home / 'redis').start().url}")
        return
    for name in ("postgres", "redis"):
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((home / name / "pid").read_text()), signal.SIGINT)
        wait_for(lambda name=name: not (home / name / "data/postmaster.pid").exists(), f"{name} to stop")
        shutil.rmtree(home / name, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
