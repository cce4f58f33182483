"""Admin > Alert Destinations."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from core.actor import Actor
from jobs.alerts import outbox
from jobs.catalog.alerts import delete_destination, save_destination, test_destination
from jobs.models import Alert, Destination
from queueconsole.web.frame.dialogs import ask_to_save_first, done
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import SecretField, description_field, name_field
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action
from queueconsole.web.frame.lists import Action, Column, Listing
from queueconsole.web.frame.tabs import form_tab
from queueconsole.web.jobs.alerts import RECENT_ALERTS

COLUMNS = [
    Column("Destination Name", "name", "key"),
    Column("Status", "status", "failures"),
    Column("Admin Alerts", "admin", "admin_alerts", "center"),
    DESCRIPTION,
]


class DestinationForm(EditForm[Destination]):
    name = name_field("Destination Name")
    description = description_field()
    url = SecretField(
        label="URL",
        help_text="The https:// address of a Slack, Teams or other webhook, or an Apprise URL such as "
        "mailtos://user:password@example.org. It is never shown again.",
    )
    admin_alerts = forms.BooleanField(
        label="Admin Alerts",
        required=False,
        help_text="Also send alerts about the console, and missed deadlines that name no destination.",
    )

    def adapt(self) -> None:
        if self.obj and self.obj.encrypted_url:
            self.fields["url"].help_text = "Leave it empty to keep the stored URL, which is never shown again."


def _list_context(listing: Listing[Destination]) -> dict[str, object]:
    untold = Alert.objects.filter(destination=None).order_by("-pk")[:RECENT_ALERTS]
    return {"untold": untold, "no_admin_alerts": not outbox.admins()}


DESTINATIONS = Kind(
    model=Destination,
    title="Alert Destinations",
    list_template="console/destinations.html",
    columns=COLUMNS,
    list_context=_list_context,
    save=save_destination,
    delete=delete_destination,
    add_form=DestinationForm,
    header="console/destination_state.html",
    tabs=[form_tab("summary", "Summary", DestinationForm)],
    actions=[
        Action("Send a Test", "send", "destination_test", opens="nothing", many=False),
        delete_action("destination", secured=False),
    ],
    delete_text="Alerts that still wait for a deleted destination are lost. One that a job uses is not deleted.",
    searched=("name", "description"),
)


@require_POST
def send_test(request: HttpRequest) -> HttpResponse:
    destination = DESTINATIONS.one(request)
    if question := ask_to_save_first(request, "Send a Test"):
        return question
    test_destination(Actor.for_request(request), destination)
    return done(request, f"Sent a test to {destination}.")


urlpatterns = [
    path("admin/destinations/test/", send_test, name="destination_test"),
    *DESTINATIONS.urls("admin/destinations"),
]
