"""`sql.load` and `sql.new` make the objects that the ORM would."""

import pytest

from core import sql
from jobs.catalog.jobs import save_job
from jobs.models import Batch, Run, Spec


def values(objects):
    return [[getattr(obj, field.attname) for field in obj._meta.concrete_fields] for obj in objects]


def test_it_gives_the_same_values_as_the_orm_in_the_order_of_the_ids(world):
    job = world.job("/a", triggers=[{"run": world.job("/b")}])
    world.submit(job, variables={"region": "Zürich {0} %s"}), world.submit(job, held=True)
    world.dispatch()
    save_job(world.admin, job, {"path": "/renamed"})
    for model in (Run, Batch, Spec):
        stored = list(model.objects.order_by("pk"))
        loaded = sql.load(model, [*reversed([obj.pk for obj in stored]), 10**9])
        assert stored and values(loaded.values()) == values(stored)
    assert {run.job_path for run in sql.load(Run, Run.objects.values_list("pk", flat=True)).values()} == {"/renamed"}


def test_a_new_object_has_the_orms_defaults_and_shares_none():
    first, second, usual = sql.new(Run, job_id=7), sql.new(Run, priority=3), Run(job_id=7)
    assert vars(first) | {"_state": None} == vars(usual) | {"_state": None}
    assert first._state.adding and second.priority == 3 and first.variables is not second.variables
    with pytest.raises(TypeError, match="no column job"):
        sql.new(Run, job=None)
