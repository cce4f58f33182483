"""Follows a console's runs with the model, and judges the conditions and joins between its batches.

Every schedule is daily, at one time, and every run by hand is given a date. So no run stands in for another date's.
"""

from collections import defaultdict
from datetime import timedelta

from tests.batches.model import Batch

STATES = {"Added": "waiting", "Processing": "running", "Completed": "succeeded", "Failed": "failed"}


class Model:
    def __init__(self, graph, numbers):
        self.graph, self.numbers = graph, numbers  # each job's number, by its id
        self.batches, self.backfills = [], []
        self.runs = {}  # by id, as last seen
        self.work_of = {}  # by the id of any of its runs
        self.deleted_meanwhile = {}  # by (waiting work, job, date): the run that was deleted while it waited
        self.due = set()  # (job, date) of the scheduled times that have yet to make their run
        self.lifted = set()  # the work that goes on without its conditions
        self.joins = set()  # the first work of the batches that joins began
        self.used = defaultdict(set)  # ids of runs, by join
        self.newest_then = {}  # by (run, upstream, date): the run that was newest when the waiting run was made

    @property
    def work(self):
        return [work for batch in self.batches for work in batch.work]

    def begin(self, job, day, pk, begun=True):
        self.batches.append(batch := Batch(self.graph, job, day, pk, begun))
        if begun:
            batch.advance()
        return batch

    def delete(self, deleted):
        deleted.state = "deleted"
        for work in self.work:
            if work.state == "waiting":
                self.deleted_meanwhile[work, deleted.job, deleted.batch.day] = deleted.run

    def advance(self):
        for batch in self.batches:
            if batch.begun:
                batch.advance()
        for backfill in self.backfills:
            backfill.advance()

    def follow(self, runs):
        """`runs` are all that the console has, oldest first.

        `met_by` has the ids of the runs that met its conditions, and `joined` those of them that a join took.
        """
        newest_before = {key: self.newest(*key) for key in {(work.job, work.batch.day) for work in self.work}}
        self.advance()
        new, self.runs = [run for run in runs if run.pk not in self.runs], {run.pk: run for run in runs}
        for run in new:
            if run.chain:
                self._account_for(run, newest_before)
        assert not self.due, "a scheduled time made no run"
        self._fall_back()
        for work in self.work:
            assert work.run, f"{work} is owed a run in {work.batch}"
            self._follow_work(work, self.runs[work.run])
        current = {work.run for work in self.work}
        assert not [run for run in runs if run.chain and not run.finished and run.pk not in current]
        self._check_joins_are_made()

    def _account_for(self, run, newest_before):
        job, day = self.numbers[run.job_id], run.business_date
        if run.origin == "schedule":
            self.due.remove((job, day))
            self.begin(job, day, run.batch_id)
        elif run.origin == "after" and run.batch_id not in {batch.pk for batch in self.batches}:
            self._check_join(job, run)
            self.joins.add(self.begin(job, day, run.batch_id).work[0])
        trigger = run.inputs[0] if run.triggered_by else None
        owed = [
            work
            for work in self.work
            if (work.run, work.job, work.batch.pk, work.batch.day) == (None, job, run.batch_id, day)
            and (work.trigger and work.trigger.run) == trigger
            and (not work.earlier_runs or run.upstream_id in work.earlier_runs)
        ]
        assert owed, f"nothing asked for run {run.pk} of job {job} for {day}, by {run.origin}"
        work = owed[0]
        work.run, self.work_of[run.pk] = run.pk, work
        print(f"  run {run.pk}: job {job} of {day} in batch {run.batch_id}, by {run.origin}, after {run.inputs}")
        if not work.earlier_runs:
            assert {link.run for link in work.links} <= set(run.inputs or ())
            for upstream, wanted in self.conditions_of(work):
                if newest := newest_before.get((upstream, wanted)):
                    self.newest_then[run.pk, upstream, wanted] = newest.run

    def _fall_back(self):
        """A run that was withdrawn, from a step that then ended without another, no longer hides an earlier run."""
        for key, pk in self.newest_then.items():
            newest, old = self.newest(*key[1:]), self.work_of.get(pk)
            if old and old not in old.batch.work and not old.batch.is_doing_again(old):
                self.newest_then[key] = min(pk, newest.run if newest else 0)

    def _follow_work(self, work, run):
        if work in self.joins:
            self.used[work.job].update(run.joined)
        if work.state == "waiting":
            work.needs_again |= set(filter(self._is_being_rerun, work.took))
        if work.state == "waiting" and run.status == "Processing":
            self._check_inputs(work, run) if work.waits else self._check_rerun_inputs(work, run)
            work.state, work.waits, work.needs_again = "running", False, set()
            work.took = {pk for pk in run.inputs or () if self.work_of[pk].batch is not work.batch}
            self.lifted.discard(work)
        assert work.state == ("succeeded" if run.treated_at else STATES.get(run.status, "deleted")), (work, run.status)
        if work.state == "waiting" and run.awaiting:
            assert not all(self._is_ready(work, run, *key) for key in self._needs(work)), f"{work} waits for nothing"

    def _needs(self, work):
        """The jobs and dates that it may wait for. Once it has started, it waits only for reruns of what it took."""
        if not work.waits:
            return [(self.work_of[pk].job, self.work_of[pk].batch.day) for pk in work.needs_again]
        links = self.graph.links_of(work.job) if work in self.joins else ()
        return [*self.conditions_of(work), *((link, work.batch.day) for link in links)]

    def _is_ready(self, work, run, job, day):
        """No earlier run does in place of one that was deleted, and a join takes none that it has used before."""
        if not self.is_done(job, day):
            return False
        newest = self.newest(job, day)
        if newest.run in run.met_by:
            return True
        is_used = job in self.graph.links_of(work.job) and self._is_used(newest, work.job)
        return not is_used and newest.run > self.deleted_meanwhile.get((work, job, day), 0)

    def _is_being_rerun(self, pk):
        old = self.work_of[pk]
        return (old.run != pk or old not in old.batch.work) and old.batch.is_doing_again(old)

    def _check_rerun_inputs(self, work, run):
        if work in self.lifted:
            return
        inputs = [other for other in self.inputs_of(run) if other.state == "succeeded"]
        assert work.took - work.needs_again <= set(run.inputs or ()), f"{work} has lost an input"
        for pk in work.needs_again:
            old = self.work_of[pk]
            again = [other for other in self.counting(old.job, old.batch.day) if other in inputs]
            met = any(other.run > pk or not old.batch.is_doing_again(old) for other in again)
            assert met, f"{work} started before the rerun of run {pk}"

    def conditions_of(self, work):
        return [
            (upstream, work.batch.day - timedelta(days=1 if day == "previous" else 0))
            for upstream, day, job in self.graph.conditions
            if job == work.job
        ]

    def inputs_of(self, run):
        """Those that have not been replaced."""
        return [work for work in self.work if work.run and work.run in (run.inputs or ())]

    def counting(self, job, day):
        """The work that other batches may count on."""
        dated = [work for work in self.work if (work.job, work.batch.day) == (job, day) and work.run in self.runs]
        return [work for work in dated if self.runs[work.run].date_source != "trial"]

    def newest(self, job, day):
        kept = [work for work in self.counting(job, day) if work.state != "deleted"]
        return max(kept, key=lambda work: work.run, default=None)

    def is_done(self, job, day):
        """Whether the job's newest run for the date has succeeded, and nothing leaves a doubt that it is the one."""
        steps = [batch.state(job) for batch in self.batches if batch.day == day and job in batch.steps]
        newest = self.newest(job, day)
        return bool(newest) and newest.state == "succeeded" and not {"open", "blocked"} & set(steps)

    def _check_inputs(self, work, run):
        inputs = [other for other in self.inputs_of(run) if other.state == "succeeded"]
        assert all(link in inputs for link in work.links), f"{work} started before its links"
        if work in self.lifted:
            return
        if work in self.joins:
            found = {other.job for other in inputs if other in self.counting(other.job, work.batch.day)}
            assert self.graph.links_of(work.job) <= found, f"the join {work} started before its links"
        for upstream, day in self.conditions_of(work):
            oldest = self.newest_then.get((run.pk, upstream, day), 0)
            met = any(other in inputs and other.run >= oldest for other in self.counting(upstream, day))
            may_be_first_day = day < work.batch.day and upstream >= work.job and not oldest
            assert met or may_be_first_day, f"{work} started before job {upstream} of {day}"

    def _is_used(self, work, join):
        runs_it_anyway = join in work.batch.links or work.job in self.graph.triggering(join, ("success", "any"))
        return runs_it_anyway or work.run in self.used[join]

    def _check_join(self, join, run):
        inputs = [work for work in self.work if work.run in run.joined and work.state == "succeeded"]
        assert all(work in self.counting(work.job, run.business_date) for work in inputs)
        assert {work.job for work in inputs} == self.graph.links_of(join), f"join {run.pk} lacks a link"
        unused = [work for work in inputs if not self._is_used(work, join)]
        replaced = [self.runs[pk] for pk in self.used[join] - {work.run for work in self.work}]
        places = {(self.numbers[old.job_id], old.batch_id) for old in replaced}
        is_again = any((work.job, work.batch.pk) in places for work in unused)
        assert unused == inputs or is_again, f"join {run.pk} used a run twice"
        self.used[join].update(work.run for work in inputs)

    def _check_joins_are_made(self):
        for join in {job for _, job in self.graph.links}:
            for day in {batch.day for batch in self.batches}:
                ready = [
                    self.is_done(link, day) and not self._is_used(self.newest(link, day), join)
                    for link in self.graph.links_of(join)
                ]
                assert not all(ready), f"job {join} was not submitted for {day}"
