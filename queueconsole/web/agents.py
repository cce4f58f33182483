"""Execution > Agents."""

import shlex
from functools import partial
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.db.models import OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import path

from agents.editing import delete_agent, issue_agent_token, reload_agent, save_agent, set_drained
from agents.models import Agent
from core.actor import Actor
from core.models import Credential, Right
from core.queries import count_subquery
from jobs.models import Run, Status
from jobs.monitoring.totals import out_of_contact_by_agent
from jobs.runs.access import actionable_runs, visible_runs
from queueconsole.web import agent_commands
from queueconsole.web.frame.dialogs import dialog, shown_once
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import TextField, description_field, name_field, timeout_field
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action, grant_action
from queueconsole.web.frame.lists import SEES_STATE, Action, Column
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import Detail, form_tab

COLUMNS = [
    Column("Agent Name", "name", "key"),
    Column("Status", "status", "online", rights=SEES_STATE),
    Column("Engines in Use", "running", rights=[Right.INQUIRE]),
    Column("Host", "host", css="optional", rights=[Right.INQUIRE]),
    Column("Job Types", css="optional"),
    DESCRIPTION,
]


def _with_load(actor: Actor, agents: QuerySet[Agent]) -> QuerySet[Agent]:
    runs = _executing(actor).filter(agent=OuterRef("pk"))
    lost = out_of_contact_by_agent(visible_runs(actor))
    return agents.annotate(running=count_subquery(runs), has_lost_runs=Q(pk__in=list(lost)))


def _executing(actor: Actor) -> QuerySet[Run]:
    return visible_runs(actor).filter(status=Status.PROCESSING)


class SummaryForm(EditForm[Agent]):
    name = name_field("Agent Name")
    description = description_field()
    give_up_after = timeout_field(
        "Give Up After", "Abandon its runs after this much silence. Empty: they keep their slots until someone does."
    )


class WakingForm(EditForm[Agent]):
    on_demand = forms.BooleanField(
        label="Connect on demand",
        required=False,
        help_text="The console starts the installed agent program over SSH when a run needs it. It exits when idle.",
    )
    ssh_host = forms.CharField(label="Host", required=False)
    ssh_port = forms.IntegerField(label="Port")
    ssh_credential = Picker(
        Credential,
        label="Credential",
        empty="None",
        help_text="Its OS account signs in, with its secret as key or password.",
    )
    ssh_host_key = TextField(
        label="Host Key",
        attrs={"class": "font-monospace"},
        help_text="The host's /etc/ssh/ssh_host_ed25519_key.pub. A host that shows another key is refused.",
    )
    ssh_command = forms.CharField(label="Command", help_text="How queueconsole is called on that host.")


def _summary_context(detail: Detail[Agent]) -> dict[str, object]:
    runs = list(_executing(detail.actor).filter(agent=detail.obj).select_related("agent").order_by("engine"))
    lost = [run for run in runs if run.out_of_contact]
    actionable = actionable_runs(detail.actor).filter(pk__in=[run.pk for run in lost])
    return {
        "executing": [run for run in runs if not run.out_of_contact],
        "lost": lost,
        "served": detail.obj.is_local and not settings.REDIS_URL,
        "install_commands": agent_commands.to_install,
        "upgrade_commands": agent_commands.to_upgrade(detail.obj),
        "engines_in_use": len(runs),
        "may_abandon": list(actionable.values_list("pk", flat=True)) if lost else [],
    }


def _is_remote(agent: Agent) -> bool:
    return not agent.is_local


AGENTS = Kind(
    model=Agent,
    title="Agents",
    list_template="agents/list.html",
    columns=COLUMNS,
    list_rows=_with_load,
    save=save_agent,
    delete=delete_agent,
    add_form=SummaryForm,
    header="agents/state.html",
    tabs=[
        form_tab("summary", "Summary", SummaryForm, "agents/summary.html", _summary_context),
        form_tab("on-demand", "Connect on Demand", WakingForm, "agents/on_demand.html", when=_is_remote),
        SECURITY,
        REFERENCES,
    ],
    actions=[
        Action(
            "Connect",
            "plug",
            "agent_connect",
            Right.CONTROL,
            lambda agent: _is_remote(agent) and not agent.on_demand,
            many=False,
        ),
        Action("Drain", "player-pause", "agent_drain", Right.MANAGE, lambda agent: not agent.drained, "nothing"),
        Action("Resume", "player-play", "agent_resume", Right.MANAGE, lambda agent: agent.drained, "nothing"),
        Action(
            "Reload", "refresh", "agent_reload", Right.MANAGE, lambda agent: agent.link and agent.reloads, "nothing"
        ),
        grant_action("agent"),
        delete_action("agent", _is_remote),
    ],
    delete_text="Its token stops working, and History keeps its runs. An agent that is in use is not deleted.",
)


def connect(request: HttpRequest) -> HttpResponse:
    agent = AGENTS.one(request, Right.CONTROL)

    def act() -> HttpResponse:
        token = issue_agent_token(Actor.for_request(request), agent)
        command = f"QUEUECONSOLE_AGENT_TOKEN={token} queueconsole agent --url {shlex.quote(settings.PUBLIC_URL)}"
        address = urlsplit(settings.PUBLIC_URL)
        reach = {"loopback": address.hostname in ("localhost", "127.0.0.1", "::1"), "plain": address.scheme == "http"}
        shown = {"commands": agent_commands.to_install(), "in_terminal": command, **reach}
        return shown_once(request, f"Connect {agent}", "The agent's token:", token, "agents/command.html", **shown)

    text = "This makes a token, and shows it with the commands to paste on the agent's machine."
    if agent.token_digest:
        text += " The present token stops working, and a program that uses it is disconnected."
    if agent.link and (count := _executing(Actor.for_request(request)).filter(agent=agent).count()):
        text += (
            f" Its runs ({count:,}) go on, but are out of contact until it is started with the new token."
            " To avoid that, drain it first."
        )
    return dialog(request, f"Connect {agent}", "Show the Command", act, text=text, danger=bool(agent.token_digest))


urlpatterns = [
    path("agents/connect/", connect, name="agent_connect"),
    path("agents/drain/", AGENTS.action_view(partial(set_drained, drained=True), "Draining"), name="agent_drain"),
    path("agents/resume/", AGENTS.action_view(partial(set_drained, drained=False), "Resumed"), name="agent_resume"),
    path("agents/reload/", AGENTS.action_view(reload_agent, "Reloading"), name="agent_reload"),
    *AGENTS.urls("agents"),
]
