"""A failure that version 0.1.0 retried or reran no longer counts for its date, as with newer runs."""

from django.db import migrations

FAILURES = ("Failed", "WaitTimeout", "JobTimeout")
AT_ONCE = 500


def replace_failures(apps, schema_editor):
    runs = apps.get_model("jobs", "Run").objects.filter(job_version=None, chain=True)
    repeats = runs.filter(origin__in=("retry", "rerun")).exclude(upstream=None)
    columns = ("pk", "status", "treated_at", "date_source")
    involved = [*repeats.values_list(*columns), *runs.filter(pk__in=repeats.values("upstream")).values_list(*columns)]
    failed = {pk for pk, status, treated_at, _ in involved if status in FAILURES and not treated_at}
    scheduled = {pk for pk, _, _, source in involved if source == "schedule"}
    originals, newest, replaced, inheriting = {}, {}, [], []
    for pk, upstream in repeats.order_by("pk").values_list("pk", "upstream"):
        original = originals[pk] = originals.get(upstream, upstream)
        earlier, newest[original] = newest.get(original, original), pk
        if earlier in failed:
            replaced.append(earlier)
            if earlier in scheduled:
                scheduled.add(pk)
                inheriting.append(pk)
    for ids, change in [(replaced, {"replaced": True}), (inheriting, {"date_source": "schedule"})]:
        for start in range(0, len(ids), AT_ONCE):
            runs.filter(pk__in=ids[start : start + AT_ONCE]).update(**change)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0041_claims_hold_their_action")]

    operations = [migrations.RunPython(replace_failures, migrations.RunPython.noop)]
