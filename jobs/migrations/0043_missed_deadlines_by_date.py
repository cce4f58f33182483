from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0042_repeats_replace_old_failures"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="verdict",
            index=models.Index(condition=models.Q(("met", False)), fields=["business_date"], name="verdict_missed"),
        ),
    ]
