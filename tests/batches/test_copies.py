"""A copy neither holds up nor starts the work of the originals."""

import pytest

from core.errors import Invalid
from jobs.catalog.jobs import copy_job, set_job_held
from jobs.models import Folder
from queueconsole.definitions.copying import copy_folder

HOUR = 3600


def night(shop, day):
    shop.submit("Extract", day)
    shop.wait(HOUR)


def test_a_copy_is_a_step_only_once_it_has_been_released(shop):
    shop.diamond()
    copy = copy_job(shop.admin, shop["Post"], "/Copy")
    night(shop, 1)
    assert (shop.statuses(), shop.runs("Copy")) == (["Completed"], [])
    set_job_held(shop.admin, copy, False)
    night(shop, 2)
    assert shop.days("Copy") == [2]
    set_job_held(shop.admin, copy, True)
    night(shop, 3)
    assert shop.statuses() == ["Completed", "Completed", "Running"]


def test_a_copied_folder_follows_outside_jobs_once_released_and_triggers_none(shop):
    extract, publish = shop.job("Extract"), shop.job("Publish")
    load = shop.job("Live/Load", after=[extract])
    shop.job("Live/Post", after=[load], triggers=[{"run": publish}])
    copy_folder(shop.admin, Folder.objects.get(path="/Live"), "/Test")
    night(shop, 1)
    assert shop.statuses() == ["Completed"]
    for name in ("Test/Load", "Test/Post"):
        set_job_held(shop.admin, shop[name], False)
    night(shop, 2)
    assert (shop.days("Test/Post"), shop.days("Publish")) == ([2], [1, 2])


def test_a_cycle_through_a_copy_that_is_still_held_is_refused(shop):
    shop.diamond()
    copy_job(shop.admin, shop["Post"], "/Copy")
    with pytest.raises(Invalid, match="cycle"):
        shop.edit("Copy", triggers=[{"run": shop["Extract"]}])


def test_a_folders_copy_names_the_jobs_whose_originals_are_held(shop):
    shop.job("Live/Load")
    shop.job("Live/Retired", held=True)
    copy_folder(shop.admin, Folder.objects.get(path="/Live"), "/Test")
    assert [path for path, _ in shop.admin.take_warnings()] == ["/Test/Retired"]
