from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0003_reloading"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="joining",
            field=models.BooleanField(default=False, editable=False),
        ),
    ]
