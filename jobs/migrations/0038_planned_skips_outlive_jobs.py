import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0037_claims"),
    ]

    operations = [
        migrations.AlterField(
            model_name="plannedskip",
            name="job",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="planned_skips",
                to="jobs.job",
            ),
        ),
    ]
