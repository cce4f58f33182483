"""Writing versions, and dropping the oldest."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, Sum

from core import sql
from core.drafts.transaction import once_stored
from jobs.models import Job, JobVersion
from queueconsole.definitions.sizes import chunks_by_size
from queueconsole.versions.packing import Mentions, pack, snapshots

# A job keeps its newest versions while they are within both limits, and never fewer than ALWAYS_KEPT.
MAX_VERSIONS = 1000
MAX_BYTES = 32 * 1024 * 1024
ALWAYS_KEPT = 20

_INSERT = (
    "INSERT INTO jobs_jobversion (job_id, number, changed_at, changed_by, size, packed)"
    " VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
)


def write_versions(job_ids: Collection[int]) -> None:
    """Store the jobs as they are now, in a number of queries that hardly grows with them."""
    mentions, ids = Mentions(), sorted(job_ids)
    for chunk in chunks_by_size(Job, ids) if len(ids) > 1 else [ids]:
        jobs, rows = list(sql.load(Job, chunk).values()), []
        for job, packed in zip(jobs, map(pack, snapshots(jobs, mentions)), strict=True):
            rows.append((job.pk, job.version, sql.time_param(job.changed_at), job.changed_by, len(packed), packed))
        sql.execute_many(_INSERT, rows)
        once_stored(_drop_oldest, *(job.pk for job in jobs if job.version > ALWAYS_KEPT))


def _drop_oldest(job_ids: set[int]) -> None:
    kept = JobVersion.objects.filter(job_id__in=sql.among(job_ids))
    totals = kept.values("job_id").annotate(n=Count("pk"), bytes=Sum("size"))
    for job_id in totals.filter(Q(n__gt=MAX_VERSIONS) | Q(bytes__gt=MAX_BYTES)).values_list("job_id", flat=True):
        versions, total = JobVersion.objects.filter(job_id=job_id), 0
        for count, (number, size) in enumerate(list(versions.order_by("-number").values_list("number", "size")), 1):
            total += size
            if count > MAX_VERSIONS or (total > MAX_BYTES and count > ALWAYS_KEPT):
                versions.filter(number__lte=number).delete()
                break


@transaction.atomic
def write_first_versions() -> None:
    """Runs after `migrate`, for the jobs of a console that kept no versions."""
    without = Job.objects.filter(~Exists(JobVersion.objects.filter(job_id=OuterRef("pk"))))
    write_versions(list(without.values_list("pk", flat=True)))
