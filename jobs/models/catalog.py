"""Folders and jobs: the stored definitions of work."""

from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from agents.models import Agent
from core.durations import MAX_SECONDS
from core.models import Credential, Right, Secured
from core.models.secured import RightsHolder, seconds_field
from jobs.models.job_types import InheritedCode, JobCode
from queues.models import Queue, Resource

MAX_PRIORITY = 1_000_000
ON_HOLD = Q(held=True) | Q(folder_held=True)  # `Job.on_hold`, for a query


def why_held(own_hold: bool) -> str:
    return "The job is held." if own_hold else "A folder above the job is held."


class Overlap(models.TextChoices):
    WAIT = "wait"
    SKIP = "skip"
    ALLOW = "allow"


def _limit_field() -> "models.IntegerField[int | None, int | None]":
    """Seconds. 0 undoes a folder's limit."""
    return models.IntegerField(null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(MAX_SECONDS)])


class Node(InheritedCode, Secured):
    """A place in the folder tree, with the settings that pass down it."""

    path = models.TextField()
    queue = models.ForeignKey(Queue, models.PROTECT, null=True, blank=True, related_name="%(class)ss")
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="%(class)ss")
    wait_timeout = seconds_field()
    job_timeout = seconds_field()
    variables = models.JSONField(blank=True, default=dict)  # merged name by name: see `Effective.variables`
    # Empty: it inherits all three. 0: no retries, whatever it would inherit.
    retry_count = models.IntegerField(null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(1000)])
    retry_delay = models.IntegerField(default=0, validators=[MinValueValidator(0), MaxValueValidator(MAX_SECONDS)])
    retry_backoff = models.FloatField(default=1.0, validators=[MinValueValidator(1), MaxValueValidator(10)])
    held = models.BooleanField(default=False)  # its own hold. Whether a job's runs wait is `Job.on_hold`
    slow_after = _limit_field()
    silent_after = _limit_field()

    name_field = "path"

    class Meta(Secured.Meta):
        abstract = True

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2] or "/"


def _folders_below(actor: RightsHolder, right: Right | None) -> "models.QuerySet[Ancestry, object]":
    return Ancestry.objects.filter(ancestor__in=Folder.with_own_ace(actor, right)).values("folder")


def _folders_above(folder_id: int | None) -> "list[Secured]":
    return [row.ancestor for row in Ancestry.objects.filter(folder=folder_id).select_related("ancestor")]


class Folder(Node):
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")  # none on the root
    # Whether its `env` is empty, or whoever last changed it had Submit on Local.
    trusted = models.BooleanField(default=True, editable=False)

    @classmethod
    def root(cls) -> Self:
        return cls.objects.get(key="/")

    @classmethod
    def ways_held(cls, actor: RightsHolder, right: Right | None) -> list[Q]:
        return [Q(pk__in=_folders_below(actor, right))]

    def inherits_from(self) -> list[Secured]:
        return _folders_above(self.parent_id)

    @property
    def folder_held(self) -> bool:
        """Whether one above it is held."""
        return Ancestry.objects.filter(folder=self.parent_id, ancestor__held=True).exists()


class Ancestry(models.Model):
    """Each folder with itself and each folder above it, so that inheritance is one join."""

    folder = models.ForeignKey(Folder, models.CASCADE, related_name="ancestry")
    ancestor = models.ForeignKey(Folder, models.CASCADE, related_name="descent")
    distance = models.IntegerField()

    class Meta:
        default_permissions = ()
        ordering = ["distance"]


