import django.core.validators
import django.utils.timezone
from django.db import migrations, models

import jobs.models.schedules


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="After",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AlertRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("when", models.JSONField()),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Ancestry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("distance", models.IntegerField()),
            ],
            options={
                "ordering": ["distance"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Association",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Calendar",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_by", models.TextField(default="", editable=False)),
                ("key", models.TextField(editable=False, unique=True)),
                ("description", models.TextField(blank=True, default="", max_length=10000)),
                ("name", models.CharField(max_length=150)),
                ("weekdays", models.JSONField(default=jobs.models.schedules.monday_to_friday)),
                ("holidays", models.CharField(blank=True, default="", max_length=40)),
                ("exclude", models.JSONField(blank=True, default=list)),
                ("include", models.JSONField(blank=True, default=list)),
            ],
            options={
                "abstract": False,
                "default_permissions": ("add", "change", "inquire", "manage", "submit", "delete", "control"),
            },
        ),
        migrations.CreateModel(
            name="CalendarGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CalendarUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_by", models.TextField(default="", editable=False)),
                ("name", models.CharField(max_length=150)),
                ("key", models.TextField(editable=False, unique=True)),
                ("description", models.TextField(blank=True, default="", max_length=10000)),
                ("encrypted_url", models.TextField(default="", editable=False)),
                ("admin_alerts", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Folder",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_by", models.TextField(default="", editable=False)),
                ("key", models.TextField(editable=False, unique=True)),
                ("description", models.TextField(blank=True, default="", max_length=10000)),
                ("path", models.TextField()),
                (
                    "wait_timeout",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1, "Give at least 1 second, or leave it empty."),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
                (
                    "job_timeout",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1, "Give at least 1 second, or leave it empty."),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
                ("working_directory", models.TextField(blank=True, default="", max_length=4000)),
            ],
            options={
                "abstract": False,
                "default_permissions": ("add", "change", "inquire", "manage", "submit", "delete", "control"),
            },
        ),
        migrations.CreateModel(
            name="FolderGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FolderUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_by", models.TextField(default="", editable=False)),
                ("key", models.TextField(editable=False, unique=True)),
                ("description", models.TextField(blank=True, default="", max_length=10000)),
                ("path", models.TextField()),
                (
                    "wait_timeout",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1, "Give at least 1 second, or leave it empty."),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
                (
                    "job_timeout",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1, "Give at least 1 second, or leave it empty."),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
                ("working_directory", models.TextField(blank=True, default="", max_length=4000)),
                ("held", models.BooleanField(default=False)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("shell", "Shell"),
                            ("python", "Python"),
                            ("powershell", "PowerShell"),
                            ("url", "URL"),
                        ],
                        default="shell",
                        max_length=20,
                    ),
                ),
                ("source", models.TextField(blank=True, default="", max_length=1000000)),
                ("url", models.TextField(blank=True, default="", max_length=8000)),
                ("method", models.CharField(default="GET", max_length=10)),
                ("headers", models.JSONField(blank=True, default=dict)),
                ("body", models.TextField(blank=True, default="", max_length=1000000)),
                ("env", models.JSONField(blank=True, default=dict)),
                ("trusted", models.BooleanField(default=False, editable=False)),
                (
                    "priority",
                    models.IntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(-1000000),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                    ),
                ),
                ("variables", models.JSONField(blank=True, default=dict)),
                ("set_variables", models.JSONField(blank=True, default=dict)),
                (
                    "overlap",
                    models.CharField(
                        blank=True,
                        choices=[("wait", "Wait"), ("skip", "Skip"), ("allow", "Allow")],
                        default="",
                        max_length=10,
                    ),
                ),
                (
                    "retry_count",
                    models.IntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "retry_delay",
                    models.IntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
                (
                    "retry_backoff",
                    models.FloatField(
                        default=1.0,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10),
                        ],
                    ),
                ),
                (
                    "after_window",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1, "Give at least 1 second, or leave it empty."),
                            django.core.validators.MaxValueValidator(315360000),
                        ],
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": ("add", "change", "inquire", "manage", "submit", "delete", "control"),
            },
        ),
        migrations.CreateModel(
            name="JobGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="JobUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Lane",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64, unique=True)),
                ("queue_id", models.BigIntegerField()),
                ("type", models.CharField(max_length=20)),
                ("needs", models.JSONField()),
                ("nested", models.BooleanField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Need",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("units", models.IntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OutputChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("end", models.BigIntegerField()),
                ("data", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("nonce", models.CharField(max_length=32)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("Added", "Added"),
                            ("Processing", "Processing"),
                            ("Completed", "Completed"),
                            ("Failed", "Failed"),
                            ("WaitTimeout", "WaitTimeout"),
                            ("JobTimeout", "JobTimeout"),
                            ("Cancelled", "Cancelled"),
                            ("Deleted", "Deleted"),
                        ],
                        default="Added",
                        max_length=12,
                    ),
                ),
                ("priority", models.IntegerField(default=0)),
                ("job_path", models.TextField()),
                ("type", models.CharField(max_length=20)),
                ("queue_name", models.TextField()),
                ("user_name", models.TextField()),
                ("agent_name", models.TextField(default="")),
                ("engine", models.IntegerField(null=True)),
                ("journal", models.TextField(default="")),
                ("held", models.BooleanField(default=False)),
                ("job_held", models.BooleanField(default=False)),
                ("awaiting", models.BooleanField(default=False)),
                ("behind", models.BooleanField(default=False)),
                ("not_before", models.DateTimeField(null=True)),
                ("exclusive", models.BooleanField(default=False)),
                ("added_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("wait_deadline", models.DateTimeField(null=True)),
                ("job_timeout", models.IntegerField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("stopped_by", models.TextField(default="")),
                ("exit_code", models.BigIntegerField(null=True)),
                ("reason", models.TextField(default="")),
                ("start_variables", models.JSONField(default=dict)),
                ("variables", models.JSONField(default=dict)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("submission", "Submission"),
                            ("schedule", "Schedule"),
                            ("trigger", "Trigger"),
                            ("after", "After"),
                            ("retry", "Retry"),
                            ("rerun", "Rerun"),
                        ],
                        default="submission",
                        max_length=12,
                    ),
                ),
                ("attempt", models.IntegerField(default=1)),
                ("chain", models.BooleanField(default=True)),
                ("idempotency_key", models.TextField(null=True)),
                ("treated_at", models.DateTimeField(null=True)),
                ("acknowledged", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cron", models.CharField(blank=True, default="", max_length=1000)),
                ("at", models.DateTimeField(blank=True, null=True)),
                ("time_zone", models.CharField(default="UTC", max_length=100)),
                (
                    "non_working_day",
                    models.CharField(
                        choices=[("skip", "Skip"), ("next", "Next"), ("previous", "Previous")],
                        default="skip",
                        max_length=10,
                    ),
                ),
                ("working_day", models.IntegerField(blank=True, null=True)),
                (
                    "missed",
                    models.CharField(
                        choices=[("latest", "Latest"), ("all", "All"), ("none", "None")],
                        default="latest",
                        max_length=10,
                    ),
                ),
                ("next_at", models.DateTimeField(db_index=True, editable=False, null=True)),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Skip",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("count", models.IntegerField(default=1)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Spec",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("body", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "when",
                    models.CharField(
                        choices=[("success", "Success"), ("failure", "Failure"), ("any", "Any")], max_length=10
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
                "default_permissions": (),
            },
        ),
    ]
