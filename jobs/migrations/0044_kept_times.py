from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0043_missed_deadlines_by_date"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="kept_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="schedule",
            name="kept_instead_of",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
