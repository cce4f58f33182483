"""Arguments and options that several commands share."""

from datetime import datetime

import click


def zoned_time(text: str) -> str:
    """A time without a zone is local, as the tables show them."""
    try:
        return datetime.fromisoformat(text.strip().upper()).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time such as '2027-01-18 17:00' or 2027-01-18T17:00Z.") from None


def _run_id(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 18:
        raise ValueError(f"{text!r} is not a run's id. `queueconsole runs` lists them.")
    return int(text)


run_argument = click.argument("run_id", metavar="ID", type=_run_id)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
