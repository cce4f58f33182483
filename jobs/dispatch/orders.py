"""Turning a Processing run into the order that starts it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from django.utils.functional import cached_property
from msgspec.json import decode

from core import secrets, sql
from core.errors import Conflict
from core.models import Credential
from core.secret_forms import forms_of
from jobs.alerts.time_limits import begin_watching
from jobs.dispatch.requests import fill_request
from jobs.effective.credentials import shared_variable
from jobs.effective.frozen import Frozen, thaw
from jobs.effective.local_rule import may_run_on_local
from jobs.effective.run_variables import FromJob
from jobs.effective.senders import may_send, sender_name
from jobs.files.patterns import fill_keep_pattern, path_text
from jobs.models import Lane, Spec
from jobs.output.chunks import MEGABYTE
from jobs.queries.orders import Details, awaited_job_ids, output_limit_mb
from jobs.runs.tokens import token_for
from jobs.scheduling.units import DAY
from jobs.variables import environment_name
from queues.models import PoolMember
from runner.protocol import AwaitedFile, JobSettings, Start, Watch


class Place(NamedTuple):
    """A definition, and where it would run."""

    spec_id: int
    lane_id: int
    queue_id: int
    sender_id: int | None
    agent_id: int = 0


@dataclass(frozen=True)
class _Definition:
    """What all runs of one Spec share."""

    frozen: Frozen
    account: str = ""
    secrets: dict[str, str] = field(default_factory=dict)  # by variable
    credential: Credential | None = None
    further: tuple[Credential, ...] = ()

    @property
    def password(self) -> str:
        return self.secrets.get(self.credential.secret_name, "") if self.credential and self.account else ""

    @cached_property
    def secret_forms(self) -> list[str]:
        return [form for secret in self.secrets.values() for form in forms_of(secret)]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self.frozen, name) for name in JobSettings.__struct_fields__}


def _further_credentials(frozen: Frozen, execute_as: Credential | None) -> tuple[Credential, ...]:
    """Those of `secrets`. They may have changed since the job was saved."""
    if not frozen.secret_ids:
        return ()
    further = tuple(Credential.objects.filter(pk__in=frozen.secret_ids).order_by("key"))
    if len(further) < len(frozen.secret_ids):
        raise Conflict("The credential of one of its secrets was deleted while it waited.")
    for credential in further:
        if not credential.encrypted_secret:
            raise Conflict(
                f"One of its credentials has no secret to put in {credential.secret_name}."
                " Enter the secret on the credential's page."
            )
    if name := shared_variable(execute_as, further):
        raise Conflict(f"Two of its credentials would fill {name}. Each needs a variable of its own.")
    return further


class Orders:
    """Remembers definitions and secrets, so it must be replaced whenever the dispatch state is."""

    def __init__(self, local_id: int) -> None:
        self._local_id = local_id
        self._definitions: dict[int, _Definition] = {}
        self._read_ahead: dict[int, Spec] = {}
        self._may_send = cache(may_send)

    @cached_property
    def _output_limit(self) -> int:
        return output_limit_mb() * MEGABYTE

    @cached_property
    def _awaited(self) -> set[int]:
        return awaited_job_ids()

    @cached_property
    def _pool_senders(self) -> dict[tuple[int, int], int | None]:
        """By queue and agent."""
        members = PoolMember.objects.filter(sender_id__isnull=False)
        return {(member.queue_id, member.agent_id): member.sender_id for member in members}

    def leads_on(self, job_id: int, spec_id: int) -> bool:
        """Whether anything may follow from this run's success. Most runs end a chain, and cost nothing more."""
        definition = self._definitions.get(spec_id)
        return definition is None or bool(definition.frozen.triggers) or job_id in self._awaited

    def read_ahead(self, spec_ids: Iterable[int]) -> None:
        """Reading many costs little more than reading one."""
        specs = sql.load(Spec, (pk for pk in spec_ids if pk not in self._definitions))
        credentials = sql.load(Credential, (spec.credential_id for spec in specs.values() if spec.credential_id))
        for spec in specs.values():
            if spec.credential_id:
                spec.credential = credentials[spec.credential_id]
        self._read_ahead |= specs

    def _definition(self, spec_id: int) -> _Definition:
        if spec_id not in self._definitions:
            spec = self._read_ahead.pop(spec_id, None) or Spec.objects.get(pk=spec_id)
            frozen, credential = thaw(spec), spec.credential
            if frozen.has_credential and not credential:
                raise Conflict("Its Execute As credential was deleted while it waited.")
            if credential and credential.lacks_secret:
                raise Conflict(
                    f"Its Execute As credential has no secret to put in {credential.secret_name}."
                    " Enter the secret on the credential's page."
                )
            further = _further_credentials(frozen, credential)
            given = [held for held in (credential, *further) if held and held.encrypted_secret]
            named = {held.secret_name: secrets.decrypt(held.encrypted_secret) for held in given}
            self._definitions[spec_id] = _Definition(
                frozen, credential.os_account if credential else "", named, credential, further
            )
        return self._definitions[spec_id]

    def _check_senders(self, run: Details | Place, credential: Credential, called: str) -> None:
        if run.sender_id and not self._may_send(run.sender_id, credential):
            raise Conflict(
                f"Access denied: {sender_name(run.sender_id)}, who chose its queue or agent, does not have Submit on"
                f" {called}. Grant that right, or have someone who holds it submit the job again,"
                " after choosing Confirm if the job's Summary asks for that."
            )
        adder = self._pool_senders.get((run.queue_id, run.agent_id))
        if adder and not self._may_send(adder, credential) and Lane.objects.filter(pk=run.lane_id, agent=None).exists():
            raise Conflict(
                f"Access denied: {sender_name(adder)}, who added its agent to its queue, does not have Submit on"
                f" {called}. Grant that right, or have someone who holds it remove the agent and add it"
                " again."
            )

    def _permitted(self, run: Details | Place) -> _Definition:
        definition = self._definition(run.spec_id)
        frozen = definition.frozen
        if run.agent_id == self._local_id and not may_run_on_local(frozen.trusted, frozen.type, definition.credential):
            raise Conflict(
                "Access denied: it was sent to Local, but has no Execute As account, and whoever last changed what it"
                " executes did not have Submit on Local."
            )
        if definition.credential:
            self._check_senders(run, definition.credential, "its Execute As credential")
        for credential in definition.further:
            self._check_senders(run, credential, "the credential of one of its secrets")
        return definition

    def watch(self, place: Place) -> Watch:
        """With nothing to look for yet. Raises a Refusal if the job could not start there."""
        definition = self._permitted(place)
        return Watch(
            account=definition.account, password=definition.password, directory=definition.frozen.working_directory
        )

    def start(self, run: Details, file: AwaitedFile | None = None) -> Start:
        """Raises a Refusal if the run may not start."""
        definition = self._permitted(run)
        frozen, key = definition.frozen, f"{run.id}-{run.nonce}"
        from_job = FromJob(frozen.variables, frozen.set_variables)
        variables = from_job.of_run(decode(run.start_variables), decode(run.variables))
        previous_date = run.previous_date or run.business_date - DAY
        given = {environment_name(name): value for name, value in variables.items()} | {
            "QC_RUN_ID": str(run.id),
            "QC_JOB": run.job_path,
            "QC_QUEUE": run.queue_name,
            "QC_AGENT": run.agent_name,
            "QC_DUE_AT": sql.aware(run.due_at).isoformat(timespec="microseconds").replace("+00:00", "Z"),
            "QC_BUSINESS_DATE": run.business_date.isoformat(),
            "QC_PREVIOUS_BUSINESS_DATE": previous_date.isoformat(),
            "QC_BATCH_ID": str(run.batch_id or ""),
        }
        settings = definition.settings
        if frozen.keep_files:
            filled = [fill_keep_pattern(text, run.id, run.business_date, previous_date) for text in frozen.keep_files]
            settings = settings | {"keep_files": filled}
        if frozen.slow_after or frozen.silent_after:
            begin_watching(run.id, frozen.slow_after, frozen.silent_after)
        if file:  # for a URL. A process gets the exact bytes from its agent
            given["QC_FILE"] = path_text(file.path)
        return Start(
            key=key,
            type=frozen.type,
            source=frozen.source,
            env=frozen.env | definition.secrets | given,
            token=token_for(key),
            output_limit=self._output_limit,
            timeout=run.job_timeout,
            account=definition.account,
            password=definition.password,
            secrets=definition.secret_forms,
            request=frozen.request and fill_request(frozen.request, given, definition.secrets),
            file=file,
            **settings,
        )
