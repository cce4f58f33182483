"""What a run keeps of its job's definition. Runs with equal values share one Spec row and one Lane row."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import msgspec

from core import sql
from core.definition_cache import cached_definitions
from jobs.effective.inheritance import Effective
from jobs.models import JOB_TYPES, Lane, Spec
from jobs.models.job_types import INHERITED
from jobs.queries.frozen import find_or_insert
from runner.protocol import JobSettings, JobType, Request


class Frozen(JobSettings, frozen=True):
    """Stored as JSON: give any new field a default, so that older rows still load."""

    type: JobType
    source: str = ""
    request: Request | None = None
    env: dict[str, str] = {}
    has_credential: bool = False
    secret_ids: tuple[int, ...] = ()
    slow_after: int = 0
    silent_after: int = 0
    takes_file: bool = False
    trusted: bool = False
    triggers: list[tuple[str, int]] = []  # (when, job id)
    retry_count: int = 0
    retry_delay: int = 0
    retry_backoff: float = 1.0
    variables: dict[str, str] = {}
    set_variables: dict[str, str] = {}

    def executed(self) -> dict[str, object]:
        """What the run executes, by the names of the job's columns."""
        values = msgspec.structs.asdict(self)
        if self.request:
            values |= msgspec.structs.asdict(self.request)
        return {name: values[name] for name in _frozen_columns(self.type)}


@cache
def _frozen_columns(job_type: str) -> tuple[str, ...]:
    """A job may still hold settings from a type that it had before. Its runs do not get those."""
    own = [setting.name for setting in JOB_TYPES[job_type].settings]
    return "type", *own, *(name for name in INHERITED if name not in (*own, "execute_as"))


class LaneKey(NamedTuple):
    queue_id: int
    agent_id: int | None
    type: str
    needs: tuple[tuple[int, int], ...]
    nested: bool
    features: tuple[str, ...]
    share: int | None = None
    job_id: int | None = None
    only_agents: tuple[int, ...] = ()

    @classmethod
    def of(cls, lane: Lane) -> "LaneKey":
        needs = tuple(map(tuple, lane.needs))
        narrowing = lane.share, lane.job_id, tuple(lane.only_agents or ())
        return cls(lane.queue_id, lane.agent_id, lane.type, needs, lane.nested, tuple(lane.features), *narrowing)

    @property
    def digest(self) -> str:
        """A lane that is not split has the digest that is stored for it by versions without shares."""
        return _digest(*(self[:-3] if self[-3:] == (None, None, ()) else self))


def thaw(spec: Spec) -> Frozen:
    return msgspec.convert(spec.body, Frozen)


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def _freeze(effective: Effective) -> Spec:
    target, retrying = effective.target, effective.retrying
    values = {name: effective.executed[name] for name in _frozen_columns(target.type)}
    if target.job_type.uses("url"):
        values["request"] = {name: values.pop(name) for name in Request.__struct_fields__}
    frozen = msgspec.structs.replace(
        msgspec.convert(values, Frozen),
        has_credential=effective.credential_id is not None,
        secret_ids=effective.secret_ids,
        slow_after=effective.slow_after,
        silent_after=effective.silent_after,
        takes_file=effective.takes_file,
        trusted=effective.trusted,
        triggers=effective.triggers,
        retry_count=retrying.retry_count or 0,
        retry_delay=retrying.retry_delay,
        retry_backoff=retrying.retry_backoff,
        variables=effective.variables,
        set_variables=effective.set_variables,
    )
    digest = _digest(frozen, target.pk, effective.credential_id)
    body = msgspec.to_builtins(frozen)
    return sql.new(Spec, digest=digest, body=body, defined_by_id=target.pk, credential_id=effective.credential_id)


def spec_ids(jobs: Mapping[int, Effective]) -> dict[int, int]:
    def read(job_ids: set[int]) -> dict[int, int]:
        specs = {pk: _freeze(jobs[pk]) for pk in sorted(job_ids)}
        ids = find_or_insert(Spec, "digest", {spec.digest: spec for spec in specs.values()})
        return {pk: ids[spec.digest] for pk, spec in specs.items()}

    return cached_definitions("specs", jobs, read)


def lane_ids(keys: Iterable[LaneKey]) -> dict[LaneKey, int]:
    def read(missing: set[LaneKey]) -> dict[LaneKey, int]:
        lanes = {key: Lane(key=key.digest, **key._asdict()) for key in missing}
        ids = find_or_insert(Lane, "key", {lane.key: lane for lane in lanes.values()})
        return {key: ids[lane.key] for key, lane in lanes.items()}

    return cached_definitions("lanes", set(keys), read)
