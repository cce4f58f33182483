"""A console in the test's own process: the real use cases and dispatcher, a clock to set, and agents played by hand."""

from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from agents.editing import issue_agent_token, save_agent
from agents.models import Agent
from core import accounts
from core.acl import Ace, grant
from core.actor import SCHEDULER, Actor
from core.models import Right, User
from jobs.catalog.folders import save_folder
from jobs.catalog.jobs import save_job
from jobs.catalog.queues import save_queue
from jobs.dispatch import ticking
from jobs.dispatch.connections import Closed, Connection
from jobs.dispatch.dispatcher import Dispatcher
from jobs.models import Run
from jobs.runs.submitting import submit
from jobs.submission import Submission
from queues.resources import save_resource
from runner import protocol
from runner.build import BUILD
from runner.features import FEATURES

PASSWORD = "a long test password"
TYPES = ["shell", "python", "powershell", "url"]


class PlayedAgent:
    """Speaks the protocol to the dispatcher, but starts no process: the test says how each run ends."""

    def __init__(self, world, agent, engines=16, types=TYPES):
        self.world, self.agent, self.engines, self.types = world, agent, engines, types
        self.token = issue_agent_token(SCHEDULER, agent)
        self.journal, self.life = f"journal-{agent.pk}", "first"
        self.features = list(FEATURES)
        self.program = {"build": BUILD, "reloads": True}
        self.orders, self.keys = [], set()

    def connect(self):
        self.connection = Connection(self.token, self._obey)
        self.say(
            protocol.Hello(self.journal, self.life, self.engines, self.types, features=self.features, **self.program)
        )
        self.say(protocol.Inventory(sorted(self.keys)))
        return self

    def disconnect(self):
        self.say(Closed())

    def say(self, *reports):
        self.world.dispatcher.receive(self.connection, reports)
        self.world.dispatch()

    def _obey(self, orders):
        self.orders += orders
        self.keys |= {order.key for order in orders if isinstance(order, protocol.Start)}
        self.keys -= {order.key for order in orders if isinstance(order, protocol.Forget)}

    def told(self, kind):
        return [order for order in self.orders if isinstance(order, kind)]


class World:
    def __init__(self):
        self.dispatcher, self.agents = Dispatcher(), {}
        self.now = None  # set it to stop the clock there
        self.admin = self.user("admin", is_superuser=True)

    @cached_property
    def local(self):
        """Local connects when it is first mentioned, or on the first `dispatch` of a world without agents."""
        self.agents[Agent.local().pk] = played = PlayedAgent(self, Agent.local())
        return played.connect()

    def user(self, name, *privileges, groups=(), **fields):
        """An Actor. Its user's password is PASSWORD."""
        changes = {"name": name, "privileges": privileges, "groups": groups, "password": PASSWORD, **fields}
        return Actor(accounts.save_user(SCHEDULER, None, changes))

    def group(self, name, *privileges):
        return accounts.save_group(self.admin, None, {"name": name, "privileges": privileges})

    def grant(self, holder, obj, *rights):
        grant(self.admin, obj, Ace(holder.user if isinstance(holder, Actor) else holder, frozenset(map(Right, rights))))

    def fresh(self, actor):
        """An actor remembers rights for one request; this is the next request."""
        return Actor(User.objects.get(pk=actor.user.pk))

    def queue(self, name, **fields):
        return save_queue(self.admin, None, {"name": name, **fields})

    def resource(self, name, quantity):
        return save_resource(self.admin, None, {"name": name, "quantity": quantity})

    def folder(self, path, **fields):
        return save_folder(self.admin, None, {"path": path, **fields})

    def job(self, path, **fields):
        source = {} if fields.keys() & {"reference", "url"} else {"source": "true"}
        return save_job(self.admin, None, {"path": path, **source, **fields})

    def agent(self, name, engines=16, types=TYPES, **fields):
        """A connected PlayedAgent; its row is `.agent`."""
        agent = save_agent(self.admin, None, {"name": name, **fields})
        self.agents[agent.pk] = played = PlayedAgent(self, agent, engines, types)
        return played.connect()

    def submit(self, job, actor=None, queue=None, **options):
        """The new run, before any pass."""
        return submit(actor or self.admin, [Submission(job.pk, queue.pk if queue else None, **options)], self.now)[0]

    def dispatch(self):
        if not self.agents:
            self.local.say()
        self.dispatcher.run_pass(self.now)

    def tick(self, at=None, *, after=None):
        """Move the clock to `at`, or on by `after` seconds, and tick. Connected agents stay in contact."""
        self.now = at or (self.now or timezone.now()) + timedelta(seconds=after or 0)
        if not self.agents:
            self.local.say()
        Agent.objects.filter(pk__in=self.dispatcher.connections).update(seen_at=self.now)
        ticking.tick(self.now, through=self.dispatcher)

    def finish(self, run, outcome="completed", exit_code=None, reason=""):
        """Its agent reports the end of a Processing run, and a pass takes that in."""
        run.refresh_from_db()
        assert run.status == "Processing", f"run {run} is {run.status}"
        code = {"completed": 0, "failed": 1}.get(outcome) if exit_code is None else exit_code
        self.agents[run.agent_id].say(protocol.Finished(run.key, outcome, code, reason))
        run.refresh_from_db()
        return run

    def processing(self):
        return list(Run.objects.filter(status="Processing").order_by("pk"))

    def statuses(self, *runs):
        found = dict(Run.objects.filter(pk__in=[run.pk for run in runs]).values_list("pk", "status"))
        return [found[run.pk] for run in runs]
