from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0040_history_of_the_day"),
    ]

    operations = [
        migrations.AddField(
            model_name="claim",
            name="deed",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="claim",
            name="parts",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="claim",
            name="parts_done",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="claim",
            name="overruled",
            field=models.JSONField(default=list),
        ),
    ]
