from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0008_token_issuers"),
    ]

    operations = [
        migrations.AddField(
            model_name="consolestate",
            name="defined_at",
            field=models.DateTimeField(null=True),
        ),
    ]
