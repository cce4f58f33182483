from datetime import date

import time_machine

from jobs.models import Calendar
from tests.web.visiting import listed


def stored():
    return Calendar.objects.values_list("weekdays", "holidays", "exclude", "include").get()


@time_machine.travel("2027-01-02 12:00 +0000")
def test_a_calendar_is_added_and_previews_its_coming_days_off(admin):
    typed = {"holidays": " gb-eng", "exclude": "2027-01-19, 2027-01-18\r\n\r\n", "include": "2027-01-23"}
    assert admin.save("calendar_add", name="London", **typed).status_code == 302
    assert stored() == (["mon", "tue", "wed", "thu", "fri"], "GB-ENG", ["2027-01-18", "2027-01-19"], ["2027-01-23"])
    assert listed(admin.open("calendars", q="lond")) == ["London"]
    coming = admin.open("calendar_days", Calendar.objects.get()).context["exceptions"]
    assert [(day.day, working) for day, working, _ in coming[:3]] == [(18, False), (19, False), (23, True)]
    assert coming[3] == (date(2027, 3, 26), False, "Good Friday")


def test_its_days_are_saved_as_typed_or_refused_in_words(world, admin, visit):
    admin.save("calendar_add", name="London", exclude="2027-01-18")
    calendar = Calendar.objects.get()
    admin.save("calendar_days", calendar, weekdays=["sun", "mon"])
    for typed, message in (({"exclude": "18/01/2027"}, "is not a date"), ({"holidays": "GB-EN"}, "GB-ENG”?")):
        answer = admin.save("calendar_days", calendar, **typed)
        assert (answer.status_code, message in answer.text) == (400, True)
    world.grant(blind := world.user("blind"), calendar, "change")
    visit(blind).save("calendar_days", calendar, exclude="2027-02-01")
    assert stored() == (["mon", "sun"], "", ["2027-01-18", "2027-02-01"], [])
