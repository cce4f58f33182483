"""Who may make each call of the site and the API. A new URL needs a row here, or test_matrix.py fails."""

from dataclasses import dataclass, field

from tests.rights.scene import HOLDERS, KINDS, TEAMS
from tests.support.world import PASSWORD

CHANGE, INQUIRE, MANAGE, SUBMIT, DELETE, CONTROL = (
    frozenset([right]) for right in ("change", "inquire", "manage", "submit", "delete", "control")
)
OUTSIDER = frozenset(["outsider"])
MONITORS = HOLDERS | OUTSIDER
USERS = MONITORS | {"newcomer"}
ANYONE = USERS | {"anonymous"}
ADMIN = frozenset()  # also what takes a privilege, or two rights at once
SEE_RUNS = INQUIRE | MANAGE
NEEDED = {
    "job": {"type": "shell"},
    "resource": {"quantity": 1},
    "calendar": {"weekdays": ["mon"]},
    "credential": {"secret_name": "KEY"},
}


@dataclass(frozen=True)
class Call:
    """`target` names one of the scene's objects, which goes into the address. So does "@name" in a body or query."""

    method: str
    url: str
    allowed: frozenset
    target: str = ""
    body: object = None
    query: dict = field(default_factory=dict)
    answers: tuple = (200, 201, 204, 302)  # to those who are allowed
    writes: bool = True  # unless it is a GET
    part: int | None = None  # what follows the target in the address

    def __str__(self):
        return " ".join(str(part) for part in (self.method, self.url, self.target, self.body) if part)

    def refusal(self, person):
        if person == "anonymous":
            return 401 if self.url.startswith(("api", "metrics")) else 302
        if self.target == "token" and self.url != "token_revoke":
            return 404
        if self.target == "deleted job":
            return 403 if person in INQUIRE else 404
        if self.target.endswith((" run", " batch")):
            return 403 if person in SEE_RUNS else 404
        return 404 if self.target.endswith(KINDS) and person not in HOLDERS else 403


def get(urls, allowed, target="", **options):
    return [Call("GET", url, allowed, target, **options) for url in urls.split()]


def post(urls, allowed, target="", body=None, method="POST", **options):
    return [Call(method, url, allowed, target, body, **options) for url in urls.split()]


def form(urls, allowed, target="", body=None, *, opens=None, **options):
    """A page or dialog that is opened, by `opens` if that is not `allowed`, and then sent."""
    query = {name: options[name] for name in options.keys() & {"query", "part"}}
    return get(urls, allowed if opens is None else opens, target, **query) + post(
        urls, allowed, target, body, **options
    )


def tab(url, target, body):
    return form(url, CHANGE, target, body, opens=CHANGE | INQUIRE)


def secured(kind):
    """What every kind with an ACL has, on its pages and in the API."""
    api, name = f"api:{kind}s", "path" if kind in ("job", "folder") else "name"
    ace, ace_form = {"group": "Auditors", "rights": ["inquire"]}, {"holder": "@group", "rights": "inquire"}
    new = {name: f"/{TEAMS}/New" if name == "path" else "New"}
    adders = CHANGE if kind == "folder" else ADMIN  # a new job also takes Submit on its queue
    extra = NEEDED.get(kind, {})
    return [
        *get(f"{kind}s", USERS) * (kind != "folder"),
        *get(f"{api}-list", USERS),
        *get("options", USERS, query={"kind": kind}),
        *get(f"{kind} {api}-detail {api}-rights", HOLDERS, kind),
        *tab(f"{kind}_summary", kind, {name: "Renamed"}),
        *post(f"{api}-detail", CHANGE, kind, {"description": "New"}, "PATCH"),
        *form(f"{kind}_add", adders, "", {**new, **extra}, opens=CHANGE | OUTSIDER if name == "path" else ADMIN),
        *post(f"{api}-list", adders, "", {**new, **extra}),
        *form(f"{kind}_delete", DELETE, f"spare {kind}"),
        *post(f"{api}-detail", DELETE, f"spare {kind}", None, "DELETE"),
        *post(f"{api}-detail", DELETE, kind, None, "DELETE", answers=(409,), writes=False),
        *form(f"{kind}_security", CONTROL, kind, {**ace_form, "opened": "@acl"}, opens=CONTROL | INQUIRE),
        *form(f"{kind}_grant", CONTROL, kind, ace_form),
        *get(f"{api}-acl", CONTROL | INQUIRE, kind),
        *post(f"{api}-acl", CONTROL, kind, ace),
        *post(f"{api}-acl", CONTROL, kind, [ace], "PUT"),
        *get(f"{api}-references" + f" {kind}_references" * (kind != "folder"), INQUIRE, kind),
    ]


