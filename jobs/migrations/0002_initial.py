import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import core.models.secured
import jobs.models.runs


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0002_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("core", "0001_initial"),
        ("jobs", "0001_initial"),
        ("queues", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="association",
            name="queue",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="association_rows", to="queues.queue"
            ),
        ),
        migrations.AddField(
            model_name="calendargroupright",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="jobs.calendar"
            ),
        ),
        migrations.AddField(
            model_name="calendargroupright",
            name="group",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.group"),
        ),
        migrations.AddField(
            model_name="calendargroupright",
            name="permission",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission"),
        ),
        migrations.AddField(
            model_name="calendaruserright",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="jobs.calendar"
            ),
        ),
        migrations.AddField(
            model_name="calendaruserright",
            name="permission",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission"),
        ),
        migrations.AddField(
            model_name="calendaruserright",
            name="user",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="alertrule",
            name="to",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="rules", to="jobs.destination"
            ),
        ),
        migrations.AddField(
            model_name="folder",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="folder",
            name="parent",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="children", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="folder",
            name="queue",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="queues.queue",
            ),
        ),
        migrations.AddField(
            model_name="ancestry",
            name="ancestor",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="descent", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="ancestry",
            name="folder",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="ancestry", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="alertrule",
            name="folder",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="foldergroupright",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="foldergroupright",
            name="group",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.group"),
        ),
        migrations.AddField(
            model_name="foldergroupright",
            name="permission",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission"),
        ),
        migrations.AddField(
            model_name="folderuserright",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="folderuserright",
            name="permission",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission"),
        ),
        migrations.AddField(
            model_name="folderuserright",
            name="user",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="job",
            name="after",
            field=models.ManyToManyField(
                related_name="followers", through="jobs.After", through_fields=("job", "upstream"), to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="associations",
            field=models.ManyToManyField(
                blank=True, related_name="associated_jobs", through="jobs.Association", to="queues.queue"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="execute_as",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="core.credential",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="folder",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="jobs.folder"),
        ),
        migrations.AddField(
            model_name="job",
            name="override_queue",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="overriding_jobs",
                to="queues.queue",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="queue",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="queues.queue",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="reference",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="references",
                to="jobs.job",
            ),
        ),
        migrations.AddField(
            model_name="association",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="association_rows", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="alertrule",
            name="job",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.job"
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
        migrations.AddField(
            model_name="jobgroupright",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="group_rights", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="jobgroupright",
            name="group",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.group"),
        ),
        migrations.AddField(
            model_name="jobgroupright",
            name="permission",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission"),
        ),
        migrations.AddField(
            model_name="jobuserright",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="user_rights", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="jobuserright",
            name="permission",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission"),
        ),
        migrations.AddField(
            model_name="jobuserright",
            name="user",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="lane",
            name="agent",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=jobs.models.runs.keep_lanes,
                related_name="lanes",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="need",
            name="folder",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.folder"
            ),
        ),
        migrations.AddField(
            model_name="need",
            name="job",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="need",
            name="resource",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="needs", to="queues.resource"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="agent",
            field=core.models.secured.RememberedKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=jobs.models.runs.keep_history,
                related_name="runs",
                to="agents.agent",
            ),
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
                null=True,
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
        migrations.AddField(
            model_name="outputchunk",
            name="run",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="jobs.run"
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="calendar",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="schedules",
                to="jobs.calendar",
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="schedules", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="share",
            name="group",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="auth.group"
            ),
        ),
        migrations.AddField(
            model_name="share",
            name="run",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="jobs.run"),
        ),
        migrations.AddField(
            model_name="skip",
            name="job",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="skips", to="jobs.job"),
        ),
        migrations.AddField(
            model_name="spec",
            name="credential",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="specs", to="core.credential"
            ),
        ),
        migrations.AddField(
            model_name="spec",
            name="defined_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="specs", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="spec",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="runs",
                to="jobs.spec",
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="triggers", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="target",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="triggered_by", to="jobs.job"
            ),
        ),
        migrations.AlterUniqueTogether(
            name="calendargroupright",
            unique_together={("group", "permission", "content_object")},
        ),
        migrations.AlterUniqueTogether(
            name="calendaruserright",
            unique_together={("user", "permission", "content_object")},
        ),
        migrations.AlterUniqueTogether(
            name="foldergroupright",
            unique_together={("group", "permission", "content_object")},
        ),
        migrations.AlterUniqueTogether(
            name="folderuserright",
            unique_together={("user", "permission", "content_object")},
        ),
        migrations.AddConstraint(
            model_name="alertrule",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("folder__isnull", False), ("job__isnull", True)),
                    models.Q(("folder__isnull", True), ("job__isnull", False)),
                    _connector="OR",
                ),
                name="alertrule_has_one_owner",
            ),
        ),
        migrations.AlterUniqueTogether(
            name="jobgroupright",
            unique_together={("group", "permission", "content_object")},
        ),
        migrations.AlterUniqueTogether(
            name="jobuserright",
            unique_together={("user", "permission", "content_object")},
        ),
        migrations.AddConstraint(
            model_name="need",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("folder__isnull", False), ("job__isnull", True)),
                    models.Q(("folder__isnull", True), ("job__isnull", False)),
                    _connector="OR",
                ),
                name="need_has_one_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="outputchunk",
            constraint=models.UniqueConstraint(fields=("run", "end"), name="chunk_once"),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.UniqueConstraint(fields=("run", "group"), name="share_once"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("status", "Added"),
                    ("awaiting", False),
                    ("held", False),
                    ("job_held", False),
                    ("not_before__isnull", True),
                    ("behind", False),
                ),
                fields=["lane", "-priority", "id"],
                name="run_ready",
            ),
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
                condition=models.Q(("status", "Added"), ("not_before__isnull", False)),
                fields=["not_before"],
                name="run_early",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "Added"), ("wait_deadline__isnull", False)),
                fields=["wait_deadline"],
                name="run_expiry",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("status", "Added"),
                    ("awaiting", False),
                    ("held", False),
                    ("job_held", False),
                    ("not_before__isnull", True),
                    ("exclusive", True),
                ),
                fields=["job", "behind", "-priority", "id"],
                name="run_turn",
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
