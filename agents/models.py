from datetime import timedelta
from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from core.models import Credential, Named
from core.models.secured import seconds_field
from runner.build import BUILD
from runner.protocol import DEFAULT_ENGINES

LOCAL = "local"
RELOAD_GAP = timedelta(seconds=30)  # a reloading agent that stays away longer is offline


class Agent(Named):
    label = models.CharField(max_length=20, default="", editable=False)  # set on the built-in agent
    drained = models.BooleanField(default=False)
    give_up_after = seconds_field()
    token_digest = models.CharField(max_length=64, default="", db_index=True, editable=False)

    # Connect on demand: the console starts the agent program over SSH, as the credential's OS account.
    on_demand = models.BooleanField(default=False)
    ssh_host = models.CharField(max_length=255, blank=True, default="")
    ssh_port = models.IntegerField(default=22, validators=[MinValueValidator(1), MaxValueValidator(65535)])
    ssh_credential = models.ForeignKey(Credential, models.PROTECT, null=True, blank=True, related_name="agents")
    ssh_host_key = models.TextField(blank=True, default="", max_length=10_000)
    ssh_command = models.CharField(max_length=1000, default="queueconsole")
    wake_requested_at = models.DateTimeField(null=True, editable=False)  # by placement; cleared once it is online
    wake_started_at = models.DateTimeField(null=True, editable=False)
    wake_retry_at = models.DateTimeField(null=True, editable=False)  # out of the pool until the tick clears this
    wake_failures = models.IntegerField(default=0, editable=False)
    trouble = models.TextField(default="", editable=False)  # why waking it failed, or why it left the pool

    # What the agent program last reported.
    engines = models.IntegerField(default=DEFAULT_ENGINES, editable=False)
    types = models.JSONField(default=list, editable=False)
    features = models.JSONField(default=list, editable=False)
    host = models.TextField(default="", editable=False)
    program_version = models.TextField(default="", editable=False)
    build = models.TextField(default="", editable=False)
    reloads = models.BooleanField(default=False, editable=False)  # it can replace its program under running jobs
    journal = models.TextField(default="", editable=False)
    life = models.TextField(default="", editable=False)  # identifies one start of the agent program

    reloading = models.BooleanField(default=False, editable=False)  # it was asked to, and has yet to answer
    reload_trouble = models.TextField(default="", editable=False)  # why this program's last reload failed

    # Presence. `link` is the id of the one connection that speaks for the agent, and is empty if there is none.
    link = models.TextField(default="", editable=False)
    joining = models.BooleanField(default=False, editable=False)  # connected, but first it ends runs that were given up
    online = models.BooleanField(default=False, editable=False)  # connected, and ready for runs
    seen_at = models.DateTimeField(null=True, editable=False)
    silent_since = models.DateTimeField(null=True, editable=False)  # moved on by the time that the console was down
    missed = models.BooleanField(default=False, editable=False)  # it disconnected unexpectedly; no alert yet

    @classmethod
    def local(cls) -> Self:
        return cls.objects.get(label=LOCAL)

    @property
    def is_local(self) -> bool:
        return self.label == LOCAL

    @property
    def is_between_programs(self) -> bool:
        """It has dropped its connection to reload, and should be back in a moment."""
        recently_seen = self.seen_at is not None and timezone.now() - self.seen_at < RELOAD_GAP
        return self.reloading and not self.link and recently_seen

    @property
    def outdated(self) -> bool:
        """When it last connected, it ran other code than the console serves."""
        return bool(self.life) and self.build != BUILD

    @property
    def only_superusers_grant(self) -> bool:
        return self.is_local  # code that runs there can take over the console


class AgentUserRight(UserObjectPermissionBase):
    content_object = models.ForeignKey(Agent, models.CASCADE, related_name="user_rights")


class AgentGroupRight(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Agent, models.CASCADE, related_name="group_rights")