def for_admins(kind):
    api, named = f"api:{kind}s", {"name": "New"}
    return [
        *get(f"{kind}s {api}-list", ADMIN),
        *get(f"{api}-detail", ADMIN, kind),
        *form(f"{kind}_add", ADMIN, "", named),
        *post(f"{api}-list", ADMIN, "", named),
        *form(f"{kind} {kind}_summary", ADMIN, kind, named),
        *post(f"{api}-detail", ADMIN, kind, named, "PATCH"),
        *form(f"{kind}_delete", ADMIN, kind),
        *post(f"{api}-detail", ADMIN, kind, None, "DELETE"),
    ]


def apply(allowed, **changes):
    return post("api:apply-list", allowed, "", {"queues": [{"name": f"{TEAMS} queue", **changes}]})


EXECUTION = [
    *tab("queue_status", "queue", {"job_limit": 3}),
    *form("queue_stop", MANAGE, "queue"),
    *post("api:queues-stop", MANAGE, "queue"),
    *post("queue_start api:queues-start", MANAGE, "queue", writes=False),
    *post("api:queues-detail", MANAGE, "queue", {"started": False}, "PATCH"),
    *get("queue_windows", INQUIRE, "queue"),
    *form("queue_window_edit", ADMIN, "queue", {"cron": "0 2 * * *", "for": "1h"}),
    *get("queue_window_delete", ADMIN, "queue", answers=(409,)),
    *post("queue_window_delete", ADMIN, "queue", answers=(409,), writes=False),
    *form("queue_keep_clear", ADMIN, "queue", {"keep_clear": "on"}),
    *post("api:queues-detail", ADMIN, "queue", {"stops": [{"cron": "0 2 * * *", "for": "1h"}]}, "PATCH"),
    *post("api:queues-detail", CHANGE, "queue", {"share_by": "user"}, "PATCH"),
    *form("queue_end_window", MANAGE, "queue", answers=(409,), writes=False),
    *post("api:queues-end-window", MANAGE, "queue", answers=(409,), writes=False),
    *form("queue_copy", ADMIN, "queue", {"name": "Copy"}, opens=INQUIRE),
    *post("api:queues-copy", ADMIN, "queue", {"name": "Copy"}),
    *get("queue_timeline queue_chart api:queues-forecast api:queues-timeline api:queues-load", INQUIRE, "queue"),
    *form("queue_limit", CHANGE, "queue", {"job_limit": 3}),
    *apply(CHANGE, job_limit=3),
    *apply(CONTROL, acl=[]),
    *form("agent_on-demand", ADMIN, "agent", {"ssh_port": 23, "ssh_command": "qc"}, opens=CHANGE | INQUIRE),
    *post("agent_drain api:agents-drain", MANAGE, "agent"),
    *post("agent_resume api:agents-resume", MANAGE, "agent", writes=False),
    *post("agent_reload api:agents-reload", MANAGE, "agent", answers=(409,), writes=False),  # it is disconnected
    *form("agent_connect", CONTROL, "agent"),
    *post("api:agents-token", CONTROL, "agent"),
    *get("resource_use api:resources-holders", INQUIRE, "resource"),
    *form("resource_quantity", MANAGE, "resource", {"quantity": 2}),
    *post("api:resources-detail", MANAGE, "resource", {"quantity": 2}, "PATCH"),
]

