import shutil
import tempfile
from pathlib import Path

import psycopg
import pytest
import trustme

from tests.production.slapd import Slapd
from tests.support.console import DATABASE_URL, unique
from tests.support.services import Postgres, program


def require(name):
    return program(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def postgres_url():
    """The suite's PostgreSQL, or one for these tests when the suite is on SQLite."""
    if DATABASE_URL:
        yield DATABASE_URL
        return
    require("initdb")
    home = Path(tempfile.mkdtemp(prefix="queueconsole-postgres-"))
    home.chmod(0o711)
    server = Postgres(home / "server").start()
    yield server.url
    server.stop()
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def empty_postgres(postgres_url):
    def create():
        name = unique("empty").replace("-", "_")
        with psycopg.connect(postgres_url, autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name}")
        return f"{postgres_url.rpartition('/')[0]}/{name}"

    return create


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """A folder with an authority, `ca.pem`, and its certificate for this machine: `fullchain.pem`, `privkey.pem`."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    issued = authority.issue_cert("localhost", "127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    issued.private_key_pem.write_to_path(folder / "privkey.pem")
    return folder


@pytest.fixture(scope="session")
def slapd(tmp_path_factory, certificates):
    pytest.importorskip("django_auth_ldap")
    require("slapd")
    server = Slapd(tmp_path_factory.mktemp("ldap") / "slapd", certificates).start()
    yield server
    server.stop()
