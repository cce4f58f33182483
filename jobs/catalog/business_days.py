"""The `business_day` of a job or folder."""

from datetime import time
from typing import TypedDict

from core.drafts.transaction import once_stored
from core.editing import Part
from core.times import clean_zone
from jobs.catalog.redating import redate_old_runs
from jobs.catalog.rows import save_rows
from jobs.models import BusinessDay, Calendar, Folder, Job
from jobs.scheduling.cleaning import check_keys, clean_time_of_day


class CleanBusinessDay(TypedDict):
    starts: str  # each is empty where it is not set
    time_zone: str
    calendar: Calendar | None


def _clean(given: object) -> CleanBusinessDay | None:
    values = check_keys(given or {}, ("starts", "time_zone", "calendar"), "business_day")
    starts, zone, calendar = values.get("starts"), values.get("time_zone"), values.get("calendar")
    if not (starts or zone or calendar):
        return None
    return {
        "starts": clean_time_of_day(starts, "business_day.starts") if starts else "",
        "time_zone": clean_zone(zone, "business_day.time_zone") if zone else "",
        "calendar": calendar if isinstance(calendar, Calendar) else None,
    }


def _read(node: Job | Folder) -> CleanBusinessDay | None:
    if not (row := node.businessdays.first()):
        return None
    return {"starts": f"{row.starts:%H:%M}" if row.starts else "", "time_zone": row.time_zone, "calendar": row.calendar}


def _write(node: Job | Folder, day: CleanBusinessDay | None) -> None:
    wanted = [{**day, "starts": time.fromisoformat(day["starts"]) if day["starts"] else None}] if day else []
    save_rows(BusinessDay, node, wanted, match_by=[()])
    once_stored(redate_old_runs, *node.businessdays.values_list("pk", flat=True))


BUSINESS_DAY = Part(_read, _write, _clean)
