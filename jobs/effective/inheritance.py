"""What a job really uses, taking account of its folders and of the job that it references."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from core import sql
from core.models import Credential
from jobs.effective.lineage import Lineage, field_of, folder_chains, states
from jobs.models import Association, Folder, Job, JobSecret, Need, Overlap, Schedule, Trigger
from jobs.models.job_types import EXECUTED, INHERITED, LONG_TEXTS
from jobs.parameters import Parameter, canonical, defaults_of
from jobs.queries.inheritance import jobs_with_flags, needs_of_folders
from jobs.variables import merge

ApprovalRules = dict[int, int | None]  # by each group that must approve: the destination to tell
_FLAGS: dict[str, type[Schedule | Trigger | Association | Need | JobSecret]] = {
    "has_schedules": Schedule,
    "has_triggers": Trigger,
    "has_associations": Association,
    "has_needs": Need,
    "has_secrets": JobSecret,
}


@dataclass(frozen=True)
class Effective:
    """Read what passes down folders from here. The columns of `job` and `target` hold only what those state."""

    job: Job
    lineage: Lineage
    target: Job  # whose definition runs: the job itself, unless it is a reference
    queue_id: int | None  # None: Default
    associations: frozenset[int]
    agent_id: int | None
    wait_timeout: int | None
    job_timeout: int | None
    needs: dict[int, int]
    overlap: str
    triggers: list[tuple[str, int]]
    slow_after: int  # 0: none
    silent_after: int
    secret_ids: tuple[int, ...]  # its further credentials
    executed: dict[str, object]  # the value of each column of `EXECUTED`; with `brief`, not of the long texts
    source: str = ""  # with `brief`, only its start

    @property
    def code(self) -> tuple[object, ...]:
        """What the no-gain rule compares, before and after an edit."""
        return self.target.pk, self.executed, self.secret_ids, self.target.wait_for, self.target.on_file

    @property
    def takes_file(self) -> bool:
        return bool(self.target.wait_for or self.job.on_file)

    @property
    def secrets(self) -> list[Credential]:
        return list(Credential.objects.filter(pk__in=self.secret_ids).order_by("key")) if self.secret_ids else []

    @property
    def credentials(self) -> list[Credential]:
        """All that its agent is sent."""
        return [*filter(None, [self.credential]), *self.secrets]

    @property
    def target_version(self) -> int | None:
        return self.target.version if self.job.reference_id else None

    @property
    def priority(self) -> int:
        return self.job.priority or self.target.priority

    @property
    def sender_id(self) -> int | None:
        return self.job.sender_id or self.target.sender_id

    @property
    def credential_id(self) -> int | None:
        return self.lineage.origin("execute_as").execute_as_id

    @property
    def credential(self) -> Credential | None:
        """Its Execute As."""
        return self.lineage.origin("execute_as").execute_as

    @property
    def env(self) -> dict[str, str]:
        return _merged_env(self.lineage)

    @property
    def trusted(self) -> bool:
        """Whether all that it executes was last changed by people with Submit on Local."""
        return all(origin.trusted for origin in self.lineage.origins("env"))

    @property
    def retrying(self) -> Job | Folder:
        """Whose retries hold."""
        return self.lineage.origin("retry_count")

    @property
    def variables(self) -> dict[str, str]:
        layers = self.lineage.layers("variables")
        if not (declared := self.parameters):
            return merge(*layers)
        # A parameter's default is the job's own, so it wins over a folder's variable. A flag's implied false does not.
        stated = defaults_of([parameter for parameter in declared if parameter["default"] is not None])
        return canonical(declared, merge(defaults_of(declared), *layers, stated, self.job.variables))

    @property
    def parameters(self) -> list[Parameter]:
        declared: list[Parameter] = self.target.parameters
        return declared

    @property
    def approval_rules(self) -> ApprovalRules:
        """A reference job's own rule adds to its target's."""
        return {job.approval_by_id: job.approval_notify_id for job in (self.job, self.target) if job.approval_by_id}

    @property
    def set_variables(self) -> dict[str, str]:
        return canonical(self.parameters, merge(self.target.set_variables, self.job.set_variables))


def _may_mix_up_files(job: Job) -> bool:
    """Whether two of its runs, side by side, could each keep what the other wrote."""
    return job.job_type.uses("keep_files") and any("${QC_RUN_ID}" not in pattern for pattern in job.keep_files)


def _merged_env(lineage: Lineage) -> dict[str, str]:
    return {name: value for layer in lineage.layers("env") for name, value in layer.items()}


def _grouped(rows: Iterable[tuple[Any, ...]]) -> defaultdict[int, list[Any]]:
    groups = defaultdict(list)
    for key, *rest in rows:
        groups[key].append(tuple(rest))
    return groups


def _load(job_ids: Collection[int], brief: bool) -> dict[int, Job]:
    """The flags spare most jobs the queries for parts that they do not have."""
    return {job.pk: job for job in jobs_with_flags(job_ids, _FLAGS, brief)}


def resolve(job_ids: Iterable[int], *, brief: bool = False) -> dict[int, Effective]:
    """Reads the jobs afresh, in a number of queries that does not grow with them. Deleted ones are left out.

    `brief` is for callers that may ask for many jobs and run none: each source or body may be a megabyte.
    """
    return {pk: job for chunk in sql.chunked(set(job_ids)) for pk, job in _resolve(chunk, brief).items()}


def new_job_in(folder: Folder) -> Effective:
    """A job that is not saved, with no settings of its own."""
    job = Job(folder=folder, path=folder.path)
    return _Resolver({}, [folder.pk], brief=False).effective(job)


def _resolve(job_ids: list[int], brief: bool) -> dict[int, Effective]:
    asked = _load(job_ids, brief)
    jobs = asked | _load({job.reference_id for job in asked.values() if job.reference_id} - asked.keys(), brief)
    resolver = _Resolver(jobs, [job.folder_id for job in jobs.values()], brief)
    return {pk: resolver.effective(job) for pk, job in asked.items()}


class _Resolver:
    """Reads the folders and the parts of jobs from `_load`, which include the targets of the references among them."""

    def __init__(self, jobs: dict[int, Job], folder_ids: list[int], brief: bool) -> None:
        self.jobs, self.brief = jobs, brief
        self.folders = folder_chains(folder_ids)
        self.having = {part: {pk for pk, job in jobs.items() if getattr(job, flag)} for flag, part in _FLAGS.items()}
        above = {folder.pk for chain in self.folders.values() for folder in chain}
        self.folder_needs = _grouped(needs_of_folders(above))
        self.job_needs = self._parts(Need, "resource", "units")
        self.triggers = self._parts(Trigger, "when", "target")
        self.associations = self._parts(Association, "queue")
        self.secrets = self._parts(JobSecret, "credential")

    def _parts(
        self, part: type[Need | Trigger | Association | JobSecret], *columns: str
    ) -> defaultdict[int, list[Any]]:
        job_ids = self.having[part]
        return _grouped(part.objects.filter(job__in=job_ids).values_list("job", *columns) if job_ids else ())

    def _lineage(self, job: Job) -> Lineage:
        target = self._lineage(self.jobs[job.reference_id]) if job.reference_id else None
        return Lineage(job, self.folders[job.folder_id], target)

    def _needs(self, lineage: Lineage) -> dict[int, int]:
        needs: Counter[int] = Counter()
        for origin in lineage.origins("resources"):
            for resource, units in (self.job_needs if isinstance(origin, Job) else self.folder_needs)[origin.pk]:
                needs[resource] += units
        return {resource: units for resource, units in needs.items() if units > 0}

    def effective(self, job: Job) -> Effective:
        target = self.jobs[job.reference_id] if job.reference_id else job
        lineage = self._lineage(job)
        queue_origin = lineage.origin("queue")
        associations = self.associations[job.pk] + ([] if states(job, "queue") else self.associations[target.pk])
        executed = {
            name: getattr(lineage.origin(name) if name in INHERITED else target, column.attname)
            for name, column in EXECUTED.items()
            if not (self.brief and name in LONG_TEXTS)
        }
        takes_turns = job.pk in self.having[Schedule] or _may_mix_up_files(target)
        executed["env"] = _merged_env(lineage)
        return Effective(
            job=job,
            lineage=lineage,
            target=target,
            queue_id=queue_origin.serializable_value(field_of(queue_origin, "queue")),
            associations=frozenset(queue for (queue,) in associations),
            agent_id=lineage.origin("agent").agent_id,
            wait_timeout=lineage.origin("wait_timeout").wait_timeout,
            job_timeout=lineage.origin("job_timeout").job_timeout,
            slow_after=lineage.origin("slow_after").slow_after or 0,
            silent_after=lineage.origin("silent_after").silent_after or 0,
            secret_ids=tuple(sorted(pk for (pk,) in self.secrets[target.pk])),
            executed=executed,
            needs=self._needs(lineage),
            overlap=job.overlap or (Overlap.WAIT if takes_turns else Overlap.ALLOW).value,
            triggers=self.triggers[job.pk],
            source=getattr(target, "source_start" if self.brief else "source"),
        )