SCHEDULE, EDITED = {"repeat": "daily", "time": "07:00"}, {"id": "@schedule"}
RANGE = {"business_date": "2026-01-01", "to": "2026-01-07"}
JOBS = [
    *get("jobs", USERS),
    *get("jobs", HOLDERS, "job", query={"folder": "/Spare"}),
    *form("job_source", ADMIN, "job", {"type": "shell", "source": "false", "confirmed": 1}, opens=CHANGE | INQUIRE),
    *post("api:jobs-detail", ADMIN, "job", {"source": "false"}, "PATCH"),
    *tab("job_settings", "job", {"priority": 5}),
    *tab("folder_settings", "folder", {"job_timeout": "5m"}),
    *tab("job_alerts", "job", {"deadline": "06:00"}),
    *tab("folder_alerts", "folder", {"deadline": "06:00"}),
    *post("job_alerts", CHANGE, "job", {"deadline": "", "deadline_after": "10m"}),
    *post("job_settings", ADMIN, "job", {"day_starts": "07:00"}),
    *post("folder_settings", ADMIN, "folder", {"day_starts": "07:00"}),
    *form("job_triggers", ADMIN, "job", {"on_success": "@spare job"}, opens=CHANGE | INQUIRE),
    *form("job_associations", ADMIN, "job", {"associations": "@spare queue"}, opens=CHANGE | INQUIRE),
    *tab("calendar_days", "calendar", {"exclude": "2027-01-18"}),
    *get("job_schedules", CHANGE | INQUIRE, "job"),
    *form("schedule_edit", ADMIN, "job", SCHEDULE),
    *form("schedule_delete", ADMIN, "job", query=EDITED),
    *post("schedule_preview", ADMIN, "job", SCHEDULE, query=EDITED, writes=False),
    *post("api:schedules-preview", USERS, "", {"cron": "0 6 * * *"}, writes=False),
    *get("job_runs api:jobs-skips api:jobs-outstanding", INQUIRE, "job"),
    *form("job_submit", SUBMIT, "job"),
    *post("job_submit", SUBMIT, "job", RANGE),
    *post("job_submit_preview", SUBMIT, "job", RANGE, writes=False),
    *post("job_hold api:jobs-hold", MANAGE, "job"),
    *post("job_release api:jobs-release", MANAGE, "job", writes=False),
    *form("job_release_dialog", MANAGE, "job", writes=False),
    *form("job_skip", ADMIN, "job", {"time": "2040-01-18T06:00:00+00:00", "note": "Why"}, query={"date": "2040-01-18"}),
    *post("api:jobs-skip", MANAGE, "job", {"business_date": "2040-01-18", "note": "Why"}),
    *form("job_unskip", ADMIN, "job", {"time": "2040-01-19T06:00:00+00:00"}, query={"date": "2040-01-19"}),
    *post("api:jobs-unskip", MANAGE, "job", {"business_date": "2040-01-19"}),
    *get("api:jobs-planned-skips", INQUIRE, "job"),
    *get("api:jobs-parameters", SUBMIT, "payment job"),
    *post("api:jobs-detail", CHANGE, "payment job", {"parameters": [{"name": "day", "type": "date"}]}, "PATCH"),
    *post("api:jobs-detail", ADMIN, "payment job", {"approval": None}, "PATCH"),
    *post("job_confirm", CHANGE, "job", writes=False),
    *form("job_copy", ADMIN, "job", {"path": f"/{TEAMS}/Copy"}, opens=INQUIRE),
    *post("api:jobs-copy", ADMIN, "job", {"path": f"/{TEAMS}/Copy"}),
    *form("job_move", ADMIN, "job", {"path": "@spare folder"}),
    *form("folder_move", ADMIN, "folder", {"path": "@spare folder"}),
    *post("api:jobs-detail", ADMIN, "spare job", {"path": f"/{TEAMS}/Moved"}, "PATCH"),
    *post("folder_hold api:folders-hold", MANAGE, "folder"),
    *post("api:folders-detail", MANAGE, "folder", {"held": True}, "PATCH"),
    *form("folder_release", MANAGE, "folder", writes=False),
    *post("api:folders-release", MANAGE, "folder", writes=False),
    *form("folder_copy", ADMIN, "folder", {"path": "/Copy"}, opens=INQUIRE),
    *post("api:folders-copy", ADMIN, "folder", {"path": "/Copy"}),
    *post("folder_settings", ADMIN, "folder", {"retry_count": 2}),
    *post("api:folders-detail", ADMIN, "folder", {"execute_as": f"{TEAMS} spare credential"}, "PATCH"),
    *get("job_versions api:jobs-versions api:jobs-folder-changes", INQUIRE, "job"),
    *get("job_version api:jobs-version", INQUIRE, "job", part=1),
    *form("job_restore", ADMIN, "job", part=1),
    *post("api:jobs-restore", ADMIN, "job", part=1),
    *get("deleted_jobs api:deleted-jobs-list", USERS),
    *form("job_bring_back", ADMIN, "deleted job", {"path": f"/{TEAMS}/Back"}),
    *post("api:deleted-jobs-restore", ADMIN, "deleted job"),
    *get("api:export-list", USERS),
]

