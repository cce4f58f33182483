"""The directory takes back only the memberships that it gave."""

from core.accounts import save_user
from queueconsole.sso import people
from queueconsole.sso.models import Identity


def test_a_group_from_an_admin_stays_when_the_directory_gives_it_too_and_then_takes_it_away(world):
    def signs_in_with(*groups):
        user = people.admit(people.Person(Identity.Source.values[0], "1", "olga", frozenset(groups)))
        assert not people.differs(Identity.objects.get(), frozenset(groups))
        return sorted(user.groups.values_list("name", flat=True))

    assert signs_in_with("Operators") == ["Operators"]
    olga = Identity.objects.get().user
    save_user(world.admin, olga, {"groups": [*olga.groups.all(), world.group("Finance")]})
    assert signs_in_with("Operators", "Finance", "Risk") == ["Finance", "Operators", "Risk"]
    assert people.differs(Identity.objects.get(), frozenset(["Operators"]))
    assert signs_in_with("Operators") == ["Finance", "Operators"]
