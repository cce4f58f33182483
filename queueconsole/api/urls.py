from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from queueconsole.api import (
    account,
    admin,
    approvals,
    backfills,
    batches,
    catalog,
    day,
    definitions,
    execution,
    report,
    runs,
    status,
    versions,
)
from queueconsole.api.errors import no_such_call
from queueconsole.api.schema import DocsView, SchemaView

app_name = "api"

VIEWS = {
    "runs": runs.RunCalls,
    "approvals": approvals.ApprovalCalls,
    "batches": batches.BatchCalls,
    "backfills": backfills.BackfillCalls,
    "day": day.DayCalls,
    "report": report.ReportCalls,
    "queues": execution.QueueCalls,
    "agents": execution.AgentCalls,
    "resources": execution.ResourceCalls,
    "jobs": catalog.JobCalls,
    "deleted-jobs": versions.DeletedJobCalls,
    "folders": catalog.FolderCalls,
    "calendars": catalog.CalendarCalls,
    "schedules": catalog.ScheduleCalls,
    "apply": definitions.ApplyCalls,
    "export": definitions.ExportCalls,
    "credentials": admin.CredentialCalls,
    "destinations": admin.DestinationCalls,
    "users": admin.UserCalls,
    "groups": admin.GroupCalls,
    "audit": admin.AuditCalls,
    "tokens": account.TokenCalls,
    "me": account.MeCalls,
    "status": status.StatusCalls,
}

router = SimpleRouter()
for prefix, view in VIEWS.items():
    router.register(prefix, view, prefix)

urlpatterns = [
    *router.urls,
    path("settings/", admin.SettingsCalls.as_view({"get": "retrieve", "patch": "partial_update"}), name="settings"),
    path("schema/", SchemaView.as_view(), name="schema"),
    path("docs/", DocsView.as_view(), name="docs"),
    re_path("", no_such_call, name="no-such-call"),
]
