import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_by", models.TextField(default="", editable=False)),
                ("key", models.TextField(editable=False, unique=True)),
                ("description", models.TextField(blank=True, default="", max_length=10000)),
                ("name", models.CharField(max_length=150)),
                ("label", models.CharField(default="", editable=False, max_length=20)),
                ("drained", models.BooleanField(default=False)),
                (
                    "give_up_after",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1, "Give at least 1 second, or leave it empty."),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
                ("token_digest", models.CharField(db_index=True, default="", editable=False, max_length=64)),
                ("on_demand", models.BooleanField(default=False)),
                ("ssh_host", models.CharField(blank=True, default="", max_length=255)),
                (
                    "ssh_port",
                    models.IntegerField(
                        default=22,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                ("ssh_host_key", models.TextField(blank=True, default="", max_length=10000)),
                ("ssh_command", models.CharField(default="queueconsole", max_length=1000)),
                ("wake_requested_at", models.DateTimeField(editable=False, null=True)),
                ("wake_started_at", models.DateTimeField(editable=False, null=True)),
                ("wake_retry_at", models.DateTimeField(editable=False, null=True)),
                ("wake_failures", models.IntegerField(default=0, editable=False)),
                ("trouble", models.TextField(default="", editable=False)),
                ("engines", models.IntegerField(default=16, editable=False)),
                ("types", models.JSONField(default=list, editable=False)),
                ("host", models.TextField(default="", editable=False)),
                ("program_version", models.TextField(default="", editable=False)),
                ("journal", models.TextField(default="", editable=False)),
                ("life", models.TextField(default="", editable=False)),
                ("link", models.TextField(default="", editable=False)),
                ("online", models.BooleanField(default=False, editable=False)),
                ("seen_at", models.DateTimeField(editable=False, null=True)),
                ("silent_since", models.DateTimeField(editable=False, null=True)),
                ("missed", models.BooleanField(default=False, editable=False)),
                (
                    "ssh_credential",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="core.credential",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": ("add", "change", "inquire", "manage", "submit", "delete", "control"),
            },
        ),
        migrations.CreateModel(
            name="AgentGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="agents.agent"
                    ),
                ),
                ("group", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.group")),
                ("permission", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission")),
            ],
            options={
                "abstract": False,
                "unique_together": {("group", "permission", "content_object")},
            },
        ),
        migrations.CreateModel(
            name="AgentUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="agents.agent"
                    ),
                ),
                ("permission", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission")),
                ("user", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL)),
            ],
            options={
                "abstract": False,
                "unique_together": {("user", "permission", "content_object")},
            },
        ),
    ]
