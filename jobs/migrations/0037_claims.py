from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0036_links_off"),
    ]

    operations = [
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("renewed_at", models.DateTimeField()),
                ("size", models.IntegerField()),
                ("run_ids", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
