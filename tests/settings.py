"""The product's settings, with a throw-away data directory. The same two URLs choose PostgreSQL and Redis."""

import atexit
import os
import shutil
import tempfile

_data = tempfile.mkdtemp(prefix="queueconsole-tests-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)
os.environ["QUEUECONSOLE_DATA"] = _data

from queueconsole.settings import *  # noqa: E402, F403
from queueconsole.settings import ALLOWED_HOSTS, DATABASES  # noqa: E402

# A file, because threads share an in-memory database in ways that they never share the real one.
_on_sqlite = "sqlite" in DATABASES["default"]["ENGINE"]
DATABASES["default"]["TEST"] = {"NAME": f"{_data}/test.sqlite3" if _on_sqlite else f"test_{os.getpid()}"}
ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file
