from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0035_fewer_checks_on_jobs"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="links_off",
            field=models.BooleanField(editable=False, null=True),
        ),
    ]
