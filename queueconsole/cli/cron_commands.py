"""Turns the command of a crontab line into a job's source and name."""

import re
import shlex
from pathlib import PurePosixPath

from queueconsole.cli.cron_times import NotCarried

# These treat a one-line script as they treat `-c`.
SCRIPT_SHELL = re.compile(r"(/[\w.-]+)*/(sh|bash|dash|ksh|zsh)", re.ASCII)

# Commands that only prepare or guard the one that does the work, and programs that only start it.
GUARDS = frozenset({"cd", "test", "[", "[[", ".", "source", "export", "sleep", "umask", "if", "command", "fi"})
STARTERS = re.compile(
    r"then|exec|env|nice|ionice|nohup|time|timeout|flock|chronic|sudo|run-parts|(ba|da|k|z)?sh|(python|php)[\d.]*|perl|ruby|node"
)
NOT_A_PROGRAM = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?|.*\.(lock|lockfile|pid)|.*/lock/.*")
MAX_NAME = 60


def split_input(text: str, dialect: str | None) -> tuple[str, str]:
    """The command, and its standard input: what follows the first %, where each later % is a newline."""
    pieces = re.findall(r"\\.?|%|[^\\%]+", text)
    end = pieces.index("%") if "%" in pieces else len(pieces)
    if "\\\\" in pieces[:end] and dialect is None:
        raise NotCarried(r"Debian's cron reads \\ as \, and cronie as \\. Give --dialect debian or --dialect cronie.")
    escapes = {"\\%": "%", "\\\\": "\\"} if dialect == "debian" else {"\\%": "%"}
    command = "".join(escapes.get(piece, piece) for piece in pieces[:end])
    # In the input, cron takes a backslash for an escape even when another stands before it.
    stdin = re.sub(r"\\%|%", lambda found: "\n" if found[0] == "%" else "%", "".join(pieces[end + 1 :]))
    trimmed = command.rstrip(" \t")
    if not trimmed:
        raise NotCarried("There is no command after the time.")
    return command if trimmed.endswith("\\") else trimmed, stdin.removesuffix("\n") + "\n" if stdin else ""


def job_source(command: str, stdin: str, shell: str) -> str:
    """Does what cron's `SHELL -c COMMAND` did. It begins with #!, so that it runs without -e."""
    if SCRIPT_SHELL.fullmatch(shell) and not stdin and not command.endswith("\\"):
        return f"#!{shell}\n{command}\n"
    call = f"#!/bin/sh\nexec {shlex.quote(shell)} -c {shlex.quote(command)}"
    if not stdin:
        return f"{call}\n"
    end, lines = "INPUT", set(stdin.split("\n"))
    while end in lines:
        end += "_"
    return f"{call} <<'{end}'\n{stdin}{end}\n"


def job_name(command: str) -> str:
    """The program that does the work, and its subcommand if it has one: `backup.sh`, `manage.py clearsessions`."""
    for step in re.split(r"&&|\|\||[;|(){}]", re.sub(r"[0-9&]?[<>]+&? ?[^\s;|&]*|\s#.*|[\"']", " ", command)):
        words = [word for word in step.split() if not NOT_A_PROGRAM.fullmatch(word)]
        while len(words) > 1 and STARTERS.fullmatch(PurePosixPath(words[0]).name):
            del words[0]
        if not words or words[0] in GUARDS:
            continue
        name = re.sub(r"[^\w.+-]", "", PurePosixPath(words[0]).name)[:MAX_NAME]
        if len(words) > 1 and re.fullmatch(r"[a-z][a-z_:-]{1,29}", words[1]):
            name += f" {words[1]}"
        if re.match(r"\.*\w", name):
            return name
    return "command"
