from jobs.models.alerts import Alert, AlertRule, Deadline, Destination, Pace
from jobs.models.catalog import After, Ancestry, Association, Folder, Job, JobType, Need, Overlap, Trigger
from jobs.models.retention import Sweep
from jobs.models.runs import READY, UNFINISHED, Lane, Origin, OutputChunk, Run, Share, Spec, Status
from jobs.models.schedules import Calendar, Schedule, Skip

__all__ = [
    "READY",
    "UNFINISHED",
    "After",
    "Alert",
    "AlertRule",
    "Ancestry",
    "Association",
    "Calendar",
    "Deadline",
    "Destination",
    "Folder",
    "Job",
    "JobType",
    "Lane",
    "Need",
    "Origin",
    "OutputChunk",
    "Overlap",
    "Pace",
    "Run",
    "Schedule",
    "Share",
    "Skip",
    "Spec",
    "Status",
    "Sweep",
    "Trigger",
]
