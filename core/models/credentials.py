from django.core.validators import RegexValidator
from django.db import models
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from core.models.accounts import User
from core.models.secured import Named

environment_name = RegexValidator(
    r"\A[A-Za-z_][A-Za-z0-9_]*\Z", "Use letters, digits and _, and do not begin with a digit."
)


class Credential(Named):
    os_account = models.CharField(max_length=150, blank=True, default="")
    secret_name = models.CharField(max_length=150, default="QC_SECRET", validators=[environment_name])
    encrypted_secret = models.TextField(default="", editable=False)
    user = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="credentials")


class CredentialUserRight(UserObjectPermissionBase):
    content_object = models.ForeignKey(Credential, models.CASCADE, related_name="user_rights")


class CredentialGroupRight(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Credential, models.CASCADE, related_name="group_rights")