RUNS = [
    *get("monitor monitor_batches engines day api:day-list", MONITORS),
    *get("history_batches", USERS),
    *form("batches_stop", MANAGE, "running batch"),
    *get("report report_csv api:report-list api:report-csv", USERS),
    *get("history history_csv api:runs-list", USERS),
    *post("api:runs-list", SUBMIT, "job", {"job": f"/{TEAMS}/{TEAMS} job"}),
    *get("run api:runs-detail", SEE_RUNS, "waiting run"),
    *get("run api:runs-events api:runs-share", SEE_RUNS, "failed run"),
    *get("run_output run_download api:runs-log api:runs-source", INQUIRE, "failed run"),
    *get("api:runs-files", INQUIRE, "failed run"),
    *get("run_file api:runs-file", INQUIRE, "failed run", part=1),
    *get("run_search", INQUIRE, "failed run", query={"q": "a"}),
    *form("run_delete", MANAGE, "waiting run"),
    *post("api:runs-detail", MANAGE, "waiting run", None, "DELETE"),
    *post("run_hold api:runs-hold", MANAGE, "waiting run"),
    *post("run_release api:runs-release", MANAGE, "held run"),
    *get("approvals api:approvals-list", USERS),
    *get("run api:runs-approvals", SEE_RUNS, "unapproved run"),
    *form("run_approve run_reject", SEE_RUNS, "unapproved run", {"note": "Checked"}),
    *post("api:runs-approve api:runs-reject", SEE_RUNS, "unapproved run", {"note": "Checked"}),
    *post("api:runs-list", ADMIN, "job", {"job": f"/{TEAMS}/{TEAMS} job", "priority": 9}),
    *form("run_priority", MANAGE, "waiting run", {"priority": 9}),
    *post("api:runs-detail", MANAGE, "waiting run", {"priority": 9}, "PATCH"),
    *form("run_move", ADMIN, "waiting run", {"queue": "@spare queue"}, opens=MANAGE),
    *form("run_pin", ADMIN, "waiting run", {"agent": "@spare agent"}, opens=MANAGE),
    *form("run_stop run_abandon", MANAGE, "running run"),
    *post("api:runs-stop api:runs-abandon", MANAGE, "running run"),
    *form("run_acknowledge", MANAGE, "failed run"),
    *post("api:runs-acknowledge", MANAGE, "failed run"),
    *form("run_rerun", ADMIN, "failed run"),
    *post("api:runs-rerun", ADMIN, "failed run"),
    *form("run_treat", ADMIN, "failed run", {"note": "Fine"}),
    *post("api:runs-treat-as-completed", ADMIN, "failed run", {"note": "Fine"}),
    *form("run_share", ADMIN, "failed run", {"groups": "@group"}, opens=MANAGE),
    *post("api:runs-share", ADMIN, "failed run", {"groups": ["Auditors"]}),
    *post("api:runs-variables", ADMIN, "running run", {"a": "b"}, answers=(403,), writes=False),  # only the run may
    *post("api:runs-bulk", MONITORS, "", {"action": "hold", "filter": {"status": ["Added"]}}, writes=MANAGE),
]

