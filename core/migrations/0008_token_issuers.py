"""An agent belongs to whoever issued its token. Older entries hold only their name, which a rename would change."""

from django.db import migrations
from django.db.models import OuterRef, Subquery


def note_issuers(apps, editor):
    named = apps.get_model("core", "User").objects.filter(username=OuterRef("actor")).values("pk")
    entries = apps.get_model("core", "AuditEntry").objects.filter(kind="agent", action="issue token", user_id=None)
    entries.update(user_id=Subquery(named))


class Migration(migrations.Migration):
    dependencies = [("core", "0007_audit_user_id")]

    operations = [migrations.RunPython(note_issuers, migrations.RunPython.noop)]
