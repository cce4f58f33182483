"""The rule of inheritance: where a job or folder takes each setting from."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from jobs.models import Folder, Job
from jobs.models.job_types import INHERITED
from jobs.queries.inheritance import folders_above

# A reference job has these only from its target. For the others, its own value comes first.
ONLY_FROM_TARGET = (*INHERITED, "resources")
FROM_TARGET = "A reference job takes this from its target. Leave it empty."  # the refusal of such a setting
# Failing its target and the target's folders, a reference job has these from its own folders.
ALSO_FROM_OWN_FOLDERS = ("wait_timeout", "job_timeout", "slow_after", "silent_after", "variables", "retry_count")
# Only null leaves these to a folder: 0, or an empty list, undoes the folder's.
STATED_WHEN_EMPTY = ("fail_on_output", "slow_after", "silent_after", "retry_count")


def folder_chains(folder_ids: Iterable[int | None]) -> defaultdict[int | None, list[Folder]]:
    """Each folder and those above it, nearest first."""
    chains: defaultdict[int | None, list[Folder]] = defaultdict(list)
    for pk, folder in folders_above({pk for pk in folder_ids if pk}):
        chains[pk].append(folder)
    return chains


def field_of(node: Job | Folder, setting: str) -> str:
    """The field in which the node states a setting. A job's override queue takes the place of its queue."""
    return "override_queue" if setting == "queue" and isinstance(node, Job) and node.override_queue_id else setting


def states(node: Job | Folder, setting: str) -> bool:
    if setting == "execute_as" and isinstance(node, Job) and not node.inherit_execute_as:
        return True
    value = node.serializable_value(field_of(node, setting))
    return value is not None if setting in STATED_WHEN_EMPTY else bool(value)


class Lineage(NamedTuple):
    node: Job | Folder
    folders: list[Folder]  # those above it, nearest first
    target: "Lineage | None" = None  # of the job that it references

    @classmethod
    def read(cls, node: Job | Folder) -> "Lineage":
        above = node.parent_id if isinstance(node, Folder) else node.folder_id
        target = cls.read(node.reference) if isinstance(node, Job) and node.reference else None
        return cls(node, folder_chains([above])[above], target)

    def origins(self, setting: str) -> list[Job | Folder]:
        """Those that may state the setting, in order. The first that does decides.

        In `env` and `variables` that holds name by name, and all their resources add up.
        """
        if not self.target:
            return [self.node, *self.folders]
        if setting in ONLY_FROM_TARGET:
            return self.target.origins(setting)
        own_folders = self.folders if setting in ALSO_FROM_OWN_FOLDERS else []
        return [self.node, *self.target.origins(setting), *own_folders]

    def layers(self, setting: str) -> list[dict[str, str]]:
        """The mappings that are stated for `env` or `variables`. Later ones win."""
        return [pairs for origin in reversed(self.origins(setting)) if (pairs := getattr(origin, setting))]

    def origin(self, setting: str) -> Job | Folder:
        """The one whose value holds. If none states it, the last, whose value is as empty as the others'."""
        origins = self.origins(setting)
        for origin in origins[:-1]:
            if states(origin, setting):
                return origin
        return origins[-1]
