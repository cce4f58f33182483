"""Celery on Redis: prefork, acks_late, prefetch 1, no gossip, mingle or heartbeat.

celery         results in Redis, stock snapshots (a crash can lose jobs)
celery-fsync   the same with appendonly and appendfsync always
celery-django  fsynced broker; django-celery-results on PostgreSQL, with track_started,
               result_extended and persistent connections
"""

import json
from urllib.parse import urlsplit

from celery import Celery
from job import run_command
from peer import Peer
from redis import Redis
from sandbox import Sandbox


def set_up_django(database: str) -> None:
    import django
    from django.conf import settings

    url = urlsplit(database)
    default = {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], "CONN_MAX_AGE": None}
    default |= {"USER": url.username, "HOST": url.hostname, "PORT": str(url.port)}
    settings.configure(INSTALLED_APPS=["django_celery_results"], DATABASES={"default": default})
    django.setup()


def migrate(database: str) -> None:
    from django.core.management import call_command

    set_up_django(database)
    call_command("migrate")


def make_app(broker: str, database: str | None) -> Celery:
    if database:
        set_up_django(database)
    app = Celery("bench", broker=broker, backend="django-db" if database else broker)
    app.conf.update(
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        result_expires=None,
        task_track_started=bool(database),
        result_extended=bool(database),
    )
    app.task(name="job")(run_command)
    return app


def work(broker: str, database: str | None, limit: int) -> None:
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    make_app(broker, database).worker_main(["worker", "--pool=prefork", f"--concurrency={limit}", *quiet])


class Adapter(Peer):
    packages = ("celery", "kombu", "redis", "django", "django-celery-results")

    def __init__(self, box: Sandbox, variant: str) -> None:
        super().__init__(box, variant)
        self.broker = box.redis(fsync=variant != "celery")
        self.database = box.postgres() if variant == "celery-django" else None
        if self.database and box.spawn_call(migrate, self.database).wait():
            raise RuntimeError("migrate failed")
        self.app = make_app(self.broker, self.database)
        self.redis = Redis.from_url(self.broker)

    def resume(self) -> None:
        self.worker = self.box.spawn_call(work, self.broker, self.database, self.limit)

    def submit(self, command: str) -> None:
        self.app.tasks["job"].delay(command)

    def succeeded(self) -> int:
        if self.database:
            return self.box.sql_count(self.database, "django_celery_results_taskresult where status = 'SUCCESS'")
        keys = self.redis.keys("celery-task-meta-*")
        return sum(json.loads(value)["status"] == "SUCCESS" for value in self.redis.mget(keys) if value)
