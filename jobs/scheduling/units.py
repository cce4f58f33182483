"""Lengths of time."""

from datetime import timedelta

INSTANT = timedelta(microseconds=1)  # the least by which two times differ, so adding it moves a bound past one time
MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)
