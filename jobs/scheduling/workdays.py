"""Which days a calendar counts as working days."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Self

from jobs.models import Calendar

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@lru_cache(maxsize=1024)
def public_holidays(region: str, year: int) -> frozenset[date]:
    import holidays  # large, and most consoles never need it

    country, _, subdivision = region.partition("-")
    return frozenset(holidays.country_holidays(country, subdiv=subdivision or None, years=year))


def regions(country: str) -> list[str]:
    """The country's code and those of its parts, such as GB-ENG, or an exchange's. Empty if it is not known."""
    import holidays
    from holidays.registry import EntityLoader

    # `country_holidays` takes any name in its module for a country, and `list_supported_countries` imports them all.
    if country not in (*EntityLoader.get_country_codes(), *EntityLoader.get_financial_codes()):
        return []
    return [country, *(f"{country}-{part}" for part in holidays.country_holidays(country).subdivisions)]


@dataclass(frozen=True)
class Workdays:
    weekdays: frozenset[str]
    holidays: str = ""
    exclude: frozenset[date] = frozenset()
    include: frozenset[date] = frozenset()

    @classmethod
    def of(cls, calendar: Calendar) -> Self:
        exclude, include = (frozenset(map(date.fromisoformat, days)) for days in (calendar.exclude, calendar.include))
        return cls(frozenset(calendar.weekdays), calendar.holidays, exclude, include)

    def __contains__(self, day: date) -> bool:
        if day in self.include:
            return True
        if WEEKDAYS[day.weekday()] not in self.weekdays or day in self.exclude:
            return False
        return not (self.holidays and day in public_holidays(self.holidays, day.year))


@lru_cache(maxsize=1024)
def nth_working_day(workdays: Workdays, year: int, month: int, nth: int) -> date | None:
    """1 is the month's first and -1 its last. None if the month has too few."""
    days = [day for n in range(monthrange(year, month)[1]) if (day := date(year, month, n + 1)) in workdays]
    return days[nth - 1 if nth > 0 else nth] if abs(nth) <= len(days) else None
