import pytest

from core.models import AuditEntry
from jobs.catalog.jobs import set_job_held
from jobs.models import Folder, Job, Run
from queueconsole.versions.restoring import bring_back
from tests.api.calling import Caller

pytestmark = pytest.mark.usefixtures("both_ways")
KEPT = {"path": "/F/kept"}


def prune(api, folder="/F", query="", **definitions):
    changes = api.post(f"apply/?prune={folder}{query}", definitions)["changes"]
    return [f"{change['action']} {change['name']}" for change in changes]


def paths(model=Job):
    return sorted(model.objects.values_list("path", flat=True))


def test_what_the_files_lack_below_the_folder_goes_and_the_dry_run_lists_it(api):
    api.apply(jobs=[KEPT, {"path": "/F/Old/Deep/a", "source": "x"}, {"path": "/F2/b"}, {"path": "/F"}])
    expected = ["delete /F/Old/Deep/a", "delete /F/Old/Deep", "delete /F/Old"]
    before = api.get("export/")
    assert prune(api, "f/", "&dry_run=true", jobs=[{"path": "/f/KEPT"}]) == expected
    assert api.get("export/") == before
    assert prune(api, jobs=[KEPT]) == expected
    assert (paths(), paths(Folder)) == (["/F", "/F/kept", "/F2/b"], ["/", "/F", "/F2"])
    assert AuditEntry.objects.get(action="delete", kind="job").before["source"] == "x"
    assert prune(api, jobs=[KEPT]) == []


def test_absent_keys_return_to_their_defaults_but_holds_acls_and_the_outside_stay(api, world):
    acl = [{"group": "Operators", "rights": ["inquire"]}]
    scheduled = {"priority": 5, "schedules": [{"cron": "0 1 * * *"}], "acl": acl}
    folders = [{"path": "/F", "job_timeout": 60}, {"path": "/F/Sub", "job_timeout": 60}]
    api.apply(folders=folders, jobs=[{"path": "/F/Sub/a", **scheduled}, {"path": "/out", "priority": 5}])
    set_job_held(world.admin, Job.objects.get(path="/F/Sub/a"), True)
    assert prune(api, jobs=[{"path": "/F/Sub/a", "held": False}, {"path": "/out"}]) == [
        "update /F/Sub",
        "update /F/Sub/a",
    ]
    assert api.get("export/?folder=/f") == {
        "folders": [{"path": "/F", "job_timeout": 60}, {"path": "/F/Sub"}],
        "jobs": [{"path": "/F/Sub/a", "held": True, "acl": acl}],
    }
    assert api.job("/out")["priority"] == 5
    assert prune(api, folders=[{"path": "/F"}], jobs=[{"path": "/F/Sub/a"}]) == ["update /F"]


def test_jobs_that_use_each_other_go_together_and_make_no_false_cycle(api):
    api.apply(
        jobs=[
            {"path": "/F/first", "triggers": [{"run": "/F/a"}]},
            {"path": "/F/a", "after": [{"job": "/F/b", "day": "previous"}]},
            {"path": "/F/b", "after": ["/F/a", "/F/first"], "triggers": [{"run": "/F/last"}]},
            {"path": "/F/c", "reference": "/F/a"},
            {"path": "/F/last"},
        ]
    )
    prune(api, jobs=[{"path": "/F/first", "after": ["/F/last"]}, {"path": "/F/last"}])
    assert paths() == ["/F/first", "/F/last"]


def test_a_job_outside_or_an_unfinished_run_refuses_the_whole_prune(api, world):
    api.apply(jobs=[{"path": "/F/used"}, {"path": "/F/other"}, {"path": "/out", "after": ["/F/used"]}])
    for query in ("", "&dry_run=true"):
        refusal = api.refused(409, "POST", f"apply/?prune=/F{query}", {"jobs": [KEPT]})
        assert refusal["detail"] == (
            "The job /F/used cannot be deleted. It is used by the job /out. "
            "Nothing was changed. Keep it in the files, or apply again once nothing uses it."
        )
    run = world.submit(Job.objects.get(path="/F/other"))
    files = {"jobs": [KEPT, {"path": "/out", "after": []}]}
    assert "the unfinished run" in api.refused(409, "POST", "apply/?prune=/F", files)["detail"]
    assert paths() == ["/F/other", "/F/used", "/out"]
    api.call("DELETE", f"runs/{run.pk}/")
    prune(api, **files)
    assert paths() == ["/F/kept", "/out"]
    assert api.get(f"runs/{run.pk}/")["job"] == "/F/other"


