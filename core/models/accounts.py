from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.db import models
from django.utils import timezone

from core.names import MAX_NAME, fold


class Users(UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(key=fold(username or ""))


class User(AbstractUser):
    username = models.CharField(max_length=MAX_NAME, unique=True)
    key = models.TextField(unique=True, editable=False)

    objects: ClassVar[Users] = Users()

    class Meta:
        default_permissions = ()

    def save(self, *args: Any, **kwargs: Any) -> None:
        # Here, because Django's commands and single sign-on make users too.
        self.key = fold(self.username)
        super().save(*args, **kwargs)

    @property
    def name(self) -> str:
        return self.username


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=MAX_NAME)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.user})"
