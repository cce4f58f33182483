"""The boxes and arrows of a batch's graph. static/batches/graph.js places them."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.functional import cached_property

from jobs.models import STEP_FAILURES, Instruction, Status
from jobs.monitoring.awaited import SeenCondition
from jobs.monitoring.steps import BatchSteps, StepStatus, StepView
from queueconsole.web.batches.folding import Node, common_name, fold
from queueconsole.web.templatetags.monitor import Look
from queueconsole.web.templatetags.steps import STEP_LOOKS, need_status

MAX_BOXES = 500
URGENCY = {status: place for place, status in enumerate(STEP_LOOKS)}


@dataclass(eq=False)
class Item:
    """A step, or a run outside the batch that steps need."""

    key: str  # a step's is its job's id
    path: str
    status: str
    view: StepView | None = None
    need: SeenCondition | None = None
    before: list["Item"] = field(default_factory=list)
    followers: list["Item"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def urgency(self) -> int:
        return URGENCY[self.status]

    @property
    def failed(self) -> bool:
        return bool(self.view and self.view.step.state in STEP_FAILURES)

    @property
    def remark(self) -> str:
        """What its status alone would not tell."""
        if not self.view:
            return self.need.which if self.need else ""
        run = self.view.run
        if self.status == StepStatus.TO_COME and self.view.step.instruction == Instruction.PASS:
            return "to pass over"
        if self.status == Status.COMPLETED and any(run.treated_at for run in self.view.runs):
            return "treated"
        if run and run.status == Status.ADDED and run.awaiting_file and not (run.awaiting or run.held or run.job_held):
            return "needs its file"
        if run and run.status == Status.ADDED and run.awaiting_approval and not run.awaiting:
            return "needs approval"
        if run and run.status == Status.ADDED and run.blocked:
            return "waits outside" if run.awaiting else "held"
        return f"{len(self.view.runs)} runs" if len(self.view.runs) > 1 else ""


@dataclass(frozen=True)
class Box:
    members: list[Item]

    @property
    def key(self) -> str:
        return self.members[0].key

    @property
    def single(self) -> Item | None:
        return self.members[0] if len(self.members) == 1 else None

    @property
    def outside(self) -> bool:
        return self.members[0].view is None

    @cached_property
    def title(self) -> str:
        return common_name([member.name for member in self.members])

    @cached_property
    def counts(self) -> list[tuple[str, Look, int]]:
        return count_statuses(self.members)

    @property
    def status(self) -> str:
        return self.counts[0][0]

    @property
    def look(self) -> Look:
        return self.counts[0][1]

    @property
    def to_come(self) -> bool:
        return all(member.status in (StepStatus.TO_COME, StepStatus.NOT_NEEDED) for member in self.members)


def count_statuses(items: Sequence[Item]) -> list[tuple[str, Look, int]]:
    """The most urgent first."""
    counts = Counter(item.status for item in items)
    return [(status, look, counts[status]) for status, look in STEP_LOOKS.items() if counts[status]]


class Drawing:
    def __init__(self, seen: BatchSteps, needs: Sequence[SeenCondition]) -> None:
        steps = {view.step.job_id: _step_item(view) for view in seen.steps}
        for job_id, item in steps.items():
            item.before = [steps[earlier] for earlier in sorted(seen.plan.before(job_id)) if earlier in steps]
        self.outside = _outside_items(needs, steps)
        self.items = {item.key: item for item in (*self.outside, *steps.values())}
        for item in steps.values():
            for earlier in item.before:
                earlier.followers.append(item)
        nodes = {
            key: Node(item.name, [earlier.key for earlier in item.before], item.view is None)
            for key, item in self.items.items()
        }
        self.boxes = [Box([self.items[key] for key in group]) for group in fold(nodes)]
        self.box_of = {member.key: box for box in self.boxes for member in box.members}
        self.steps = [member for box in self.boxes for member in box.members if member.view]

    @property
    def drawable(self) -> bool:
        return 0 < len(self.boxes) <= MAX_BOXES

    @property
    def shape(self) -> str:
        """The page lays the graph out again only if this changes."""
        arrows = {
            (self.box_of[earlier.key].key, self.box_of[item.key].key, earlier.view is None)
            for item in self.steps
            for earlier in item.before
            if self.box_of[earlier.key] is not self.box_of[item.key]
        }
        return json.dumps({"boxes": [box.key for box in self.boxes], "arrows": sorted(arrows)}, separators=(",", ":"))


def _step_item(view: StepView) -> Item:
    last_path = view.run.job_path if view.run else "A deleted job"
    return Item(str(view.step.job_id), view.job.path if view.job else last_path, view.status, view=view)


def _outside_items(needs: Sequence[SeenCondition], steps: dict[int, Item]) -> list[Item]:
    """One for each `after` entry's job and day, however many steps need it. It shows the need that is least met."""
    alike = defaultdict(list)
    for need in needs:
        alike[need.condition.job_id, need.condition.day].append(need)
    items = []
    for number, entry in enumerate(sorted(alike), 1):
        need = min(alike[entry], key=lambda need: URGENCY[need_status(need)])
        path = need.job.path if need.job else need.deleted_path or "A hidden job"
        item = Item(f"outside-{number}", path, need_status(need), need=need)
        for job_id in dict.fromkeys(filter(None, (need.condition.run.job_id for need in alike[entry]))):
            steps[job_id].before.append(item)
        items.append(item)
    return items
