"""Which days a calendar counts as working days."""

from calendar import monthrange
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Self

from django.utils import timezone

from jobs.models import Calendar

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
SAMPLE_YEAR = 2027  # fixed, so that the same codes are accepted in every year


@lru_cache(maxsize=1024)
def public_holidays(region: str, year: int, language: str | None = None) -> Mapping[date, str]:
    import holidays  # large, and most consoles never need it

    country, _, subdivision = region.partition("-")
    return dict(holidays.country_holidays(country, subdiv=subdivision or None, years=year, language=language))


def holiday_name(region: str, day: date) -> str:
    return public_holidays(region, day.year).get(day, "Public holiday")


def regions(country: str) -> list[str]:
    """The country's code and those of its parts, such as GB-ENG, or an exchange's. Empty if it is not known."""
    import holidays
    from holidays.registry import EntityLoader

    # `country_holidays` takes any name in its module for a country, and `list_supported_countries` imports them all.
    if country not in (*EntityLoader.get_country_codes(), *EntityLoader.get_financial_codes()):
        return []
    return [country, *(f"{country}-{part}" for part in holidays.country_holidays(country).subdivisions)]


def _holidays_left_out(region: str) -> list[str]:
    """For a whole country, the weekday holidays that it lacks though over two thirds of its parts keep them."""
    if not (parts := regions(region)[1:]):
        return []
    kept = Counter(day for part in parts for day in public_holidays(part, SAMPLE_YEAR))
    common = {day for day, count in kept.items() if count > len(parts) * 2 / 3 and day.weekday() < 5}
    names = (
        holiday_name(next(part for part in parts if day in public_holidays(part, SAMPLE_YEAR)), day)
        for day in sorted(common.difference(public_holidays(region, SAMPLE_YEAR)))
    )
    return list(dict.fromkeys(names))


@lru_cache(maxsize=1024)
def advice_on_region(region: str) -> str:
    """Why a country's code alone would count days off as working days, if it would."""
    if not (missing := _holidays_left_out(region)):
        return ""
    return (
        f"{region} has only the holidays that all its regions share, so it lacks {', '.join(missing)}. "
        f"Choose a region: {', '.join(regions(region)[1:])}."
    )


@lru_cache(maxsize=1024)
def _last_known_year(region: str) -> int:
    import holidays

    return holidays.country_holidays(region.partition("-")[0]).end_year


def _holiday_names(region: str, year: int) -> set[str]:
    """In English, where remarks such as "(estimated)" have one form."""
    days = public_holidays(region, year, "en_US")
    return {name.partition(" (")[0] for names in days.values() for name in names.split("; ")}


def _holidays_ended(region: str, year: int) -> list[str]:
    """The yearly ones that the list lacks from that year on. The package's `end_year` does not count these."""
    missing = _holiday_names(region, SAMPLE_YEAR - 1) & _holiday_names(region, SAMPLE_YEAR)
    for later in range(year, year + 10):  # an exchange lists no holiday that falls on a weekend
        if missing:
            missing -= _holiday_names(region, later)
    return sorted(missing)


def advice_on_end(calendar: Calendar, by: date) -> str:
    """That its holidays will have run out by then, unless the calendar has days off of its own for that year."""
    region = calendar.holidays
    if not region or any(date.fromisoformat(day).year == by.year for day in calendar.exclude):
        return ""
    if by.year > (last := _last_known_year(region)):
        gap = f"are known only to the end of {last}, so those of {by.year}"
    elif ended := _holidays_ended(region, by.year):
        gap = f"for {by.year} lack some of earlier years ({', '.join(ended)}), so those"
    else:
        return ""
    return (
        f"The holidays of {region} {gap} would be working days. "
        "Add them as other days off (exclude), or upgrade the package holidays."
    )


def advice_on(calendar: Calendar) -> list[str]:
    in_a_year = timezone.localdate() + timedelta(days=365)
    return list(filter(None, [advice_on_region(calendar.holidays), advice_on_end(calendar, in_a_year)]))


def warnings_on(calendar: Calendar) -> list[str]:
    return [f"holidays: {advice}" for advice in advice_on(calendar)]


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
