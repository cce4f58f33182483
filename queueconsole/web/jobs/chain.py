"""The drawing of a job's chain: the jobs joined to it by triggers and `after`, from left to right."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from core.actor import Actor
from core.models import Right
from jobs.effective.graph import CONDITION, LINK, Edge, JobGraph
from jobs.models import After, Job

MAX_JOBS = 40
MAX_EDGES = 120
WIDTH, HEIGHT, COLUMN_GAP, ROW_GAP, MARGIN = 156, 44, 96, 12, 4
WAYPOINT_HEIGHT = 16  # the height that an arrow takes where it passes through a column
BEND = 36  # the part of a gap in which an arrow turns; its word takes the rest
WORDS = {"success": "success", "failure": "failure", "any": "either", LINK: "after", CONDITION: "after"}
PHRASES = {"success": "on success of", "failure": "on failure of", "either": "on any end of", "after": "after"}


@dataclass(eq=False)
class Node:
    """A job's box, or a place that a long arrow passes through."""

    column: int
    job: Job | None = None
    before: list["Node"] = field(default_factory=list)
    y: int = 0
    label: str = ""

    @property
    def x(self) -> int:
        return MARGIN + self.column * (WIDTH + COLUMN_GAP)

    @property
    def height(self) -> int:
        return HEIGHT if self.job else WAYPOINT_HEIGHT

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


@dataclass(frozen=True)
class Arrow:
    kinds: list[str]
    nodes: list[Node]

    def __str__(self) -> str:
        return f"{self.nodes[0].job} leads to {self.nodes[-1].job}: {self.words}"

    @property
    def words(self) -> str:
        return ", ".join(WORDS[kind] for kind in self.kinds)

    @property
    def phrase(self) -> str:
        """What stands before the first job's name, in the list."""
        return " and ".join(dict.fromkeys(PHRASES[WORDS[kind]] for kind in self.kinds))

    @property
    def label_at(self) -> tuple[int, int]:
        """On the straight part: at the far end, unless other arrows arrive there too."""
        first, then = self.nodes[:2]
        half = (COLUMN_GAP - BEND) // 2
        return (
            (first.x + WIDTH + half, first.middle - 5) if len(then.before) > 1 else (then.x - half - 4, then.middle - 5)
        )

    @property
    def path(self) -> str:
        steps = [f"M{self.nodes[0].x + WIDTH} {self.nodes[0].middle}"]
        for first, then in pairwise(self.nodes):
            bend_start = then.x - BEND - 8 if len(then.before) > 1 else first.x + WIDTH
            bend = bend_start + BEND // 2
            steps.append(
                f"H{bend_start} C{bend} {first.middle} {bend} {then.middle} {bend_start + BEND} {then.middle} H{then.x}"
            )
        return " ".join(steps)


@dataclass(frozen=True)
class Drawing:
    boxes: list[Node]
    arrows: list[Arrow]
    width: int
    height: int
    cut: bool
    box_width: int = WIDTH

    @property
    def as_list(self) -> list[tuple[Node, list[Arrow]]]:
        """Each job with the arrows that reach it. A phone is too narrow for two boxes side by side."""
        return [(box, [arrow for arrow in self.arrows if arrow.nodes[-1] is box]) for box in self.boxes]


def _visible_graph(actor: Actor, whole: JobGraph) -> JobGraph:
    """An edge is a property of the job that defines it, and names the job at its other end."""
    readable = set(Job.objects.restrict(actor, Right.INQUIRE).values_list("pk", flat=True))
    named = set(Job.objects.restrict(actor).values_list("pk", flat=True))

    def visible(edge: Edge) -> bool:
        defined_by = edge.downstream if edge.kind in (LINK, CONDITION) else edge.upstream
        return edge.day != After.Day.PREVIOUS and defined_by in readable and {edge.upstream, edge.downstream} <= named

    return JobGraph(filter(visible, whole.edges))


def _nearest(graph: JobGraph, start: int) -> tuple[list[Edge], bool]:
    """The edges around a job, nearest first, and whether more were left out."""
    jobs, taken = [start], dict[Edge, None]()
    for job in jobs:
        for edge in graph.out_of(job) + graph.into(job):
            new = [end for end in (edge.upstream, edge.downstream) if end not in jobs]
            if edge not in taken and (len(jobs) + len(new) > MAX_JOBS or len(taken) == MAX_EDGES):
                return list(taken), True
            jobs += new
            taken[edge] = None
    return list(taken), False


def _stack(nodes: list[Node]) -> int:
    """Put each node as near as it can be to those that lead to it. Returns the height."""
    columns = defaultdict(list)
    for node in nodes:
        columns[node.column].append(node)
    for _, column in sorted(columns.items()):
        ideal_y = {node: fmean([earlier.middle for earlier in node.before] or [0]) for node in column}
        free = MARGIN
        for node in sorted(column, key=ideal_y.__getitem__):
            node.y = max(free, round(ideal_y[node]) - node.height // 2)
            free = node.y + node.height + ROW_GAP
    return max(node.y + node.height for node in nodes) + MARGIN


def draw_chain(actor: Actor, job: Job, whole: JobGraph) -> Drawing | None:
    edges, cut = _nearest(_visible_graph(actor, whole), job.pk)
    if not edges:
        return None
    graph, kinds = JobGraph(edges), defaultdict(list)
    for first, then, kind, *_ in edges:
        kinds[first, then].append(kind)
    column: dict[int, int] = {}
    for pk in graph.in_order(edge.downstream for edge in edges):
        column[pk] = max((column[edge.upstream] + 1 for edge in graph.into(pk)), default=0)

    jobs = Job.objects.filter(pk__in=column).only("path").order_by("key")
    names = Counter(shown.name for shown in jobs)
    boxes = {
        shown.pk: Node(column[shown.pk], shown, label=shown.path if names[shown.name] > 1 else shown.name)
        for shown in jobs
    }
    arrows, waypoints = [], []
    for (first, then), edge_kinds in kinds.items():
        if first in boxes and then in boxes:  # unless one was deleted just now
            passed = [Node(between) for between in range(column[first] + 1, column[then])]
            arrows.append(Arrow(edge_kinds, [boxes[first], *passed, boxes[then]]))
            waypoints += passed
            for earlier, later in pairwise(arrows[-1].nodes):
                later.before.append(earlier)
    height = _stack([*boxes.values(), *waypoints])
    ordered = sorted(boxes.values(), key=lambda node: (node.column, node.y))
    return Drawing(ordered, arrows, ordered[-1].x + WIDTH + MARGIN, height, cut)
