"""The keys of each kind of object, for the API, `apply` and `export` alike. The use cases check their values."""

from django.contrib.auth.models import Group

from agents.models import Agent
from core.errors import Invalid
from core.models import Credential, Right, User
from queueconsole.definitions.fields import Choice, Duration, Flag, NameOf, Text, Time, Whole
from queueconsole.definitions.structures import Keys, Many, Shape
from queues.models import ShareBy


class AceShape(Shape):
    user = NameOf(User, allow_null=True)
    group = NameOf(Group, allow_null=True)
    rights = Many(Choice(Right.values), required=True)

    def to_internal_value(self, data: object) -> dict[str, object]:
        ace = self.read(data)
        if bool(ace.get("user")) == bool(ace.get("group")):
            raise Invalid("An entry names either one user or one group.")
        return ace


class EditedShape(Shape):
    version = Whole(help_text="Send the one that you read, and a save over someone else's change is refused with 409.")
    changed_at = Time(read_only=True)
    changed_by = Text(read_only=True)


class SecuredShape(EditedShape):
    description = Text()
    acl = Many(AceShape(), write_only=True, help_text="Replaces the ACL, but for your entry as creator.")


class NamedShape(SecuredShape):
    name = Text(required=True)


class PlannedStopShape(Shape):
    defaults = {"at": None, "cron": "", "time_zone": "UTC", "note": ""}

    def get_fields(self) -> Keys:
        return {
            "at": Time(local=True, allow_null=True, help_text="One time. Without an offset, in time_zone."),
            "cron": Text(help_text="When it begins, in place of at."),
            "for": Duration(required=True, help_text="How long it lasts, in elapsed time."),
            "time_zone": Text(),
            "note": Text(help_text="Waiting runs show it."),
        }


class WindowShape(Shape):
    start = Time(required=True)
    until = Time(required=True, allow_null=True, help_text="Null if no gap between windows is in sight.")
    note = Text(required=True)


class QueueShape(NamedShape):
    label = Choice(["Default", "RuntimeQueue"], allow_null=True, help_text="Finds a built-in queue, whatever its name.")  # type: ignore[assignment]
    started = Flag(help_text="Needs Manage. It reads false inside a planned window too.")
    job_limit = Whole(allow_null=True)
    wait_timeout = Duration(allow_null=True)
    job_timeout = Duration(allow_null=True)
    agents = Many(NameOf(Agent), unordered=True)
    share_by = Choice(ShareBy.values, allow_null=True, help_text="Shares its slots by top-level folder, or by user.")
    stops = Many(PlannedStopShape(), help_text="Planned windows, in which it starts nothing. Needs Manage too.")
    keep_clear = Flag(help_text="A run whose usual time would reach into a window waits. Needs Manage too.")
    window = WindowShape(read_only=True, allow_null=True, help_text="The planned window that it is in.")
    next_window = WindowShape(read_only=True, allow_null=True, help_text="The next to begin.")
    stopped = Flag(read_only=True, help_text="Whether someone has stopped it, apart from any window.")
    stop_note = Text(read_only=True)
    stopped_until = Time(read_only=True, allow_null=True)
    running = Whole(read_only=True, help_text="Includes runs that you may not see.")
    waiting = Whole(read_only=True, help_text="Includes runs that you may not see.")
    waiting_since = Time(read_only=True, allow_null=True, help_text="Of its oldest waiting run that is due.")


class AgentShape(NamedShape):
    drained = Flag(help_text="Needs Manage.")
    give_up_after = Duration(allow_null=True)
    on_demand = Flag()
    ssh_host = Text()
    ssh_port = Whole()
    ssh_credential = NameOf(Credential, allow_null=True)
    ssh_host_key = Text()
    ssh_command = Text()
    online = Flag(read_only=True)
    engines = Whole(read_only=True)
    types = Many(Text(), read_only=True)
    host = Text(read_only=True)
    program_version = Text(read_only=True)
    outdated = Flag(read_only=True, help_text="When it last connected, its program differed from the console's.")
    reloading = Flag(read_only=True, help_text="It was asked to reload, and has yet to.")
    reload_trouble = Text(read_only=True, help_text="Why its last reload failed.")
    seen_at = Time(read_only=True, allow_null=True)
    trouble = Text(read_only=True)


class ResourceShape(NamedShape):
    quantity = Whole(help_text="Changing it needs Manage.")
    in_use = Whole(read_only=True, help_text="Includes runs that you may not see.")


class CalendarShape(NamedShape):
    weekdays = Many(Text(), help_text="The working weekdays, such as mon.")
    holidays = Text(help_text="A country, or COUNTRY-SUBDIVISION.")
    exclude = Many(Text(), help_text="Dates that are not working days.")
    include = Many(Text(), help_text="Dates that are working days, whatever else is said.")
    warnings = Many(Text(), read_only=True, help_text="Holidays that `holidays` lacks, by region or by year.")


class CredentialShape(NamedShape):
    os_account = Text()
    secret_name = Text()
    secret = Text(write_only=True)
    user = NameOf(User, allow_null=True)
    has_secret = Flag(read_only=True)


class DestinationShape(EditedShape):
    name = Text(required=True)
    description = Text()
    url = Text(write_only=True, help_text="An Apprise address. It is a secret.")
    admin_alerts = Flag()
    has_url = Flag(read_only=True)
    failures = Whole(read_only=True, help_text="Failed attempts to send, in a row.")
    last_error = Text(read_only=True)


class GroupShape(Shape):
    name = Text(required=True)
    privileges = Many(Text(), unordered=True)
    members = Many(NameOf(User), unordered=True)


class UserShape(Shape):
    name = Text(required=True)
    email = Text()
    first_name = Text()
    last_name = Text()
    is_active = Flag()
    is_superuser = Flag()
    groups = Many(NameOf(Group), unordered=True)
    privileges = Many(Text(), unordered=True)
    password = Text(write_only=True)
    last_login = Time(read_only=True, allow_null=True)


class SettingsShape(EditedShape):
    wait_timeout = Duration(allow_null=True)
    job_timeout = Duration(allow_null=True)
    output_limit_mb = Whole()
    history_days = Whole()
    output_days = Whole()
    time_zone = Text(help_text="Dates the runs of jobs that have no zone from a business_day or a schedule.")