TEAM_JOB = {"job": f"/{TEAMS}/{TEAMS} job"}
BACKFILL = {**TEAM_JOB, "from": "2026-01-01", "to": "2026-01-07"}
BATCH_CALLS = [
    *get("api:batches-list", USERS),
    *get("api:batches-detail api:batches-verdicts", SEE_RUNS, "failed batch"),
    *post("api:batches-stop", MANAGE, "running batch"),
    *post("api:batches-pass-over", ADMIN, "running batch", {**TEAM_JOB, "note": "Fine"}),
    *post("api:batches-rerun-step", ADMIN, "failed batch", TEAM_JOB),
    *post("api:backfills-list", SUBMIT, "job", BACKFILL),
    *post("api:backfills-preview", SUBMIT, "job", BACKFILL, writes=False),
    *get("api:runs-conditions", SEE_RUNS, "awaiting run"),
    *post("api:runs-go-on-without", ADMIN, "awaiting run", {"note": "Fine"}),
    *get("api:runs-verdicts", SEE_RUNS, "failed run"),
    *get("api:jobs-verdicts", INQUIRE, "job"),
]

BATCH_PAGES = [
    *get("batch", SEE_RUNS, "failed batch"),
    *get("batch", SEE_RUNS, "failed batch", query={"step": "@job"}),
    *get("batch", SEE_RUNS, "awaiting batch", query={"step": "outside-1"}),
    *get("run", SEE_RUNS, "awaiting run"),
    *form("step_pass_over", ADMIN, "running batch", {"note": "Fine"}, query={"step": "@job"}),
    *form("step_rerun", ADMIN, "failed batch", query={"step": "@job"}),
    *form("run_go_on", ADMIN, "awaiting run", {"note": "Fine"}),
]

NEW_PASSWORD = {"old": PASSWORD, "password": "another long password"}
CONSOLE = [
    *get("sign_in", ANYONE),
    *post("sign_in", ANYONE, "", {"username": "nobody", "password": "wrong"}, writes=False),
    *post("sign_out", USERS, writes=False),
    *get("download_requirements", ANYONE),
    *get("download_wheel", ANYONE, answers=(404,), query={"path": "another.whl"}),
    *get("healthz", ANYONE, answers=(200, 503)),
    *get("api:no-such-call", ANYONE, answers=(404,), query={"path": "nothing/"}),
    *get("api:schema api:docs", ANYONE),
    *get("home shortcuts own_tokens api:me-list api:tokens-list", USERS),
    *get("metrics", MONITORS),
    *get("options", CONTROL | OUTSIDER, query={"kind": "group-user"}),
    *form("password", USERS, "", {**NEW_PASSWORD, "again": NEW_PASSWORD["password"]}),
    *post("api:me-password", USERS, "", NEW_PASSWORD),
    *form("own_token_add", USERS, "", {"name": "New"}),
    *post("api:tokens-list", USERS, "", {"name": "New"}),
    *form("own_token_revoke token_revoke", ADMIN, "token"),
    *post("api:tokens-detail", ADMIN, "token", None, "DELETE"),
    *form("token_add", ADMIN, "", {"name": "New", "user": "@user"}),
    *get("tokens audit status api:status-list api:audit-list api:settings", ADMIN),
    *get("audit_entry", ADMIN, "audit entry"),
    *form("settings", ADMIN, "", {"output_limit_mb": 1, "history_days": 9, "output_days": 9}),
    *post("api:settings", ADMIN, "", {"history_days": 9}, "PATCH"),
    *form("user_reset", ADMIN, "user"),
    *post("user_unlock api:users-unlock", ADMIN, "user", writes=False),
    *get("user_aces", ADMIN, "user"),
    *get("group_aces", ADMIN, "group"),
    *post("api:users-reset-password", ADMIN, "user"),
    *form("user_privileges", ADMIN, "user", {"privileges": "monitor"}),
    *form("group_privileges", ADMIN, "group", {"privileges": "monitor"}),
    *post("destination_test api:destinations-test", ADMIN, "destination", answers=(409,), writes=False),  # no URL
]

AREAS = {
    **{kind: secured(kind) for kind in KINDS},
    "people": [call for kind in ("user", "group", "destination") for call in for_admins(kind)],
    "execution": EXECUTION,
    "definitions": JOBS,
    "runs": RUNS,
    "batch calls": BATCH_CALLS,
    "batch pages": BATCH_PAGES,
    "console": CONSOLE,
}
