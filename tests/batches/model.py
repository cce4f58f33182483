"""The rules inside a batch, written a second time, without the product's code.

The product keeps counts and updates them as runs end. This keeps none: it works out afresh what each step is owed.
"""

from dataclasses import dataclass, field
from datetime import date

UNFINISHED = ("waiting", "running")


@dataclass
class Graph:
    """Jobs are numbers. Triggers and links lead only to higher numbers."""

    size: int
    triggers: set = field(default_factory=set)  # (job, when, target)
    links: set = field(default_factory=set)  # (upstream, job)
    conditions: set = field(default_factory=set)  # (upstream, day, job)
    scheduled: set = field(default_factory=set)
    retrying: set = field(default_factory=set)

    def links_of(self, job):
        return {upstream for upstream, follower in self.links if follower == job}

    def triggering(self, job, outcomes=("success", "failure", "any")):
        return {source for source, when, target in self.triggers if target == job and when in outcomes}

    def follows_schedule(self, job):
        before = self.links_of(job) | self.triggering(job, ("success", "any"))
        return job in self.scheduled or any(map(self.follows_schedule, before))


@dataclass(eq=False)
class Work:
    """One run that a step is owed, with the retries and reruns that take its place."""

    batch: "Batch" = field(repr=False)
    job: int
    trigger: "Work | None" = field(default=None, repr=False)
    state: str = "waiting"  # or running, succeeded, failed, deleted
    run: int | None = None  # until the product has made it
    earlier_runs: list = field(default_factory=list)
    attempt: int = 1
    links: list = field(default_factory=list, repr=False)  # the work that met its links
    passed_early: bool = False
    waits: bool = True  # for its job's conditions
    took: set = field(default_factory=set)  # ids of the runs of other batches that let it start
    needs_again: set = field(default_factory=set)  # those of them whose reruns it waits for

    @property
    def triggered_by(self):
        return self.trigger and self.trigger.job

    def start_again(self, attempt=1):
        self.earlier_runs.append(self.run)
        self.state, self.run, self.attempt, self.passed_early = "waiting", None, attempt, False


class Batch:
    """A lone run is a batch of one step, with no id."""

    def __init__(self, graph, first, day: date, pk, begun=True):
        self.graph, self.first, self.day, self.pk, self.begun = graph, first, day, pk, begun
        self.work, self.passed = [], set()
        self.steps, self.links = [first], {}
        for job in range(first + 1, graph.size):
            if graph.links_of(job) and graph.links_of(job) <= set(self.steps):
                self.links[job] = graph.links_of(job)
            if job in self.links or graph.triggering(job) & set(self.steps):
                self.steps.append(job)

    def __repr__(self):
        return f"batch {self.pk} of {self.day}: {self.work}"

    def of(self, job):
        return [work for work in self.work if work.job == job]

    def before(self, job):
        return self.links.get(job, set()) | (self.graph.triggering(job) & set(self.steps))

    def below(self, jobs):
        found = set()
        for job in self.steps:
            if self.before(job) & (found | jobs):
                found.add(job)
        return found

    def state(self, job):
        sources = self.before(job)
        if any(not work.trigger for work in self.of(job)):  # its links have given it their one run
            sources &= self.graph.triggering(job)
        own, before = {work.state for work in self.of(job)}, {self.state(other) for other in sources}
        if not self.begun or own & set(UNFINISHED) or "open" in before:
            return "open"
        if own:
            return "completed" if own == {"succeeded"} else "failed"
        return "blocked" if before & {"failed", "blocked"} else "not needed"

    @property
    def status(self):
        states = {self.state(job) for job in self.steps}
        if not self.begun:
            return "Waiting"
        return "Running" if "open" in states else "Failed" if "failed" in states else "Completed"

    def advance(self):
        """Give each step what it is owed."""
        if not self.work:
            self.work.append(Work(self, self.first))
        for job in self.steps[1:]:
            own, links = self.of(job), self.links.get(job, set())
            if any(work.passed_early for work in own):
                continue
            state = "succeeded" if job in self.passed else "waiting"
            fired = [work.trigger for work in own]
            for source in list(self.work):
                if self._fires(source, job) and source not in fired:
                    self.work.append(Work(self, job, source, state))
            if links and None not in fired and all(self.state(link) == "completed" for link in links):
                self.work.append(Work(self, job, None, state, links=[w for w in self.work if w.job in links]))

    def _fires(self, source, job):
        if source.state == "succeeded":
            is_link = source.job in self.links.get(job, ())
            return not is_link and source.job in self.graph.triggering(job, ("success", "any"))
        return source.state == "failed" and source.job in self.graph.triggering(job, ("failure", "any"))

    def end(self, work, *, failed):
        if failed and work.job in self.graph.retrying and work.attempt == 1:
            work.start_again(attempt=2)
        else:
            work.state = "failed" if failed else "succeeded"

    def following(self, named):
        jobs = {work.job for work in named}
        affected, found = jobs | self.below(jobs), []
        for work in sorted(self.work, key=lambda work: work.job):
            if work.trigger:
                follows = work.trigger in named or work.trigger in found
            else:
                follows = (self.links.get(work.job) or self.before(work.job)) & affected
            if follows:
                found.append(work)
        return found

    def is_doing_again(self, old):
        """Whether what takes the place of that work's old run has yet to end."""
        if old in self.work:
            return old.state in UNFINISHED
        alike = [work for work in self.of(old.job) if work.triggered_by == old.triggered_by]
        return alike[-1].state in UNFINISHED if alike else self.state(old.job) in ("open", "blocked")

    def can_rerun(self, named):
        under_way = [w for w in named if w.state == "running" or (w.state == "waiting" and w.attempt == 1)]
        return not under_way and all(work.state != "running" for work in self.following(named))

    def rerun(self, named):
        following = self.following(named)
        self.work = [work for work in self.work if work not in following]
        for work in named:
            if work not in following:
                self.passed.discard(work.job)
                work.start_again()

    def can_pass_over(self, job):
        ended_or_running = any(work.state in ("running", "failed") for work in self.of(job))
        return not ended_or_running and self.state(job) not in ("completed", "not needed")

    def pass_over(self, job):
        if self.state(job) == "blocked":
            self.work.append(Work(self, job, state="succeeded", passed_early=True))
        else:
            for work in self.of(job):
                work.state, work.passed_early = "succeeded", False
        self.passed.add(job)


@dataclass
class Backfill:
    batches: list
    parallel: int

    def advance(self):
        for batch in self.batches:
            statuses = [other.status for other in self.batches]
            if not batch.begun and "Failed" not in statuses and statuses.count("Running") < self.parallel:
                batch.begun = True
                batch.advance()
