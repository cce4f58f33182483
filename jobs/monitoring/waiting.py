"""Why a run waits. Placement and the run's own flags give the causes; this only words them, for one viewer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from django.conf import settings
from django.db.models import Model
from django.utils.functional import cached_property

from agents.models import Agent
from core.actor import Actor
from core.models import Right, Secured
from core.rights import rights_on
from jobs.batches.conditions import open_conditions
from jobs.models import Run
from jobs.monitoring.approvals import word_approvals
from jobs.monitoring.awaited import word_conditions
from jobs.monitoring.files import FileWording
from jobs.monitoring.holds import OWN_HOLD, word_holds
from jobs.monitoring.missing_type import MissingTypes
from jobs.monitoring.preview import Preview, waiting_among
from jobs.monitoring.window_reasons import why_kept_clear, why_stopped
from jobs.monitoring.words import MAX_NAMED, Part, Words, listed_parts, time_in_words
from jobs.runs import overlap
from jobs.runs.access import visible_runs
from queues.models import Queue, Resource
from queues.placement import Cause, Lane, Rank
from runner.features import FEATURES

S = TypeVar("S", bound=Secured)


@dataclass(frozen=True)
class Reason:
    code: str
    parts: Sequence[Part]

    @cached_property
    def message(self) -> str:
        return "".join(map(str, self.parts))

    @property
    def links(self) -> list[Model]:
        return [part for part in self.parts if isinstance(part, Model)]


def explain(actor: Actor, runs: Iterable[Run], preview: Preview | None = None) -> dict[int, list[Reason]]:
    """Every cause, for each Added run. None means that it is about to start. Times are in the current zone."""
    if not (waiting := waiting_among(runs)):
        return {}
    preview = preview or Preview()
    lanes = preview.lanes_of(waiting)
    blocked = [run for run in waiting if run.pk not in preview.starting and run.lane_id in lanes]
    reasons: dict[int, list[Reason]] = {run.pk: [] for run in waiting}
    if blocked:
        wording = Wording(actor, preview, blocked)
        reasons |= {run.pk: [*wording.own_reasons(run), *wording.placement_reasons(run)] for run in blocked}
    if unhindered := {pk for pk, found in reasons.items() if not found}:
        for pk in unhindered & preview.state.claimed.read():
            reasons[pk] = [Reason("held", ["It is held for a few seconds, by an action on many runs."])]
    return reasons


class Wording:
    """Reads each kind of object once for all the runs, and only if some reason names one."""

    def __init__(self, actor: Actor, preview: Preview, runs: list[Run], other_lanes: Iterable[int] = ()) -> None:
        self.actor, self.preview, self.plan, self.runs = actor, preview, preview.plan, runs
        lane_ids = {*(run.lane_id for run in runs), *other_lanes}
        every_lane = preview.lanes(lane_ids)
        self.lanes = {pk: every_lane[pk] for pk in lane_ids}
        self.holding = [(run.id, every_lane[run.lane_id], run.agent_id) for run in preview.running.values()]
        self.holding += [placed[:3] for placed in chain(self.plan.starts, self.plan.wakes)]
        self.waking = {placed.run_id: placed.agent_id for placed in self.plan.wakes}
        self.inquired: set[Secured] = set()  # those on which the viewer has Inquire
        self._missing_types = MissingTypes(actor)
        self._worded: dict[object, Reason] = {}

    def _seen(self, model: type[S], ids: Iterable[int]) -> dict[int, S]:
        seen = {obj.pk: obj for obj in model.objects.restrict(self.actor).filter(pk__in=set(ids))}
        rights = rights_on(self.actor, model, seen.values(), Right.INQUIRE)
        self.inquired.update(obj for pk, obj in seen.items() if rights[pk])
        return seen

    @cached_property
    def claimed(self) -> frozenset[int]:
        """The runs that the plan starts, but that an action on many runs keeps waiting."""
        starts = [placed.run_id for placed in self.plan.starts]
        return self.preview.state.claimed.read().intersection(starts) if starts else frozenset()

    @cached_property
    def queues(self) -> dict[int, Queue]:
        return self._seen(Queue, (lane.queue.id for lane in self.lanes.values()))

    @cached_property
    def resources(self) -> dict[int, Resource]:
        return self._seen(Resource, (resource for lane in self.lanes.values() for resource, _ in lane.needs))

    @cached_property
    def agents(self) -> dict[int, Agent]:
        return self._seen(Agent, chain.from_iterable(lane.candidates for lane in self.lanes.values()))

    @cached_property
    def conditions(self) -> dict[int, Words]:
        """By run."""
        waiting = open_conditions().filter(run__in=[run.pk for run in self.runs if run.awaiting])
        return word_conditions(self.actor, self.runs, list(waiting.order_by("pk")), self.preview.now)

    @cached_property
    def holds(self) -> dict[int, list[Words]]:
        """By job."""
        return word_holds(self.actor, (run.job_id for run in self.runs if run.job_held and run.job_id))

    @cached_property
    def files(self) -> dict[int, Words]:
        """By run."""
        eligible = {pk: lane.eligible for pk, lane in self.lanes.items()}
        return FileWording(self.actor).of_runs((run.pk for run in self.runs if run.awaiting_file), eligible)

    @cached_property
    def approvals(self) -> dict[int, list[str]]:
        """By run."""
        return word_approvals(run.pk for run in self.runs if run.awaiting_approval)

    @cached_property
    def ahead(self) -> dict[int | None, list[int]]:
        """By job: its Processing runs, or else the run whose turn it is."""
        by_job = overlap.read_turns(run.job_id for run in self.runs if run.behind and run.job_id)
        return {
            job: [turns.next_to_start[1]] if turns.next_to_start else list(turns.running)
            for job, turns in by_job.items()
        }

    @cached_property
    def paths(self) -> dict[int, str]:
        """Of the runs that may be in the way, those that the viewer may see."""
        ids = {pk for pk, _, _ in self.holding} | {rank[1] for rank, _ in self.plan.reservations.values()}
        ids.update(chain.from_iterable(self.ahead.values()))
        return dict(visible_runs(self.actor).filter(pk__in=ids).values_list("pk", "job_path"))

    def _holders(self, lead: str, run_ids: Iterable[int]) -> Words:
        seen = sorted(pk for pk in run_ids if pk in self.paths)
        runs = [Run(pk=pk, job_path=self.paths[pk]) for pk in seen[:MAX_NAMED]]
        return [f" {lead} {'runs' if len(seen) > 1 else 'run'} ", *listed_parts(runs, len(seen)), "."] if seen else []

    def own_reasons(self, run: Run) -> list[Reason]:
        """`behind` means nothing until nothing else of the run's own holds it back."""
        reasons = list(self._reasons_before_turn(run))
        return [self._overlap(run)] if run.behind and not reasons else reasons

    def _reasons_before_turn(self, run: Run) -> Iterator[Reason]:
        if run.held:
            yield Reason("held", ["It is held."])
        if run.job_held:
            yield from (Reason("held", words) for words in self.holds.get(run.job_id or 0, [OWN_HOLD]))
        if run.not_before:
            yield Reason("not_due", [f"It is not due until {time_in_words(run.not_before)}."])
        if run.awaiting:
            yield Reason("after", self.conditions.get(run.pk) or ["Waits for other jobs."])
        if run.awaiting_file:
            yield Reason("file", self.files.get(run.pk) or ["It waits for a file."])
        if run.awaiting_approval:
            yield Reason("approval", [" ".join(self.approvals.get(run.pk) or ["It waits for approval."])])

    def _overlap(self, run: Run) -> Reason:
        if run.job_id not in self._worded:
            turn = self._holders("It is the turn of", self.ahead.get(run.job_id, ()))
            self._worded[run.job_id] = Reason("overlap", ["Runs of its job may not overlap.", *turn])
        return self._worded[run.job_id]

    def placement_reasons(self, run: Run) -> Iterator[Reason]:
        if run.pk in self.waking:
            agent = self.agents.get(self.waking[run.pk])
            yield Reason("no_agent", [*(["The agent ", agent] if agent else ["Its agent"]), " is being woken."])
        else:
            yield from self.lane_reasons(self.lanes[run.lane_id], (-run.priority, run.pk))

    def lane_reasons(self, lane: Lane, rank: Rank) -> Iterator[Reason]:
        for cause in self.plan.causes(lane, rank):
            if cause.code == "no_agent" and (missing := self._missing_types.on_agents(lane.type, lane.candidates)):
                yield Reason("job_type", [missing, " A run keeps the type that it was submitted with."])
            ahead = self.plan.reservations_ahead(cause.resource_id or 0, lane, rank)
            reserved_for = tuple(pk for pk, _ in ahead) if cause.shortage == "set_aside" else ()
            key = (lane.id if cause.code == "keep_clear" else lane.group, cause, reserved_for)
            if key not in self._worded:
                self._worded[key] = Reason(cause.code, self._word(lane, cause, reserved_for))
            yield self._worded[key]
        queue = self.queues.get(lane.queue.id) if self.plan.follows_other_share(lane, rank) else None
        if queue and queue in self.inquired:
            # It names no share and gives no count, since the viewer may not see their runs.
            by = f" shares its slots by {queue.get_share_by_display().lower()}, and another share's run is next."
            yield Reason("fair_share", ["The queue ", queue, by])

    def _word(self, lane: Lane, cause: Cause, reserved_for: Sequence[int]) -> Words:
        holders = self._in_the_way(lane, cause)
        if holders and not self.claimed.isdisjoint(holders):
            return ["The runs ahead of it keep their places for a few seconds, until an action on many runs is done."]
        held_by = self._holders("Held by", holders)
        match cause.code:
            case "queue_stopped":
                return self._stopped(lane)
            case "keep_clear":
                return self._kept_clear(lane)
            case "queue_full":
                return [*self._full(lane), *held_by]
            case "no_agent":
                return self._no_agent(lane)
            case "agents_busy":
                return [*self._busy(lane), *held_by]
            case "resource":
                return [*self._short(lane, cause, reserved_for), *held_by]

    def _in_the_way(self, lane: Lane, cause: Cause) -> list[int]:
        if cause.code == "queue_full":
            return [pk for pk, other, _ in self.holding if other.queue.id == lane.queue.id]
        if cause.code == "agents_busy":
            able = {agent.id for agent in self.plan.agents_for(lane)}
            return [pk for pk, _, agent in self.holding if agent in able]
        if cause.shortage == "taken":
            return [pk for pk, other, _ in self.holding if cause.resource_id in dict(other.needs)]
        return []

    def _stopped(self, lane: Lane) -> Words:
        if not (queue := self.queues.get(lane.queue.id)):
            return ["Its queue is stopped."]
        return why_stopped(queue, self.preview.now)

    def _kept_clear(self, lane: Lane) -> Words:
        assert lane.job_id
        usual, now = self.preview.state.usual_times.of(lane.job_id), self.preview.now
        if queue := self.queues.get(lane.queue.id):
            return why_kept_clear(queue, usual, now)
        if self.preview.state.windows[lane.queue.id].first_gap(usual, now):
            return ["It would reach into a planned window of its queue."]
        return ["Its job usually takes longer than any gap between the planned windows of its queue."]

    def _full(self, lane: Lane) -> Words:
        if not (queue := self.queues.get(lane.queue.id)):
            return ["Its queue is full."]
        use = f" ({self.plan.slots[queue.pk]:,} of {lane.queue.limit:,})" if queue in self.inquired else ""
        return ["The queue ", queue, f" is full{use}."]

    def _no_agent(self, lane: Lane) -> Words:
        parts: Words = [f"No agent {'that sees its file ' if lane.only_agents else ''}can take it."]
        for agent in [self.agents[pk] for pk in lane.candidates if pk in self.agents][:MAX_NAMED]:
            parts += [" ", agent, f" {self._absence(agent, lane)}."]
        return parts

    def _absence(self, agent: Agent, lane: Lane) -> str:
        if state := self.preview.state.agents.get(agent.pk):
            if lane.type not in state.types:
                return f"does not run {lane.type} jobs"
            missing = " and ".join(FEATURES[feature] for feature in sorted(lane.features - state.features))
            if agent.is_local and not settings.REDIS_URL:  # `serve` looks after it
                when = "in a moment" if agent.reloading else "once its running jobs have finished"
                return f"is too old for {missing}, and is replaced {when}"
            return f"is too old for {missing}: upgrade and {'reload' if agent.reloads else 'restart'} it"
        if agent.drained:
            return "is drained"
        why = f" ({agent.trouble.rstrip('.')})" if agent.trouble and agent in self.inquired else ""
        if agent.on_demand and agent.wake_retry_at:
            return f"could not be woken{why}, and is tried again at {time_in_words(agent.wake_retry_at)}"
        if agent.link and agent.joining:
            return "is connecting, and first ends any runs that were given up"
        if agent.link:
            return f"takes no runs{why}" if agent.trouble else "is shutting down"
        return f"is offline{why}" if agent.journal else "has never connected"

    def _busy(self, lane: Lane) -> Words:
        able = sorted(agent.id for agent in self.plan.agents_for(lane))
        agents = listed_parts([self.agents[pk] for pk in able if pk in self.agents]) or ["its agents"]
        return ["Every engine of ", *agents, " is busy."]

    def _short(self, lane: Lane, cause: Cause, reserved_for: Sequence[int]) -> Words:
        pk = cause.resource_id or 0
        if not (resource := self.resources.get(pk)):
            lack = "more of a resource than exists" if cause.shortage == "too_few" else "a resource that is taken"
            return [f"It needs {lack}", ", so it can never start." if cause.shortage == "too_few" else "."]
        quantity, may_inquire = self.preview.state.quantities[pk], resource in self.inquired
        needs: Words = [f"It needs {dict(lane.needs)[pk]:,} of the resource ", resource]
        if cause.shortage == "too_few":
            has = f"{quantity:,}" if may_inquire else "fewer"
            return [*needs, f", which has {has}, so it can never start unless that is raised."]
        if cause.shortage == "set_aside":
            return [*needs, ", and what is free is set aside.", *self._holders("It is kept for", reserved_for)]
        free = f"{max(0, quantity - self.plan.units[pk]):,} of {quantity:,}" if may_inquire else "too few"
        return [*needs, f", which has {free} free."]
