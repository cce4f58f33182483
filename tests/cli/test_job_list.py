from queueconsole.cli.jobs import _row
from tests.api.calling import Caller


def test_a_reference_is_listed_as_one_even_if_its_target_is_hidden(world):
    target = world.job("/Target", type="python")
    reference, olga = world.job("/Nightly", reference=target), world.user("olga")
    world.grant(olga, reference, "inquire")

    def types(actor):
        return [_row(record)[:2] for record in Caller(actor).get("jobs/")["results"]]

    assert types(world.admin) == [["/Nightly", "reference"], ["/Target", "python"]]
    assert types(olga) == [["/Nightly", "reference"]]
