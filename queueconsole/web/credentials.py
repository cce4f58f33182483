"""Execution > Credentials."""

from django import forms

from core.credentials import delete_credential, save_credential
from core.models import Credential, Right, User
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import SecretField, description_field, name_field
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action, grant_action
from queueconsole.web.frame.lists import Column
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import form_tab

COLUMNS = [
    Column("Credential Name", "name", "key"),
    Column("OS Account", "account", "os_account", rights=[Right.INQUIRE]),
    Column("Secret"),
    Column("Console User", "user", "user__key", rights=[Right.INQUIRE]),
    DESCRIPTION,
]


class CredentialForm(EditForm[Credential]):
    name = name_field("Credential Name")
    description = description_field()
    secret = SecretField(
        rows=2,
        strip=False,
        label="Secret",
        help_text="A password, token or private key. It is encrypted, and never shown again.",
    )
    remove_secret = forms.BooleanField(label="Remove the stored secret", required=False)
    secret_name = forms.CharField(
        label="Variable", initial="QC_SECRET", help_text="The environment variable in which a job gets the secret."
    )
    os_account = forms.CharField(
        label="OS Account",
        required=False,
        help_text="The account that jobs run under, or that SSH signs in as. Only a superuser sets it.",
    )
    user = Picker(
        User,
        label="Console User",
        empty="None",
        help_text="A job's queueconsole command may do all that this user may. Only a superuser sets it.",
    )

    def adapt(self) -> None:
        if self.obj and (self.obj.encrypted_secret or self.blind):
            self.fields["secret"].help_text = "Leave it empty to keep the stored secret, which is never shown again."
        else:
            del self.fields["remove_secret"]
        if not self.actor.is_superuser:
            self.fields["os_account"].disabled = self.fields["user"].disabled = True
            self.fields["secret_name"].disabled = self.obj is not None

    def clean(self) -> None:
        if self.cleaned_data.get("secret") and self.cleaned_data.get("remove_secret"):
            self.add_error("remove_secret", "Either give a new secret or remove the stored one, but not both.")

    def changes(self) -> dict[str, object]:
        changes = super().changes()
        if changes.pop("remove_secret", False):
            changes["secret"] = ""
        elif not changes.get("secret"):
            changes.pop("secret", None)
        return changes


CREDENTIALS = Kind(
    model=Credential,
    title="Credentials",
    list_template="credentials/list.html",
    columns=COLUMNS,
    list_rows=lambda actor, rows: rows.select_related("user"),
    save=save_credential,
    delete=delete_credential,
    add_form=CredentialForm,
    tabs=[form_tab("summary", "Summary", CredentialForm), SECURITY, REFERENCES],
    actions=[grant_action("credential"), delete_action("credential")],
    delete_text="A secret is lost with its credential. One that a job or an agent uses is not deleted.",
)

urlpatterns = CREDENTIALS.urls("credentials")
