import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(choices=[("ldap", "LDAP"), ("oidc", "OpenID Connect")], max_length=10)),
                ("subject", models.TextField()),
                ("name", models.TextField()),
                ("signed_in_at", models.DateTimeField(null=True)),
                ("suspended", models.BooleanField(default=False)),
                ("granted", models.ManyToManyField(related_name="+", to="auth.group")),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identity",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("source", "subject"), name="identity_once")],
            },
        ),
    ]
