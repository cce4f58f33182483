"""What agents see of a run's file or of a job's `on_file`, in words. Paths are shown only to who may read output."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from django.db.models import Exists, F, OuterRef
from django.utils.functional import cached_property

from agents.models import Agent
from core import sql
from core.actor import Actor
from core.durations import format_duration
from jobs.dispatch.file_watches import job_key_prefix
from jobs.files.patterns import shown_path
from jobs.files.sightings import Seen, Wait, read_sightings, read_waits
from jobs.models import Approval, FileWait, Job, Run, Sighting
from jobs.monitoring.words import Words, listed_parts
from jobs.runs.access import readable_runs

STATES = {
    "absent": "is absent",
    "growing": "is still growing",
    "unreadable": "is unreadable",
    "settled": "has been replaced",  # or the run would not be waiting
}


class FileWording:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    @cached_property
    def _agents(self) -> dict[int, Agent]:
        return Agent.objects.restrict(self._actor).only("name").in_bulk()

    def _on(self, agent_ids: Iterable[int]) -> Words:
        named = [self._agents[pk] for pk in sorted(agent_ids) if pk in self._agents]
        return [" on ", *listed_parts(named)] if named else []

    def of_runs(self, run_ids: Iterable[int], eligible: Mapping[int, Collection[int]]) -> dict[int, Words]:
        """By run. `eligible` are the agents of each lane."""
        worded = {}
        for chunk in sql.chunked(run_ids):
            waits = read_waits(FileWait.objects.filter(pk__in=chunk))
            readable = set(readable_runs(self._actor).filter(pk__in=chunk).values_list("pk", flat=True))
            sightings = read_sightings(wait.key for wait in waits)
            for wait in waits:
                seen = {pk: one for pk, one in sightings[wait.key].items() if pk in eligible.get(wait.lane_id, ())}
                worded[wait.run_id] = self._of_wait(wait, seen, detailed=wait.run_id in readable)
        return worded

    def _of_wait(self, wait: Wait, seen: Mapping[int, Seen], *, detailed: bool) -> Words:
        wanted = wait.pattern or shown_path(wait.path)
        words: Words = [f"It waits for the file {wanted}." if detailed else "It waits for a file."]
        for one, agent_ids in _alike(seen).items():
            path = shown_path(one.path)
            subject = path if detailed and path not in ("", wanted) else "The file"
            words += [f" {subject} {STATES[one.state]}", *self._on(agent_ids)]
            words.append(_ending(one, wait.stable) if detailed else ".")
        return words if seen else [*words, " No agent has looked for it yet."]

    def of_job(self, job: Job) -> list[tuple[str, Words]]:
        """For a job with `on_file`, which the actor may Inquire: each state, and its words."""
        assert job.on_file
        rows = Sighting.objects.filter(key__startswith=job_key_prefix(job.pk), link=F("agent__link"))
        seen = {row.agent_id: Seen(row.state, bytes(row.path), "", row.detail) for row in rows}
        lines: list[tuple[str, Words]] = []
        for one, agent_ids in _alike(seen).items():
            subject = f"{shown_path(one.path) or 'Its directory'} {STATES[one.state]}"
            lead = "No new file" if one.state == "absent" else subject
            lines.append((one.state, [lead, *self._on(agent_ids), _ending(one, job.on_file["stable"])]))
        return lines


def _alike(seen: Mapping[int, Seen]) -> dict[Seen, list[int]]:
    groups = defaultdict(list)
    for agent_id, one in sorted(seen.items()):
        groups[one].append(agent_id)
    return groups


def _ending(seen: Seen, stable: int) -> str:
    if seen.state == "growing":
        return f", and must stay the same for {format_duration(stable)}."
    return f": {seen.detail.rstrip('.')}." if seen.detail else "."


def files_of(runs: Iterable[Run]) -> dict[int, str]:
    """By run: the path that it was given, or will be. The caller knows that the viewer may read their output."""
    started = {run.pk: bool(run.started_at) for run in runs}
    paths = {}
    for chunk in sql.chunked(started):
        to_approve = Exists(Approval.objects.filter(run=OuterRef("pk"), run__awaiting_file=False))
        rows = FileWait.objects.filter(pk__in=chunk).values_list("pk", "pattern", "path", "given_path", to_approve)
        for pk, pattern, own, given, chosen in rows:
            if path := given if started[pk] or (chosen and given) else (b"" if pattern else own):
                paths[pk] = shown_path(bytes(path))
    return paths
