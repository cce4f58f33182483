from django.contrib.auth.models import Group
from django.db import models

from core.models import User


class Identity(models.Model):
    """Ties a user to a person in a directory. A user who has none is local, and no directory can sign in as them."""

    class Source(models.TextChoices):
        LDAP = "ldap", "LDAP"
        OIDC = "oidc", "OpenID Connect"

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    source = models.CharField(max_length=10, choices=Source)
    subject = models.TextField()  # the directory's lasting id, since a name can pass to another person
    name = models.TextField()  # in the directory
    granted = models.ManyToManyField(Group, related_name="+")  # the memberships that the directory may take back
    signed_in_at = models.DateTimeField(null=True)
    suspended = models.BooleanField(default=False)  # inactive on the directory's word, rather than an admin's

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "subject"], name="identity_once")]
