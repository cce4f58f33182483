"""PostgreSQL checks each foreign key once for each row, and a prune of 10,000 jobs held the lock a second for that.

The rows that point at a job, or at what is kept of a deleted one, are written under the lock, where a deletion also
collects them. So these checks cannot fail. SQLite's are cheap and stay, and with them the tests find any row that is
left behind. A spec may be stored without the lock, and keeps its check.
"""

from django.db import migrations

KEYS_TO_JOBS = """SELECT conrelid::regclass::text, conname FROM pg_constraint
WHERE contype = 'f' AND conrelid <> 'jobs_spec'::regclass
AND confrelid IN ('jobs_job'::regclass, 'jobs_deletedjob'::regclass, 'jobs_deletedfolder'::regclass)"""


def drop_checks(apps, editor):
    if editor.connection.vendor != "postgresql":
        return
    with editor.connection.cursor() as cursor:
        cursor.execute(KEYS_TO_JOBS)
        for table, name in cursor.fetchall():
            editor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {editor.quote_name(name)}")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0034_deleted_job_trusted")]

    operations = [migrations.RunPython(drop_checks, migrations.RunPython.noop)]
