"""A world whose edits and ticks see one clock, which moves only when the test says so."""

from datetime import UTC, datetime

import time_machine


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class Clock:
    def __init__(self, world, request, start):
        travel = time_machine.travel(utc(start), tick=False)
        self.world, self.traveller = world, travel.start()
        request.addfinalizer(travel.stop)
        self.set(start)

    def set(self, time):
        """Without a tick. `time` is in UTC: a date and time, or a time on the current date."""
        self.world.now = utc(time if "-" in time else f"{self.world.now:%F} {time}")
        self.traveller.move_to(self.world.now)

    def tick(self, *times):
        for time in times:
            self.set(time)
            self.world.tick(self.world.now)