class Job(Node, JobCode):
    folder = models.ForeignKey(Folder, models.PROTECT, related_name="jobs")
    folder_held = models.BooleanField(default=False, editable=False)  # one above it is: see `jobs.catalog.holds`

    # A reference job takes all that it executes, and its needs, from its target.
    reference = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="references")
    # Whether whoever last changed what this executes had Submit on Local.
    trusted = models.BooleanField(default=False, editable=False)
    inherit_execute_as = models.BooleanField(default=True)  # false: it declines its folders' credential
    # A user whose right to the credential is checked again at each start: see `jobs.effective.senders`.
    sender_id = models.BigIntegerField(null=True, editable=False)

    override_queue = models.ForeignKey(Queue, models.PROTECT, null=True, blank=True, related_name="overriding_jobs")
    associations = models.ManyToManyField(Queue, through="Association", blank=True, related_name="associated_jobs")
    secrets = models.ManyToManyField(Credential, through="JobSecret", blank=True, related_name="+")
    priority = models.IntegerField(
        default=0, validators=[MinValueValidator(-MAX_PRIORITY), MaxValueValidator(MAX_PRIORITY)]
    )
    set_variables = models.JSONField(blank=True, default=dict)
    parameters = models.JSONField(blank=True, default=list)  # each a `jobs.parameters.Parameter`
    overlap = models.CharField(max_length=10, choices=Overlap, blank=True, default="")  # empty: by whether scheduled

    after = models.ManyToManyField(
        "self", through="After", through_fields=("job", "upstream"), symmetrical=False, related_name="followers"
    )
    after_window = seconds_field()
    # On a copy that has yet to be released. Its links do not count, or it would hold up the batches of the originals.
    links_off = models.BooleanField(null=True, editable=False)

    # Each is a `jobs.models.files.FileRule`. A reference job has its target's `wait_for`, and no `on_file`.
    wait_for = models.JSONField(null=True, blank=True)
    on_file = models.JSONField(null=True, blank=True)
    # Files from before this may have had runs that a restore has forgotten, so their runs arrive held.
    files_restored_at = models.DateTimeField(null=True, editable=False)

    # Written only by `jobs.catalog.approval_rules`.
    approval_by = models.ForeignKey("auth.Group", models.PROTECT, null=True, editable=False, related_name="+")
    approval_notify = models.ForeignKey("Destination", models.PROTECT, null=True, editable=False, related_name="+")

    saved_with_plain_sql = True  # with the ORM, applying 10,000 jobs takes a fifth longer

    @property
    def on_hold(self) -> bool:
        return self.held or self.folder_held

    @classmethod
    def ways_held(cls, actor: RightsHolder, right: Right | None) -> list[Q]:
        return [*super().ways_held(actor, right), Q(folder__in=_folders_below(actor, right))]

    def inherits_from(self) -> list[Secured]:
        return _folders_above(self.folder_id)


class JobPart(models.Model):
    """A row that belongs to a job's definition."""

    job: "models.ForeignKey[Job, Job]"

    class Meta:
        abstract = True
        default_permissions = ()

    @property
    def owner(self) -> Job:
        return self.job


class NodePart(models.Model):
    """A row that belongs to a job or to a folder."""

    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="%(class)ss")
    folder = models.ForeignKey(Folder, models.CASCADE, null=True, related_name="%(class)ss")

    class Meta:
        abstract = True
        default_permissions = ()
        constraints = [
            models.CheckConstraint(
                condition=Q(job__isnull=True, folder__isnull=False) | Q(job__isnull=False, folder__isnull=True),
                name="%(class)s_has_one_owner",
            )
        ]

    @property
    def owner(self) -> Job | Folder | None:
        return self.job or self.folder


class Need(NodePart):
    resource = models.ForeignKey(Resource, models.PROTECT, related_name="needs")
    units = models.IntegerField()


class Association(JobPart):
    job = models.ForeignKey(Job, models.CASCADE, related_name="association_rows")
    queue = models.ForeignKey(Queue, models.PROTECT, related_name="association_rows")


class JobSecret(JobPart):
    """A further credential, of which the job gets only the secret."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="secret_rows")
    credential = models.ForeignKey(Credential, models.PROTECT, related_name="secret_rows")


class After(JobPart):
    class Day(models.TextChoices):
        SAME = "same"
        PREVIOUS = "previous"

    job = models.ForeignKey(Job, models.CASCADE, related_name="after_rows")
    upstream = models.ForeignKey(Job, models.PROTECT, related_name="follower_rows")
    day = models.CharField(max_length=10, choices=Day, blank=True, default="")
    # The job had used the upstream's runs that ended by then, before runs recorded what they use.
    used_until = models.DateTimeField(null=True, editable=False)


class Trigger(JobPart):
    class When(models.TextChoices):
        SUCCESS = "success"
        FAILURE = "failure"
        ANY = "any"

    job = models.ForeignKey(Job, models.CASCADE, related_name="triggers")
    when = models.CharField(max_length=10, choices=When)
    target = models.ForeignKey(Job, models.PROTECT, related_name="triggered_by")
    position = models.IntegerField(db_default=0, editable=False)  # in its owner's list

    class Meta(JobPart.Meta):
        ordering = ["position", "pk"]


class FolderUserRight(UserObjectPermissionBase):
    content_object = models.ForeignKey(Folder, models.CASCADE, related_name="user_rights")


class FolderGroupRight(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Folder, models.CASCADE, related_name="group_rights")


class JobUserRight(UserObjectPermissionBase):
    content_object = models.ForeignKey(Job, models.CASCADE, related_name="user_rights")


class JobGroupRight(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Job, models.CASCADE, related_name="group_rights")