@pytest.mark.parametrize(
    ("folder", "files", "words"),
    [
        ("/Finance", {}, "define nothing in /Finance"),
        ("/", {"jobs": [], "queues": [{"name": "Q"}]}, "define nothing in /"),
        ("/Finance", {"jobs": [{"path": "/Finance2/a"}, {"path": "/Finance"}]}, "define nothing in /Finance"),
        ("/Finanse", {"jobs": [{"path": "/Finance/b"}]}, "Did you mean “/Finance”?"),
        ("", {"jobs": [{"path": "/b"}]}, "cannot be empty"),
    ],
)
def test_a_wrong_folder_or_the_wrong_files_change_nothing(api, folder, files, words):
    api.apply(jobs=[{"path": "/Finance/a"}])
    assert words in api.refused(400, "POST", f"apply/?prune={folder}", files)["detail"]
    assert paths() == ["/Finance/a"]


def test_the_top_can_be_pruned_a_folder_can_be_new_and_listing_one_alone_empties_it(api):
    api.apply(jobs=[{"path": "/a"}])
    assert prune(api, jobs=[KEPT]) == ["create /F", "create /F/kept"]
    assert prune(api, "/", jobs=[KEPT]) == ["delete /a"]
    assert prune(api, folders=[{"path": "/F"}]) == ["delete /F/kept"]


def test_it_needs_delete_and_leaves_what_the_actor_may_not_see(api, world):
    olga = world.user("olga", "inquire_folder", "delete_folder")
    reader = [{"user": "olga", "rights": ["inquire", "change"]}]
    owner = [{"user": "olga", "rights": ["inquire", "delete"]}]
    api.apply(
        queues=[{"name": "Secret"}],
        jobs=[
            {**KEPT, "queue": "Secret", "priority": 1, "acl": reader, "triggers": [{"run": "/F/Sub/hidden"}]},
            {"path": "/F/Sub/hidden"},
            {"path": "/F/Sub/hers", "acl": owner},
            {"path": "/F/read", "acl": reader},
        ],
    )
    hers = Caller(olga)
    assert "Secret" not in str(hers.get("export/?folder=/F"))
    refusal = hers.refused(403, "POST", "apply/?prune=/F", {"jobs": [KEPT]})
    assert refusal["detail"] == "prune: You need the Delete right on the job /F/read."
    assert prune(hers, jobs=[KEPT, {"path": "/F/read"}]) == ["delete /F/Sub/hers", "update /F/kept"]
    assert paths() == ["/F/Sub/hidden", "/F/kept", "/F/read"]
    kept = api.job("/F/kept")
    assert (kept["queue"], kept["priority"], len(kept["triggers"])) == ("Secret", 0, 1)


def test_a_pruned_job_can_be_brought_back_with_its_runs_and_acl(api, world):
    acl = [{"group": "Operators", "rights": ["inquire"]}]
    api.apply(jobs=[{"path": "/F/Old/Deep/a", "source": "x", "after": ["/F/b"], "acl": acl}, {"path": "/F/b"}])
    before, job = api.get("export/"), Job.objects.get(path="/F/Old/Deep/a")
    run = world.submit(job)
    api.call("DELETE", f"runs/{run.pk}/")
    prune(api, jobs=[{"path": "/F/b"}])
    set_job_held(world.admin, bring_back(world.admin, job.pk), False)
    assert api.get("export/") == before
    assert Run.objects.get(pk=run.pk).job_id == job.pk


def test_a_skipped_time_stays_skipped_when_a_deployment_that_deleted_the_job_is_reverted(api):
    nightly = {"path": "/F/nightly", "schedules": [{"cron": "0 1 * * *"}]}
    api.apply(jobs=[KEPT, nightly])
    address = f"jobs/{Job.objects.get(path='/F/nightly').pk}/"
    api.post(f"{address}skip/", {"at": api.get(address)["next_at"], "note": "Bank holiday"})
    after_skip = api.get(address)["next_at"]
    prune(api, jobs=[KEPT])
    prune(api, jobs=[KEPT, nightly])
    assert api.get(address)["next_at"] == after_skip


def test_a_hidden_folder_is_refused_like_one_that_does_not_exist(api, world):
    api.apply(jobs=[{"path": "/Secret/a"}])
    hers = Caller(world.user("olga"))
    assert hers.refused(404, "GET", "export/?folder=/Secret")["detail"] == "There is no folder named “/Secret”."
    assert hers.refused(400, "POST", "apply/?prune=/Secret", {})["detail"].endswith("no folder named “/Secret”.")
