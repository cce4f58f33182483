"""What jobs were: their earlier definitions, and the jobs that have been deleted."""

from django.db import models

from jobs.models.catalog import Folder


class JobVersion(models.Model):
    job_id = models.BigIntegerField()  # not a foreign key, since versions outlive their job
    number = models.IntegerField()  # the job's `version` after the change
    changed_at = models.DateTimeField()
    changed_by = models.TextField()
    size = models.IntegerField()  # of `packed`
    packed = models.BinaryField()  # see `queueconsole.versions.packing`

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["job_id", "number"], name="one_version_of_each_number")]


class DeletedJob(models.Model):
    """What it takes, beside its last version, to bring a job back."""

    id = models.BigIntegerField(primary_key=True)  # the job's
    # The nearest folder above it that still exists, whose ACEs go on holding for it. `delete_folder` keeps it so.
    folder = models.ForeignKey(Folder, models.PROTECT, related_name="+")
    below = models.TextField()  # the rest of its path, such as /Close
    last_path = models.TextField(default="")  # as its runs show it, whatever has become of its folders since
    held = models.BooleanField()
    trusted = models.BooleanField(default=False)  # as `Job.trusted`
    deleted_at = models.DateTimeField()
    deleted_by = models.TextField()
    history = models.BinaryField()  # the rows that pointed at it: see `jobs.catalog.history`

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.path

    @property
    def path(self) -> str:
        return self.folder.path.rstrip("/") + self.below

    @property
    def lost_its_folder(self) -> bool:
        return self.below.count("/") > 1


class DeletedFolder(models.Model):
    """What it takes to make a folder again. It is kept for as long as a deleted job that was below it."""

    id = models.BigIntegerField(primary_key=True)  # the folder's
    held = models.BooleanField()
    trusted = models.BooleanField()
    packed = models.BinaryField()  # its settings, stored as a version is

    class Meta:
        default_permissions = ()


class DeletedAncestry(models.Model):
    """A deleted job with each deleted folder above it. A path would not do, since it can be used again."""

    job = models.ForeignKey(DeletedJob, models.CASCADE, related_name="ancestry")
    folder = models.ForeignKey(DeletedFolder, models.CASCADE, related_name="descent")
    distance = models.IntegerField()  # 1 for the job's own folder

    class Meta:
        default_permissions = ()


class KeptRight(models.Model):
    """One right in the ACL that something had when it was deleted."""

    user = models.ForeignKey("core.User", models.CASCADE, null=True, related_name="+")
    group = models.ForeignKey("auth.Group", models.CASCADE, null=True, related_name="+")
    right = models.CharField(max_length=10)

    class Meta:
        abstract = True
        default_permissions = ()


class DeletedRight(KeptRight):
    job = models.ForeignKey(DeletedJob, models.CASCADE, related_name="rights")


class DeletedFolderRight(KeptRight):
    folder = models.ForeignKey(DeletedFolder, models.CASCADE, related_name="rights")
