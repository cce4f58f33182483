"""With room in its own page, PostgreSQL updates a job's row without adding to each of the table's indexes.

That is most of the time for which an apply that changes every job holds the lock.
"""

from django.db import migrations


def leave_room(apps, editor):
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE jobs_job SET (fillfactor = 45)")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0038_planned_skips_outlive_jobs")]

    operations = [migrations.RunPython(leave_room, migrations.RunPython.noop)]
