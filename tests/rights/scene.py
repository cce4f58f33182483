"""The people and objects that the rights matrix is walked over. A word in each name says who may see it."""

from datetime import date, timedelta
from functools import partial

from django.conf import settings
from django.test import Client
from django.utils import timezone

from agents.editing import save_agent
from core.credentials import save_credential
from core.models import ApiToken, AuditEntry, Right
from core.tokens import issue_token
from jobs.catalog.alerts import save_destination
from jobs.catalog.jobs import delete_job, save_job
from jobs.catalog.schedules import save_calendar
from jobs.catalog.skipping import skip
from jobs.models import DeletedJob, OutputChunk, Skip, Verdict
from runner.kept import Kept, KeptFile
from runner.protocol import MATCHED, FilePiece, Finished
from tests.support.world import World

TEAMS = "Crimson"  # in the name of what each holder has their one right on
OUTSIDERS = "Azure"  # in the name of what the outsider has every right on
HIDDEN = "Obsidian"  # in the name of what only the admin may see, though the team's objects use it and it uses them
PROPERTY = "Saffron"  # in the descriptions, source, variables and output of the team's objects
SECRET = "Vermilion"

KINDS = ("queue", "agent", "resource", "calendar", "credential", "folder", "job")
HOLDERS = frozenset(Right.values)
MONITOR = ("monitor", "monitor_jobs", "monitor_edit")


