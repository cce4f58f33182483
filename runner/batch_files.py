"""What cmd.exe lacks: keeping a run's values from becoming commands, and stopping at a line that fails."""

import re
from collections.abc import Mapping

from runner.end_mark import VARIABLE
from runner.errors import CannotStart

_USE = re.compile(r"%(QC_VAR_\w+|QC_FILE)[%:]", re.IGNORECASE)  # chosen by whoever submits, or sends a file
_SPECIAL_IN_QUOTES = re.compile(r'["\r\n]')
_SPECIAL = re.compile(r'["\r\n&|<>^]')

_COMMENT = re.compile(r"\s*(?:$|:|@?rem(?:\s|$))", re.IGNORECASE)  # or a label
# It judges failures itself, or may hold data that it reads from its own file.
_RUNS_AS_TYPED = re.compile(r"errorlevel|\|\|(?!\s*exit\b)|(?<![\w%])%(?:~|~f|~dpnx)?0", re.IGNORECASE)
_OPENS_SET = re.compile(r"\bfor\s.*%%\S\s+in\s*\([^)]*$", re.IGNORECASE)
# Not %ERRORLEVEL%, which inside parentheses would be the value from before them.
_CHECK = ["@if errorlevel 1 call :queueconsole_failed", "@if not errorlevel 0 call :queueconsole_failed"]
_FAILED = ["@goto :eof", ":queueconsole_failed", "@echo [A line failed with code %errorlevel%, so the script stops.]"]


def stopping_at_failures(source: str, *, with_end_mark: bool) -> str:
    """The end mark is there from the start, and a failure removes it."""
    lines = source.split("\n")
    commands = {number: line.strip() for number, line in enumerate(lines) if not _COMMENT.match(line)}
    checked = set() if any(map(_RUNS_AS_TYPED.search, commands.values())) else _lines_to_check(commands)
    script = [f'@type nul >"%{VARIABLE}%"'] if with_end_mark else []
    for number, line in enumerate(lines):
        script += [line, *_CHECK] if number in checked else [line]
    if checked:
        script += [*_FAILED, f'@del "%{VARIABLE}%" & exit %errorlevel%' if with_end_mark else "@exit %errorlevel%"]
    return "\n".join(script)


def _lines_to_check(commands: dict[int, str]) -> set[int]:
    """Those after which a command may stand. The last needs no check: its code is the script's."""
    checked: set[int] = set()
    blocks: list[int] = []  # the lines that opened them
    in_set = False
    for number, line in commands.items():
        if line.startswith(")") and blocks and not in_set:
            opened = blocks.pop()
            if "|" in line.replace("||", "") or re.search(r"\|\s*\($", commands[opened]):  # another cmd.exe runs it
                checked = {other for other in checked if other < opened}
        in_set = bool(_OPENS_SET.search(line)) or (in_set and ")" not in line)
        if line.endswith("(") and not in_set:
            blocks.append(number)
        elif not (in_set or line.endswith("^")):
            checked.add(number)
    return checked - {max(commands, default=0)}


def check_values(source: str, env: Mapping[str, str]) -> None:
    """cmd.exe pastes `%NAME%` into a line before it parses that."""
    values = {name.upper(): value for name, value in env.items()}
    for number, line in enumerate(source.split("\n"), 1):
        for use in _USE.finditer(line):
            name, in_quotes = use[1].upper(), line.count('"', 0, use.start()) % 2
            if found := (_SPECIAL_IN_QUOTES if in_quotes else _SPECIAL).search(values.get(name, "")):
                raise CannotStart(
                    f"{name} holds {found[0]!r}, which cmd.exe would read as part of the command on line {number}."
                    f" Begin the script with setlocal EnableDelayedExpansion, and write !{name}! in place of %{name}%."
                )
