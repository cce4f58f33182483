"""A queue with `share_by` has a lane for each share, and one with `keep_clear` has one for each job."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from core import sql
from core.definition_cache import cached_definitions
from jobs.effective.frozen import LaneKey, lane_ids
from jobs.effective.inheritance import Effective
from jobs.models import UNFINISHED, Ancestry, Lane, Run
from queues.models import Queue, ShareBy

NOBODY = 0  # the share of the jobs at the top level, or of the runs that belong to no user


class Owner(NamedTuple):
    """What may decide a run's lane."""

    job_id: int
    top_folder_id: int
    user_id: int | None


def top_folders(folder_ids: Collection[int]) -> dict[int, int]:
    """By folder: the top-level folder that it is, or is in."""
    found = dict.fromkeys(folder_ids, NOBODY)
    top_level = Ancestry.objects.filter(ancestor__parent__key="/")
    for chunk in sql.chunked(folder_ids):
        found.update(top_level.filter(folder__in=chunk).values_list("folder", "ancestor"))
    return found


def split_key(key: LaneKey, queue: Queue, owner: Owner) -> LaneKey:
    shares: dict[str, int] = {ShareBy.FOLDER: owner.top_folder_id, ShareBy.USER: owner.user_id or NOBODY}
    return key._replace(share=shares.get(queue.share_by), job_id=owner.job_id if queue.keeps_clear else None)


def split_new_runs(runs: Sequence[Run], jobs: Mapping[int, Effective], queue_of: Callable[[int | None], Queue]) -> None:
    """For admission. A retry comes with the lane of its failed attempt, which may have been split another way."""
    if split := [(run, jobs[run.job_id].job) for run in runs if run.job_id and queue_of(run.queue_id).splits_lanes]:
        tops = cached_definitions("top folders", {job.folder_id for _, job in split}, top_folders)
        wanted = [(run.lane_id, Owner(job.pk, tops[job.folder_id], run.user_id)) for run, job in split]
        for (run, _), lane_id in zip(split, _lanes_for(wanted, queue_of), strict=True):
            run.lane_id = lane_id


def split_again(runs: QuerySet[Run]) -> None:
    """Put the unfinished ones, executing or not, in the lanes that their queues and folders now call for."""
    columns = ("pk", "lane", "queue", "job", "job__folder", "user")
    if not (rows := list(runs.filter(status__in=UNFINISHED).values_list(*columns))):
        return
    queues = Queue.objects.in_bulk({row[2] for row in rows})
    tops = top_folders({row[4] for row in rows})
    wanted = [(lane_id, Owner(job_id, tops[folder_id], user_id)) for _, lane_id, _, job_id, folder_id, user_id in rows]
    moving = defaultdict(list)
    for (run_id, old_id, *_), lane_id in zip(rows, _lanes_for(wanted, queues.__getitem__), strict=True):
        if lane_id != old_id:
            moving[lane_id].append(run_id)
    for lane_id, run_ids in moving.items():
        for chunk in sql.chunked(run_ids):
            sql.execute(f"UPDATE jobs_run SET lane_id = %s WHERE id IN ({sql.ids(chunk)})", [lane_id])


def follow_move(job_ids: set[int]) -> None:
    """Call after jobs have moved to another folder."""
    if by_folder := list(Queue.objects.filter(share_by=ShareBy.FOLDER).values_list("pk", flat=True)):
        split_again(Run.objects.filter(job__in=sql.among(job_ids), queue__in=by_folder))


def _lanes_for(wanted: Sequence[tuple[int, Owner]], queue_of: Callable[[int], Queue]) -> list[int]:
    """For each (present lane, owner), the lane to be in."""
    keys = cached_definitions("lane keys", {lane_id for lane_id, _ in wanted}, _read_keys)
    new_keys = {(pk, owner): split_key(keys[pk], queue_of(keys[pk].queue_id), owner) for pk, owner in set(wanted)}
    ids = lane_ids(new_keys.values())
    return [ids[new_keys[pair]] for pair in wanted]


def _read_keys(ids: set[int]) -> dict[int, LaneKey]:
    return {pk: LaneKey.of(lane) for pk, lane in Lane.objects.in_bulk(ids).items()}
