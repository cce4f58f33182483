import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.models.secured
import jobs.models.runs
import jobs.models.schedules


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("core", "0001_initial"),
        ("queues", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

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
            name="Calendar",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("changed_by", models.TextField(default="", editable=False)),
                ("key", models.TextField(editable=False, unique=True)),
                ("description", models.TextField(blank=True, default="", max_length=10000)),
                ("name", models.CharField(max_length=150)),
                ("weekdays", models.JSONField(blank=True, default=jobs.models.schedules.monday_to_friday)),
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
                ("send_after", models.DateTimeField(editable=False, null=True)),
                ("streak", models.IntegerField(default=0, editable=False)),
                ("failures", models.IntegerField(default=0, editable=False)),
                ("last_error", models.TextField(default="", editable=False)),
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
                ("own_wait_timeout", models.IntegerField(null=True)),
                ("own_job_timeout", models.IntegerField(null=True)),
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
                (
                    "ready",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(
                            models.When(
                                models.Q(
                                    ("status", "Added"),
                                    ("awaiting", False),
                                    ("held", False),
                                    ("job_held", False),
                                    ("not_before__isnull", True),
                                    ("behind", False),
                                ),
                                then=1,
                            ),
                            output_field=models.SmallIntegerField(),
                        ),
                        null=True,
                        output_field=models.SmallIntegerField(),
                    ),
                ),
                (
                    "in_turn",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(
                            models.When(
                                models.Q(
                                    ("status", "Added"),
                                    ("awaiting", False),
                                    ("held", False),
                                    ("job_held", False),
                                    ("not_before__isnull", True),
                                    ("exclusive", True),
                                ),
                                then=1,
                            ),
                            output_field=models.SmallIntegerField(),
                        ),
                        null=True,
                        output_field=models.SmallIntegerField(),
                    ),
                ),
                (
                    "unacknowledged",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(
                            models.When(
                                models.Q(
                                    ("acknowledged", False), ("status__in", ("Failed", "WaitTimeout", "JobTimeout"))
                                ),
                                then=1,
                            ),
                            output_field=models.SmallIntegerField(),
                        ),
                        null=True,
                        output_field=models.SmallIntegerField(),
                    ),
                ),
                (
                    "expires_at",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(
                            models.When(models.Q(("status", "Added")), then=models.F("wait_deadline")),
                            output_field=models.DateTimeField(),
                        ),
                        null=True,
                        output_field=models.DateTimeField(),
                    ),
                ),
                (
                    "agent",
                    core.models.secured.RememberedKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=jobs.models.runs.keep_history,
                        related_name="runs",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Sweep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reached", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Association",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="association_rows", to="queues.queue"
                    ),
                ),
            ],
            options={
                "abstract": False,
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
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents.agent",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="jobs.folder",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="queues.queue",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": ("add", "change", "inquire", "manage", "submit", "delete", "control"),
            },
        ),
        migrations.CreateModel(
            name="Ancestry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("distance", models.IntegerField()),
                (
                    "ancestor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="descent", to="jobs.folder"
                    ),
                ),
                (
                    "folder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ancestry", to="jobs.folder"
                    ),
                ),
            ],
            options={
                "ordering": ["distance"],
                "default_permissions": (),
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
                (
                    "after",
                    models.ManyToManyField(
                        related_name="followers",
                        through="jobs.After",
                        through_fields=("job", "upstream"),
                        to="jobs.job",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="agents.agent",
                    ),
                ),
                (
                    "associations",
                    models.ManyToManyField(
                        blank=True, related_name="associated_jobs", through="jobs.Association", to="queues.queue"
                    ),
                ),
                (
                    "execute_as",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="core.credential",
                    ),
                ),
                (
                    "folder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="jobs.folder"
                    ),
                ),
                (
                    "override_queue",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="overriding_jobs",
                        to="queues.queue",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="queues.queue",
                    ),
                ),
                (
                    "reference",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="references",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": ("add", "change", "inquire", "manage", "submit", "delete", "control"),
            },
        ),
        migrations.AddField(
            model_name="association",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="association_rows", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="after",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="after_rows", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="after",
            name="upstream",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="follower_rows", to="jobs.job"
            ),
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
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=jobs.models.runs.keep_lanes,
                        related_name="lanes",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Pace",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.run",
                    ),
                ),
                ("slow_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="run",
            name="job",
            field=core.models.secured.RememberedKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=jobs.models.runs.keep_history,
                related_name="runs",
                to="jobs.job",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="lane",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="runs",
                to="jobs.lane",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="queue",
            field=core.models.secured.RememberedKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=jobs.models.runs.keep_history,
                related_name="runs",
                to="queues.queue",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="upstream",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="downstream",
                to="jobs.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="user",
            field=core.models.secured.RememberedKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to=settings.AUTH_USER_MODEL,
            ),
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
                ("since", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("settled_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now, editable=False)),
                ("next_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                (
                    "calendar",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="jobs.calendar",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="schedules", to="jobs.job"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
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
                ("newest_run", models.BigIntegerField(default=0)),
                (
                    "job",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="skips", to="jobs.job"),
                ),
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
                (
                    "credential",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="specs",
                        to="core.credential",
                    ),
                ),
                (
                    "defined_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="specs", to="jobs.job"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="run",
            name="spec",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="runs",
                to="jobs.spec",
            ),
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
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="triggers", to="jobs.job"
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="triggered_by", to="jobs.job"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CalendarGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="jobs.calendar"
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
            name="CalendarUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="jobs.calendar"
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
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=10)),
                ("subject", models.TextField()),
                ("body", models.TextField()),
                ("page", models.TextField()),
                ("raised_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="jobs.destination"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("sent_at__isnull", True)), fields=["destination", "id"], name="alert_unsent"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="FolderGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="jobs.folder"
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
            name="FolderUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="jobs.folder"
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
        migrations.CreateModel(
            name="Deadline",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.TimeField()),
                ("time_zone", models.CharField(max_length=100)),
                ("next_at", models.DateTimeField(db_index=True)),
                (
                    "folder",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="jobs.folder",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.job"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("folder__isnull", False), ("job__isnull", True)),
                            models.Q(("folder__isnull", True), ("job__isnull", False)),
                            _connector="OR",
                        ),
                        name="deadline_has_one_owner",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="AlertRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("when", models.JSONField()),
                (
                    "to",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rules", to="jobs.destination"
                    ),
                ),
                (
                    "folder",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="jobs.folder",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.job"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
                "default_permissions": (),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("folder__isnull", False), ("job__isnull", True)),
                            models.Q(("folder__isnull", True), ("job__isnull", False)),
                            _connector="OR",
                        ),
                        name="alertrule_has_one_owner",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="JobGroupRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="jobs.job"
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
            name="JobUserRight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="jobs.job"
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
        migrations.CreateModel(
            name="Need",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("units", models.IntegerField()),
                (
                    "folder",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="jobs.folder",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.job"
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="needs", to="queues.resource"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("folder__isnull", False), ("job__isnull", True)),
                            models.Q(("folder__isnull", True), ("job__isnull", False)),
                            _connector="OR",
                        ),
                        name="need_has_one_owner",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="OutputChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("end", models.BigIntegerField()),
                ("data", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="jobs.run",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("run", "end"), name="chunk_once")],
            },
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="auth.group"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="jobs.run"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("run", "group"), name="share_once")],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "id"], name="run_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["job", "status", "id"], name="run_job"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["queue", "status", "id"], name="run_queue"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ready__isnull", False)),
                fields=["ready", "lane", "-priority", "id"],
                name="run_ready",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("in_turn__isnull", False)),
                fields=["in_turn", "job", "behind", "-priority", "id"],
                name="run_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("not_before__isnull", False)), fields=["not_before"], name="run_early"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)), fields=["expires_at"], name="run_expiry"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("unacknowledged__isnull", False)),
                fields=["unacknowledged", "id"],
                name="run_unacknowledged",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("user__isnull", False)), fields=["user", "id"], name="run_user"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)), fields=["finished_at"], name="run_finished"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("upstream__isnull", False)), fields=["upstream"], name="run_upstream"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("priority", 0), _negated=True), fields=["priority"], name="run_priority"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("idempotency_key",),
                name="run_submitted_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at__isnull", True), ("status__in", ("Added", "Processing"))),
                    models.Q(
                        models.Q(("status__in", ("Added", "Processing")), _negated=True), ("finished_at__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="run_finished_when_final",
            ),
        ),
    ]
