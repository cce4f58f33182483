"""What a batch's page says of the time to come, with only the steps that the viewer may see."""

from collections.abc import Iterable
from typing import NamedTuple

from core.actor import Actor
from jobs.forecast import batch_times
from jobs.forecast.batch_times import BatchTimes, Slack, StepTimes
from jobs.forecast.predictions import Predictions
from jobs.forecast.wording import Worded, in_words
from jobs.models import Batch
from jobs.monitoring.steps import StepStatus
from queueconsole.web.batches.drawing import Drawing, Item
from queueconsole.web.templatetags.frame import duration
from queueconsole.web.templatetags.monitor import Look

VERDICT_LOOKS = {
    batch_times.LATE: ("Expected late", Look("bad", "clock-exclamation")),
    batch_times.FAILED: ("Needs mending", Look("bad", "circle-x")),
    batch_times.TIGHT: ("Tight", Look("warn", "alert-triangle")),
    batch_times.UNKNOWN: ("Unknown", Look("idle", "hourglass")),
    batch_times.ON_TIME: ("On time", Look("ok", "circle-check")),
    batch_times.MET: ("Met", Look("ok", "check")),
}


class StepDeadline(NamedTuple):
    item: Item
    slack: Slack

    @property
    def word(self) -> str:
        return VERDICT_LOOKS[self.slack.verdict][0]

    @property
    def look(self) -> Look:
        return VERDICT_LOOKS[self.slack.verdict][1]

    @property
    def margin(self) -> str:
        if self.slack.left is None:
            return ""
        seconds = self.slack.left.total_seconds()
        if seconds >= 0:
            return f"{duration(seconds)} to spare"
        return f"{'at least ' if self.slack.at_least else ''}{duration(-seconds)} over"


class BatchForecast:
    def __init__(self, actor: Actor, batch: Batch, drawing: Drawing) -> None:
        self.actor, self.batch, predictions = actor, batch, Predictions([batch], live=True)
        times = BatchTimes(batch, predictions)
        self.now, self.prediction = predictions.now, times.prediction
        self.made_at = predictions.made_at(batch)
        items = {item.view.step.job_id: item for item in drawing.steps if item.view}
        self.times: dict[str, StepTimes] = {item.key: times.steps[job_id] for job_id, item in items.items()}
        self.critical = [items[job_id] for job_id in times.critical_path if job_id in items and len(items) > 1]
        self.critical_keys = {item.key for item in self.critical}
        route = [drawing.box_of[item.key].key for item in self.critical]
        self.critical_boxes, self.critical_route = set(route), " ".join(route)
        self.deadlines = [StepDeadline(items[slack.job_id], slack) for slack in times.slack if slack.job_id in items]
        self.unknown = self.why_unknown(None)
        step = items.get(self.unknown.job_id or 0) if self.unknown else None
        # Other batches have the same jobs. What has failed, or has a run, is not a step that is still to come here.
        has_begun = self.unknown is not None and (self.unknown.code == "failed" or self.unknown.run_id is not None)
        self.unknown_elsewhere = has_begun and step is not None and step.status == StepStatus.TO_COME
        self.unknown_step = None if self.unknown_elsewhere else step

    def why_unknown(self, item: Item | None) -> Worded | None:
        """Of a step, or else of the batch."""
        cause = (self.times[item.key].prediction if item else self.prediction).cause
        return in_words(self.actor, [cause])[cause] if cause else None

    def listed(self, items: Iterable[Item]) -> list[tuple[Item, StepTimes, bool]]:
        """For the list: each step with its times, and whether it is on the critical path."""
        return [(item, self.times[item.key], item.key in self.critical_keys) for item in items]

    def of_selected(self, item: Item | None) -> dict[str, object]:
        if not (item and item.view):
            return {}
        return {
            "times": self.times[item.key],
            "unknown": self.why_unknown(item),
            "critical": item.key in self.critical_keys,
            "deadline": next((deadline for deadline in self.deadlines if deadline.item is item), None),
        }
