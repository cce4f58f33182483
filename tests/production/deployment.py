"""The files in deploy/, run as they are but for paths, ports and passwords: two web processes, Celery, nginx, Local."""

import os
import secrets
import shlex
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.console import Console
from tests.support.services import Redis, program
from tests.support.waiting import free_port, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
NGINX = """
daemon off;
master_process off;
pid {home}/nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary}
    {site}
}}
"""


def adapted(file, replacements):
    text = (DEPLOY / file).read_text()
    for old, new in replacements.items():
        text = text.replace(old, str(new))
    return text


def assignments(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line and not line.startswith("#"))


class Deployment(Console):
    def __init__(self, home, database_url, certificates):
        self.home, self.certificates = home, certificates
        self.data, self.process, self.agents, self.token = home / "data", None, [], None
        self.ports, self.plain_port, self.tls_port = [free_port(), free_port()], free_port(), free_port()
        self.url, self.redis = f"https://localhost:{self.tls_port}", Redis(home / "redis").start()
        self.trust = ssl.create_default_context(cafile=certificates / "ca.pem")
        self.account = {"PATH": os.environ["PATH"], "HOME": str(home), "SSL_CERT_FILE": str(certificates / "ca.pem")}
        self.env = self.account | assignments((DEPLOY / "queueconsole.env").read_text())
        self.env |= {
            "QUEUECONSOLE_PUBLIC_URL": self.url,
            "QUEUECONSOLE_DATABASE_URL": database_url,
            "QUEUECONSOLE_REDIS_URL": self.redis.url,
            "QUEUECONSOLE_SECRET_KEY": secrets.token_urlsafe(48),
            "QUEUECONSOLE_DATA": str(self.data),
        }
        self.units = {}

    def start(self):
        self.start_nginx()
        for port in self.ports:  # together, on an empty database
            self.start_unit(f"web@{port}")
        self.start_unit("worker")
        for port in self.ports:
            wait_for(lambda port=port: self.answers(port), f"the web process on {port}; see {self.home}", 120)
        self.start_unit("beat")
        self.token = self.command("token", "admin").stdout.strip()
        self.password = self.command("password", "admin").stdout.strip()
        self.api = self.client(self.token)
        (self.home / "token").write_text(self.command("local-token").stdout)
        self.start_unit("agent")
        self.wait_online("Local")
        return self

    def answers(self, port):
        assert self.units[f"web@{port}"].poll() is None, (self.home / f"web@{port}.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False, verify=False).status_code == 200

    def start_unit(self, name):
        template, at, instance = name.partition("@")
        places = {
            "%i": instance,
            "/opt/queueconsole/bin": Path(sys.executable).parent,
            "${CREDENTIALS_DIRECTORY}": self.home,
            "/var/lib/queueconsole-agent": self.home / "agent",
            "/var/backups/queueconsole": self.home,
            "https://console.example.com": self.url,
            "$$": "$",
            "%%": "%",
        }
        unit = assignments(adapted(f"systemd/queueconsole-{template}{at}.service", places))
        env = self.env if "EnvironmentFile" in unit else self.account | assignments(unit["Environment"])
        return self.spawn(name, shlex.split(unit["ExecStart"]), env)

    def start_nginx(self):
        places = {
            "127.0.0.1:8001 ": f"127.0.0.1:{self.ports[0]} ",
            "127.0.0.1:8002 ": f"127.0.0.1:{self.ports[1]} ",
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen 443 ": f"listen 127.0.0.1:{self.tls_port} ",
            "/etc/ssl/queueconsole": self.certificates,
        }
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {self.home}/{kind};" for kind in kinds)
        config = self.home / "nginx.conf"
        config.write_text(NGINX.format(home=self.home, temporary=temporary, site=adapted("nginx.conf", places)))
        self.spawn("nginx", [program("nginx"), "-e", "stderr", "-c", config], self.account)

    def spawn(self, name, argv, env):
        with (self.home / f"{name}.log").open("ab") as log:
            self.units[name] = process = subprocess.Popen(argv, env=env, stdout=log, stderr=log, cwd="/")
        self.agents.append(process)  # which `close` ends
        return process

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        options = {"timeout": 60, "trust_env": False, "verify": self.trust}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, **options)

    def close(self):
        super().close()
        self.redis.stop()
