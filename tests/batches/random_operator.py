"""Random jobs, and an operator who acts at random, on the console and on the model alike."""

from datetime import timedelta
from itertools import combinations

from core import definition_cache
from core.errors import Conflict
from jobs.batches.plans import read_plan
from jobs.catalog.chains import AfterEntry
from jobs.dispatch.dispatcher import Dispatcher
from jobs.models import Condition, Run
from jobs.runs.actions import delete_runs
from jobs.runs.backfilling import backfill
from jobs.runs.batch_actions import go_on_without, pass_over
from jobs.runs.rerunning import rerun, rerun_many, treat_as_completed
from runner import protocol
from tests.batches.model import Backfill, Graph
from tests.batches.model_across import Model
from tests.batches.shop import daily, december

SCHEDULED_HOUR = 13
ACTION_TAKES = timedelta(seconds=5)
RETRY_DELAY = 8  # so that a retry waits while the operator acts


def random_graph(rng, *, with_diamond):
    """Chance alone seldom gives a step two links in one batch."""
    graph = Graph(rng.randint(4 if with_diamond else 3, 7))
    if with_diamond:
        graph.triggers |= {(0, "success", 1), (0, "success", 2)}
        graph.links |= {(1, 3), (2, 3)}
    for upstream, job in combinations(range(graph.size), 2):
        if rng.random() < 0.25:
            graph.triggers.add((upstream, rng.choice(["success", "success", "failure", "any"]), job))
        if rng.random() < 0.3:
            graph.links.add((upstream, job))
        elif rng.random() < 0.12 and (upstream, job) not in graph.links:
            graph.conditions.add((upstream, rng.choice(["same", "same", "previous"]), job))
    for job in range(graph.size):
        if rng.random() < 0.1:
            graph.conditions.add((rng.randrange(job, graph.size), "previous", job))
        if rng.random() < 0.25:
            graph.retrying.add(job)
        if not graph.links_of(job) and rng.random() < 0.25:
            graph.scheduled.add(job)
    return graph


def tangled_graph(rng):
    """Few jobs, which mostly wait for other batches."""
    graph = Graph(4, triggers={(0, rng.choice(["success", "failure", "any"]), 1)})
    if rng.random() < 0.5:
        graph.links |= {(1, 3), (2, 3)}
    else:
        graph.conditions.add((1, "same", 3))
        graph.links |= {(2, 3)} if rng.random() < 0.5 else set()
    if rng.random() < 0.5:
        graph.conditions.add((rng.randint(0, 1), "same", 2))
    graph.retrying = {job for job in range(graph.size) if rng.random() < 0.3}
    return graph


def define(shop, graph, job_limit):
    queue, jobs = shop.world.queue("Batches", job_limit=job_limit), []
    for job in range(graph.size):
        retries = {"retry_count": 1, "retry_delay": RETRY_DELAY} if job in graph.retrying else {}
        schedules = daily(f"{SCHEDULED_HOUR}:00") if job in graph.scheduled else []
        jobs.append(shop.job(str(job), queue=queue, overlap="allow", schedules=schedules, **retries))
    for job in range(graph.size):
        after = [jobs[link] for link in graph.links_of(job)]
        after += [AfterEntry(jobs[upstream], day) for upstream, day, waiting in graph.conditions if waiting == job]
        triggers = [{"when": when, "run": jobs[to]} for source, when, to in sorted(graph.triggers) if source == job]
        shop.edit(str(job), after=after, triggers=triggers)
    return jobs


