"""Retention removes rows that a draft has copied, and PostgreSQL has no constraint that would notice."""

from datetime import timedelta

from django.utils import timezone

from core.drafts.database import Draft
from jobs.catalog.jobs import delete_job
from jobs.models import DeletedAncestry, DeletedJob, Folder
from jobs.retention import prune
from queueconsole.definitions.applying import apply_definitions


def test_a_prune_keeps_nothing_for_a_deleted_job_that_expires_meanwhile(world, drafted, monkeypatch):
    delete_job(world.admin, world.job("/Top/Old/Job"))
    DeletedJob.objects.update(deleted_at=timezone.now() - timedelta(days=1000))
    changes = Draft.changes

    def changes_after_retention(draft):
        prune(timezone.now())
        return changes(draft)

    monkeypatch.setattr(Draft, "changes", changes_after_retention)
    apply_definitions(world.admin, {"folders": [{"path": "/Top"}]}, prune=["/Top"])
    assert not Folder.objects.filter(path="/Top/Old").exists()
    assert (DeletedJob.objects.count(), DeletedAncestry.objects.count()) == (0, 0)
