"""The commands that take definitions into a console and out of it."""

import json
from collections import Counter
from pathlib import Path
from typing import NotRequired, TypedDict

import click

from queueconsole.cli.client import Refused, connect
from queueconsole.cli.definitions_set import DefinitionsSet, read_set
from queueconsole.cli.definitions_text import to_yaml
from queueconsole.cli.output import Failure, print_file, print_json, printable
from queueconsole.cli.parameters import json_option
from queueconsole.cli.placeholders import Values, escaped

TIMEOUT_SECONDS = 600  # a large file takes a while to check
MAX_LISTED = 20


class Change(TypedDict):
    kind: str
    name: str
    action: str
    fields: dict[str, tuple[object, object]]
    warnings: NotRequired[list[str]]
    brought_back: NotRequired[bool]


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(allow_dash=True, path_type=Path))
@click.option(
    "--values",
    "values_files",
    metavar="FILE",
    multiple=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Fill each {{ values.NAME }} from this file.",
)
@click.option("--no-values", is_flag=True, help="Take {{ values.NAME }} as text like any other.")
@click.option(
    "--prune",
    metavar="FOLDER",
    multiple=True,
    help="Below this folder, delete the jobs and folders that the files lack, and reset the keys that they lack.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, field by field, and change nothing.")
@click.option("--exit-code", is_flag=True, help="With --dry-run, exit with 1 if anything would change.")
@json_option
def apply(
    paths: tuple[Path, ...],
    values_files: tuple[Path, ...],
    no_values: bool,
    prune: tuple[str, ...],
    dry_run: bool,
    exit_code: bool,
    as_json: bool,
) -> None:
    """Create and update what the files define, all or nothing.

    Each PATH is a YAML or JSON file, or a directory of them; - reads stdin.
    """
    if exit_code and not dry_run:
        raise click.UsageError("--exit-code needs --dry-run.")
    if len(values_files) > 1 or (values_files and no_values):
        raise click.UsageError("Give one --values FILE, or else --no-values.")
    definitions = read_set(paths, None if no_values else Values(next(iter(values_files), None)))
    query = {"prune": prune, **({"dry_run": "true"} if dry_run else {})}
    try:
        changes = connect().call("POST", "apply/", definitions.data, query, TIMEOUT_SECONDS)["changes"]
    except Refused as refusal:
        raise Failure(*_in_two_lines(definitions, refusal)) from refusal
    if as_json:
        print_json(changes)
    else:
        lines = [line for change in changes for line in _change_lines(change, dry_run)]
        click.echo("\n".join(map(printable, [*lines, _summary(changes, dry_run, bool(prune))])))
    if exit_code and changes:
        click.get_current_context().exit(1)


def _in_two_lines(definitions: DefinitionsSet, refusal: Refused) -> list[str]:
    errors = sorted(
        (origin, f"{origin}: {origin.place}: {definitions.with_origins(message)}")
        for place, messages in refusal.errors.items()
        if (origin := definitions.origin(place))
        for message in messages
    )
    if not errors:  # no file is at fault
        return [refusal.message]
    if len(errors) <= 2:
        return [text for _, text in errors]
    one_file = len(definitions.files) == 1
    places = list(dict.fromkeys(str(origin.line if one_file else origin) for origin, _ in errors[1:]))
    listed = ", ".join(places[:MAX_LISTED]) + (", ..." if len(places) > MAX_LISTED else "")
    on_lines = "on lines" if len(places) > 1 else "on line"
    where = on_lines if one_file else "at"
    return [errors[0][1], f"And {len(errors) - 1} more, {where} {listed}."]


def _change_lines(change: Change, dry_run: bool) -> list[str]:
    lines = [f"{change['action']} {change['kind']} {change['name']}"]
    if change.get("brought_back"):
        lines[0] += " (the deleted one, with its ACL and history)"
    lines += [f"  warning: {warning}" for warning in change.get("warnings", ())]
    if dry_run and change["action"] != "delete":
        for field, (before, after) in change["fields"].items():
            lines += _field_lines(field, before, after, change["action"] == "create")
    return lines


def _field_lines(field: str, before: object, after: object, new: bool) -> list[str]:
    old_text, new_text = (value if isinstance(value, str) else "" for value in (before, after))
    if "\n" not in old_text + new_text or old_text.splitlines() == new_text.splitlines():
        return [f"  {field}: {_shown(after)}" if new else f"  {field}: {_shown(before)} -> {_shown(after)}"]

    from difflib import unified_diff

    diff = list(unified_diff(old_text.splitlines(), new_text.splitlines(), lineterm=""))[3:]
    return [f"  {field}:", *(f"    {'...' if line.startswith('@@') else line.expandtabs()}" for line in diff)]


def _shown(value: object) -> str:
    return "(none)" if value is None else json.dumps(value, ensure_ascii=False)


def _summary(changes: list[Change], dry_run: bool, pruning: bool) -> str:
    if not changes:
        return "Nothing to change."
    count = Counter(change["action"] for change in changes)
    created, updated, deleted = count["create"], count["update"], count["delete"]
    if not dry_run:
        return f"Created {created}, updated {updated}" + (f", deleted {deleted}." if pruning else ".")
    rest = f", update {updated} and delete {deleted}" if pruning else f" and update {updated}"
    return f"Would create {created}{rest}. Nothing was changed."


@click.command()
@click.argument("folder", required=False)
@json_option
def export(folder: str | None, as_json: bool) -> None:
    """Print the definitions, without secrets.

    With FOLDER, only that folder and the folders and jobs below it.
    """
    query = {} if folder is None else {"folder": folder}
    definitions = escaped(connect().call("GET", "export/", query=query, timeout=TIMEOUT_SECONDS))
    if as_json:
        print_json(definitions)
    else:
        print_file(to_yaml(definitions))
