"""The fields of `business_day`, on the Settings tab of a job or folder."""

from collections.abc import Mapping

from django.utils import timezone

from core.models import ConsoleSettings
from jobs.catalog.business_days import BUSINESS_DAY
from jobs.dates.timetables import Timetables
from jobs.models import Calendar, Folder, Job
from queueconsole.web.frame.fields import time_of_day_field, zone_field
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.jobs.forms import NodeForm
from queueconsole.web.jobs.inherited import Inheritance

KEYS = {"day_starts": "starts", "day_time_zone": "time_zone", "day_calendar": "calendar"}  # by field


def _key_of(node: Job | Folder, key: str) -> object:
    return dict(BUSINESS_DAY.read(node) or {}).get(key)


class BusinessDayForm(NodeForm):
    day_starts = time_of_day_field("Day Starts At")
    day_time_zone = zone_field(empty="Inherited")
    day_calendar = Picker(Calendar, label="Calendar", empty="Inherited")

    refusal_fields: Mapping[str, str] = {
        "business_day": "day_starts",
        **{f"business_day.{key}": name for name, key in KEYS.items()},
    }

    def explain_business_day(self, inheritance: Inheritance) -> None:
        otherwise = {
            "starts": "midnight, or as for the job whose schedule it follows",
            "time_zone": f"the schedule's, or the console's ({ConsoleSettings.load().time_zone})",
            "calendar": "the schedule's, or every day is a working day",
        }
        for name, key in KEYS.items():
            found = next(((value, folder) for folder in inheritance.folders if (value := _key_of(folder, key))), None)
            self.fields[name].help_text = inheritance.hint_for(found, otherwise[key])

    @property
    def shows_business_day(self) -> bool:
        """Whether the section is unfolded."""
        return self.in_use(KEYS)

    @property
    def present_date(self) -> str:
        """A job's business date at this moment, by what is saved."""
        if self.blind or not isinstance(self.obj, Job):
            return ""
        return f"{Timetables()[self.obj.pk].days.date_of(timezone.now()):%a %Y-%m-%d}"

    def read(self, obj: Job | Folder, name: str) -> object:
        return _key_of(obj, KEYS[name]) if name in KEYS else super().read(obj, name)

    def changes(self) -> dict[str, object]:
        changes = super().changes()
        if business_day := self.take_parts(changes, KEYS):
            changes["business_day"] = business_day
        return changes
