import django.db.models.deletion
from django.db import migrations, models


def fill_last_paths(apps, editor):
    for gone in apps.get_model("jobs", "DeletedJob").objects.select_related("folder").defer("history"):
        gone.last_path = gone.folder.path.rstrip("/") + gone.below
        gone.save(update_fields=["last_path"])


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0039_room_to_update_jobs"),
    ]

    operations = [
        migrations.CreateModel(
            name="DayPlan",
            fields=[
                ("business_date", models.DateField(primary_key=True, serialize=False)),
                ("packed", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DayPlanState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("definitions", models.BigIntegerField(null=True)),
                ("through", models.DateField(null=True)),
                ("rest_until", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="deletedjob",
            name="last_path",
            field=models.TextField(default=""),
        ),
        migrations.AlterField(
            model_name="skip",
            name="job",
            field=models.ForeignKey(
                db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name="skips", to="jobs.job"
            ),
        ),
        migrations.AlterField(
            model_name="verdict",
            name="job",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="verdicts",
                to="jobs.job",
            ),
        ),
        migrations.RunPython(fill_last_paths, migrations.RunPython.noop),
    ]