class Operator:
    def __init__(self, shop, rng, graph):
        self.shop, self.world, self.admin, self.rng = shop, shop.world, shop.admin, rng
        self.graph = graph
        self.jobs = define(shop, self.graph, job_limit=rng.choice([1, 2, 4, 16]))
        self.model = Model(self.graph, {job.pk: number for number, job in enumerate(self.jobs)})
        print(self.graph)

    def act(self):
        weights = {
            self.finish_some: 12,
            self.submit: 3,
            self.rerun_some: 3,
            self.rerun_alone: 1,
            self.treat: 1,
            self.pass_over: 1,
            self.delete: 0.5,
            self.backfill: 0.4,
            self.let_hours_pass: 0.7,
            self.restart: 0.5,
        }
        self.rng.choices(list(weights), list(weights.values()))[0]()

    def look(self):
        """Let a moment pass, and show the model what the console has done."""
        self.shop.clock.tick(f"{self.world.now + ACTION_TAKES:%F %T}")
        runs, met = list(Run.objects.order_by("pk")), list(Condition.objects.filter(met=True))
        for run in runs:
            run.met_by = {condition.met_by_id for condition in met if condition.run_id == run.pk}
            run.joined = {condition.met_by_id for condition in met if condition.run_id == run.pk and condition.joined}
        self.model.follow(runs)

    def _some(self, *states, most=1):
        found = [work for work in self.model.work if work.state in states]
        return self.rng.sample(found, min(len(found), self.rng.randint(1, most)))

    def _job_and_day(self):
        job = min(self.rng.randrange(self.graph.size), self.rng.randrange(self.graph.size))
        return job, december(self.rng.choice([20, 21, 21, 22]))

    def _accepts(self, action, *arguments, **options):
        try:
            return action(*arguments, **options) or True
        except Conflict:
            return False

    def finish_some(self, failing=0.25, most=3):
        """Which runs end, and which of them together, stands for their durations."""
        if not (running := self.world.processing()):
            return self.submit() if failing else None
        by_run, reports = {work.run: work for work in self.model.work}, []
        for run in self.rng.sample(running, min(len(running), self.rng.randint(1, most))):
            failed = self.rng.random() < failing
            print("run", run.pk, "fails" if failed else "completes")
            reports.append(protocol.Finished(run.key, "failed" if failed else "completed", int(failed), ""))
            if work := by_run.get(run.pk):
                work.batch.end(work, failed=failed)
        return self.shop.local.say(*reports)

    def submit(self):
        job, day = self._job_and_day()
        print("submit", job, day)
        batches = [batch for batch in self.model.batches if batch.day == day and batch.begun and job in batch.steps]
        newest = max((batch for batch in batches if batch.pk), key=lambda batch: batch.pk, default=None)
        run = self._accepts(self.world.submit, self.jobs[job], business_date=day)
        if newest and newest.first != job and newest.state(job) == "failed":
            failed = [work for work in newest.of(job) if work.state != "succeeded"]
            assert bool(run) == newest.can_rerun(failed)
            if run:
                newest.rerun(failed)
            return
        too_early = (self.world.now.date(), self.world.now.hour) < (day, SCHEDULED_HOUR)
        assert (run.date_source == "trial") == (too_early and self.graph.follows_schedule(job))
        self.model.begin(job, day, run.batch_id)

    def rerun_some(self):
        self.rerun(self._some("failed", "deleted", most=3)[:2] + self._some("succeeded", "waiting", most=2)[1:])

    def rerun(self, chosen):
        """Each is named by any of its finished runs."""
        finished = {work: [*work.earlier_runs, *([] if work.state == "waiting" else [work.run])] for work in chosen}
        named = {work: self.rng.choice(runs) for work, runs in finished.items() if runs}
        print("rerun", list(named.values()))
        if len(named) == 1:
            refusals = 0 if self._accepts(rerun, self.admin, *named.values()) else 1
        else:
            refusals = len(rerun_many(self.admin, named.values()).refused)
        for batch in dict.fromkeys(work.batch for work in sorted(named, key=named.get)):
            its_own = [work for work in named if work.batch is batch]
            if batch.can_rerun(its_own):
                batch.rerun(its_own)
                self.model.advance()
            else:
                refusals -= 1
        assert refusals == 0

    def rerun_alone(self):
        for work in self._some("succeeded", "failed"):
            print("rerun alone", work.run)
            self._accepts(rerun, self.admin, work.run, chain=False)

    def treat(self):
        for work in self._some("failed"):
            print("treat", work.run)
            treat_as_completed(self.admin, work.run, "Done by hand")
            work.state = "succeeded"

    def pass_over(self):
        if batches := [batch for batch in self.model.batches if batch.pk and batch.status in ("Running", "Failed")]:
            batch = self.rng.choice(batches)
            job = self.rng.choice(batch.steps)
            print("pass over", job, "in batch", batch.pk)
            accepted = self._accepts(pass_over, self.admin, batch.pk, self.jobs[job].pk, "Not today")
            assert accepted == batch.can_pass_over(job)
            if accepted:
                batch.pass_over(job)

    def delete(self):
        for work in self._some("waiting"):
            print("delete", work.run)
            delete_runs(self.admin, Run.objects.filter(pk=work.run))
            self.model.delete(work)

    def backfill(self):
        (job, last), parallel = self._job_and_day(), self.rng.randint(1, 2)
        print("backfill", job, "up to", last, "with", parallel)
        days = [last - timedelta(days=back) for back in (2, 1, 0)]
        made = backfill(self.admin, self.jobs[job], days[0], last, parallel)
        batches = [self.model.begin(job, day, batch.pk, begun=False) for day, batch in zip(days, made, strict=True)]
        self.model.backfills.append(Backfill(batches, parallel))

    def let_hours_pass(self):
        """To today's scheduled time, or else to tomorrow's noon."""
        now = self.world.now
        print("hours pass")
        if now.hour < SCHEDULED_HOUR:
            self.model.due = {(job, now.date()) for job in self.graph.scheduled}
            self.shop.clock.set(f"{SCHEDULED_HOUR}:00")
        else:
            self.shop.clock.set(f"{now + timedelta(days=1):%F} 12:00")

    def restart(self):
        print("restart")
        self.world.dispatcher = Dispatcher()
        read_plan.cache_clear()
        definition_cache._cache.clear()
        self.shop.local.connect()

    def mend(self):
        """One step towards the end, with no new failure. Returns whether anything was left to do."""
        waiting = [work for work in self.model.work if work.state == "waiting"]
        if self.world.processing():
            self.finish_some(failing=0, most=16)
        elif failed := self._some("failed", "deleted", most=4):
            self.rerun(failed)
        elif waiting and all(self.model.runs[work.run].awaiting for work in waiting):
            # The model has agreed that it waits for a run that nobody has asked for.
            work = min(waiting, key=lambda work: (work.batch.day, work.job))
            print("go on without", work.run)
            go_on_without(self.admin, work.run, None, "It will not come")
            self.model.lifted.add(work)
        else:
            return bool(waiting)
        return True


class RerunningOperator(Operator):
    """Keeps to one date, and often reruns what has succeeded, so that runs lose their inputs."""

    def act(self):
        if self.rng.random() < 0.25:
            self.rerun(self._some("succeeded", "failed", "deleted", most=2))
        elif self.rng.random() < 0.2:
            self.submit()
        elif self.rng.random() < 0.08:
            self.delete()
        else:
            super().act()

    def _job_and_day(self):
        return self.rng.randrange(self.graph.size), december(20)