class Scene:
    """`objects` are found by names such as "queue", "spare queue" (which nothing uses) and "failed run"."""

    def __init__(self):
        self.world = world = World()
        self.people = {name: world.user(f"{name}-user", *MONITOR) for name in (*Right.values, "outsider")}
        self.people |= {"newcomer": world.user("newcomer"), "admin": world.admin}
        hidden, theirs = self.one_of_each(HIDDEN), self.one_of_each(OUTSIDERS)
        own, spare = self.team_objects(hidden), self.one_of_each(f"{TEAMS} spare", PROPERTY, folder="/Spare")
        for name in HOLDERS:
            group = world.group(f"{name}-holders")
            self.people[name].user.groups.add(group)
            for kind in KINDS:
                world.grant(self.people[name], spare[kind], name)
                if kind != "job":  # which has it from its folder
                    world.grant(group, own[kind], name)
        for obj in theirs.values():
            world.grant(self.people["outsider"], obj, *Right.values)
        self.tokens = {name: issue_token(world.admin, actor.user, "matrix") for name, actor in self.people.items()}
        self.sessions = {name: self.sign_in(actor) for name, actor in self.people.items()}
        self.objects = {
            **own,
            **{f"spare {kind}": obj for kind, obj in spare.items()},
            **self.runs(own["job"]),
            "deleted job": self.deleted_job(own["queue"]),
            **self.payment(own["queue"]),
            "schedule": own["job"].schedules.get(),
            "user": world.user("someone").user,
            "group": world.group("Auditors"),
            "destination": save_destination(world.admin, None, {"name": "on-call"}),
            "token": ApiToken.objects.get(user=world.admin.user),
            "audit entry": AuditEntry.objects.first(),
        }

    def one_of_each(self, word, description="", folder=None):
        world, admin = self.world, self.world.admin

        def named(kind):
            return {"name": f"{word} {kind}", "description": description}

        return {
            "queue": world.queue(f"{word} queue", description=description),
            "agent": save_agent(admin, None, named("agent")),
            "resource": world.resource(f"{word} resource", 9),
            "calendar": save_calendar(admin, None, named("calendar")),
            "credential": save_credential(admin, None, {**named("credential"), "secret": SECRET}),
            "folder": world.folder(f"/{word}", description=description),
            "job": world.job(f"{folder or f'/{word}'}/{word} job", description=description),
        }

    def team_objects(self, hidden):
        world, admin, said = self.world, self.world.admin, {"description": PROPERTY}
        self.played = world.agent(f"{TEAMS} agent", **said)
        own = {
            "agent": self.played.agent,
            "queue": world.queue(f"{TEAMS} queue", agents=[self.played.agent, hidden["agent"]], **said),
            "resource": world.resource(f"{TEAMS} resource", 9),
            "calendar": save_calendar(admin, None, {"name": f"{TEAMS} calendar", **said}),
            "credential": save_credential(admin, None, {"name": f"{TEAMS} credential", "secret": SECRET, **said}),
        }
        uses = {"queue": hidden["queue"], "resources": {hidden["resource"]: 1, own["resource"]: 1}}
        own["folder"] = world.folder(f"/{TEAMS}", **uses, **said)

        def using(some):
            schedules = [{"cron": "0 6 * * *", "calendar": some["calendar"]}]
            return {"associations": [some["queue"]], "execute_as": some["credential"], "schedules": schedules}

        upstream = world.job(f"/{HIDDEN}/Upstream", agent=own["agent"], resources={own["resource"]: 1}, **using(own))
        own["job"] = world.job(
            f"/{TEAMS}/{TEAMS} job",
            source=f"echo {PROPERTY}",
            queue=own["queue"],
            overlap="allow",
            fail_on_output=[PROPERTY],
            keep_files=[f"{PROPERTY}.csv"],
            secrets=[save_credential(admin, None, {"name": f"{HIDDEN} key", "secret": SECRET, "secret_name": "KEY"})],
            after=[upstream],
            triggers=[{"when": "any", "run": hidden["job"]}],
            **using(hidden),
            **said,
        )
        own["job"] = save_job(admin, own["job"], {"priority": 1})
        world.job(f"/{HIDDEN}/Reference", reference=own["job"])
        skip(admin, own["job"], PROPERTY, day=date(2040, 1, 19))
        Skip.objects.create(job=own["job"], reason=PROPERTY, first_at=timezone.now(), last_at=timezone.now())
        return own

    def deleted_job(self, queue):
        job = self.world.job(f"/{TEAMS}/{TEAMS} deleted", description=PROPERTY, queue=queue)
        pk = job.pk
        delete_job(self.world.admin, job)
        return DeletedJob.objects.get(pk=pk)

    def runs(self, job):
        """The failed run triggers a hidden one. The running one is out of contact, so that it can be abandoned."""
        world, submit = self.world, partial(self.world.submit, job, variables={"colour": PROPERTY})
        failed, running = submit(), submit()
        world.dispatch()
        kept = Kept([KeptFile(f"{PROPERTY}.csv", len(PROPERTY))], [PROPERTY])
        ended = Finished(failed.key, "failed", 0, MATCHED, matched_line=PROPERTY, kept=kept)
        self.played.say(FilePiece(failed.key, 0, PROPERTY.encode()), ended)
        failed.refresh_from_db()
        OutputChunk.objects.create(run=failed, start=0, end=len(PROPERTY), data=PROPERTY.encode())
        self.played.disconnect()
        held = submit(held=True, start_at=timezone.now() + timedelta(days=1))
        waiting = submit()
        runs = {"failed run": failed, "running run": running, "waiting run": waiting, "held run": held}
        dated = {"business_date": failed.business_date, "due_at": failed.due_at, "deadline": timezone.now()}
        Verdict.objects.create(job=job, run=failed, met=False, **dated)
        runs["awaiting run"] = submit(business_date=date(2026, 1, 5))  # it waits for the hidden upstream job
        batches = {"running": waiting.batch, "failed": failed.batch, "awaiting": runs["awaiting run"].batch}
        return runs | {f"{name} batch": batch for name, batch in batches.items()}

    def payment(self, queue):
        """Everyone but the admin, who submits it, is in the group that approves it."""
        group = self.world.group("Approvers")
        group.user_set.set(actor.user for name, actor in self.people.items() if name != "admin")
        job = self.world.job(f"/{TEAMS}/Payment", queue=queue, approval={"by": group}, parameters=[{"name": "sum"}])
        return {"payment job": job, "unapproved run": self.world.submit(job, variables={"sum": "5"})}

    @staticmethod
    def sign_in(actor):
        client = Client()
        client.force_login(actor.user, "django.contrib.auth.backends.ModelBackend")
        return client.cookies[settings.SESSION_COOKIE_NAME].value
