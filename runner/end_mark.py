"""Tells a script that ended from one that `set -e` cut short. Both may exit with one of the job's success codes.

`sh` cannot say where it stopped. So the script is made to create a file, the end mark, as it reaches its last command
or an `exit`. Whatever is not understood here gets no mark, so a doubtful run is Failed and never wrongly Completed.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

VARIABLE = "QUEUECONSOLE_END_MARK"  # the file's path
# Each keeps `$?`, and `&& :` keeps that from ending the script. No line is added above the script's own.
PRELUDE = (
    f'queueconsole_end() {{ set -- $?; true 2>/dev/null >|"${{{VARIABLE}-}}" || :; return "$1"; }}; '
    # In a subshell, `exit` ends only that.
    'queueconsole_exit() { set -- "${1-$?}"; '
    '[ "$(exec /bin/sh -c \'echo $PPID\')" != $$ ] || queueconsole_end || :; exit "$1"; }; '
    # Takes the names of the last commands. One that runs more shell code may stop at any line of that.
    "queueconsole_last() { queueconsole_code=$?; for queueconsole_name; do "
    "case $queueconsole_name in .|source|eval) return $queueconsole_code;; esac; "
    'case $(LC_ALL=C; command -V -- "$queueconsole_name") in *" function"*) return $queueconsole_code;; esac; '
    "done; queueconsole_end || :; return $queueconsole_code; }; "
    # Only the running script knows whether a file that it sources turns `-e` on.
    "trap 'case $- in *e*) ;; *) queueconsole_end;; esac' EXIT; "
)
CLOSERS = {"if": "fi", "case": "esac", "{": "}", "(": ")"} | dict.fromkeys(("for", "select", "while", "until"), "done")

_SHELL = re.compile(r"#!.*[/ ](?:a|ba|da|k|mk|z)?sh(?:[ \t].*)?")
_ERREXIT = re.compile(r"(?:^#!|\bset\b).*[ \t]-[a-zA-Z]*e|(?i:\berr_?exit\b)")
_LOADS_CODE = re.compile(r"""(?:^|[\s;&|()`'"\\])(?:\.|(?:source|eval)['"]?)(?:[ \t]|\\\n)""")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_SUBSTITUTION = re.compile(r"\$\(|`|\n")  # in a command's name, which must not be worked out twice
_LAST_COMMANDS_STATE = re.compile(r"PIPESTATUS|\$\{?_\b")  # which a mark in between would overwrite

_WORD_ENDS = " \t\n;&|()<>"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#.*)?")
_OPERATOR = re.compile(r"<<<|<<-?|[<>]&|>\||&>|&&|\|[|&]|;;&?|;&|[;&|)\n]|[(<>](?!\()")
_INNER = re.compile(r"[<>=@?*+!]\(")  # in bash: a process substitution, an array or a pattern
_C_STRING = re.compile(r"\$'(?:\\.|[^\\'])*'", re.DOTALL)
_QUOTED = re.compile(r"""\\.|`(?:\\.|[^\\`])*`""", re.DOTALL)


class Token(NamedTuple):
    at: int
    text: str


def _skip(source: str, at: int, until: str, *, in_quotes: bool = False) -> int:
    """The place of the first of these characters that is in no quotes or substitution."""
    while at < len(source):
        if source.startswith("$(", at) or (until == _WORD_ENDS and _INNER.match(source, at)):
            at = _tokens(source, at + 2, nested=True)[-1].at + 1
        elif source[at] in until:
            break
        elif quoted := _QUOTED.match(source, at) or (not in_quotes and _C_STRING.match(source, at)):
            at = quoted.end()
        elif source.startswith("${", at):
            at = _skip(source, at + 2, "}", in_quotes=in_quotes) + 1
        elif source[at] == '"':
            at = _skip(source, at + 1, '"', in_quotes=True) + 1
        elif source[at] == "'" and not in_quotes:
            at = source.index("'", at + 1) + 1
        else:
            at += 1
    return at


def _tokens(source: str, at: int = 0, *, nested: bool = False) -> list[Token]:
    """Words and operators, without comments and here-documents. `nested`: up to the `)` that ends a `$(`."""
    tokens: list[Token] = []
    documents: list[re.Pattern[str]] = []  # the last line of each that begins after this line
    depth = 0
    while (blanks := _BLANKS.match(source, at)) and (start := blanks.end()) < len(source):
        if source.startswith("((", start):  # arithmetic, which is one word here
            at = _tokens(source, start + 1, nested=True)[-1].at + 1
        elif operator := _OPERATOR.match(source, start):
            at = operator.end()
        else:
            at = _skip(source, start, _WORD_ENDS)
        text = source[start:at]
        if tokens and tokens[-1].text in ("<<", "<<-"):
            tabs, word = "\t*" if tokens[-1].text == "<<-" else "", re.sub(r"""['"\\]""", "", text)
            documents.append(re.compile(f"^{tabs}{re.escape(word)}\n", re.MULTILINE))
        tokens.append(Token(start, text))
        depth += (text == "(") - (text == ")")
        if nested and depth < 0:
            return tokens
        while text == "\n" and documents:
            if not (last_line := documents.pop(0).search(source, at)):
                raise ValueError("A here-document has no end.")
            at = last_line.end()
    if nested or at > len(source):
        raise ValueError("A quote or a substitution has no end.")
    return tokens


@dataclass
class _Command:
    """One that may be the last, with those that `&&`, `||` or `|` join to it."""

    at: int
    names: list[str] = field(default_factory=list)  # as written

    @property
    def mark(self) -> str:
        return f"(queueconsole_last {' '.join(self.names)}) 2>/dev/null && :; "


@dataclass
class _Block:
    """The script, or a compound command in it."""

    closer: str = ""
    last: list[_Command] = field(default_factory=list)  # the last command so far; in branches, each one's
    of_earlier_branches: list[_Command] = field(default_factory=list)
    in_pattern: bool = False  # of a `case`

    def end_branch(self) -> None:
        self.of_earlier_branches, self.last = self.of_earlier_branches + self.last, []


class _Endings:
    """Finds the commands after which a script has nothing left to do."""

    def __init__(self, tokens: list[Token]) -> None:
        self.exits: list[int] = []
        self._blocks = [_Block()]
        self._wants_name = False  # assignments and redirections may come before it
        self._function = ""  # after `function`
        self._wants_command = True
        self._continues = False  # after `&&`, `||`, `|` or `!`
        self._in_parentheses = False  # those after a function's name
        self._in_test = False  # between bash's `[[` and `]]`
        for before, token in zip([Token(0, ""), *tokens], tokens, strict=False):
            self._take(token, before.text)
        if len(self._blocks) > 1:
            raise ValueError("A compound command has no end.")
        self.last_commands = self._blocks[0].last

    def _take(self, token: Token, before: str) -> None:
        block, text = self._blocks[-1], token.text
        if self._wants_name and text in ("\n", ";", "&", "&&", "||", "|", "|&", ")", ";;", ";&", ";;&"):
            self._wants_name = False
        if self._in_parentheses and text != ")":
            raise ValueError("This is zsh's own syntax.")
        self._in_parentheses = False
        if self._in_test:
            self._in_test = text != "]]"
        elif block.in_pattern and text != "esac":
            block.in_pattern, self._wants_command = text != ")", True
        elif text in ("\n", ";", "&"):
            self._wants_command = True
        elif text in ("&&", "||", "|", "|&"):
            self._wants_command = self._continues = True
        elif text in (";;", ";&", ";;&"):
            if text != ";;":  # a later branch may run too
                block.last = []
            block.end_branch()
            block.in_pattern = True
        elif text == ")" or (self._wants_command and text in CLOSERS.values()):
            self._close(text)
            self._wants_command = before == "("  # a function's body follows
        elif text == "{" and before == self._function:  # after `function NAME`
            self._begin_command(token, block)
        elif before == "function" and not self._wants_command:
            self._function = text
        elif text == "(" and not self._wants_command:
            self._in_parentheses = True
            self._blocks.append(_Block(")"))
        elif self._wants_command:
            self._begin_command(token, block)
        if self._wants_name and not (before.endswith(("<", ">", ">&", "<&", ">|", "<<-")) or _precedes_name(text)):
            self._wants_name = False
            for command in block.last:
                command.names += [] if _SUBSTITUTION.search(text) else [text]

    def _begin_command(self, token: Token, block: _Block) -> None:
        text = token.text
        if text in ("then", "do"):
            block.last = []  # that was the condition
        elif text in ("else", "elif"):
            block.end_branch()
        elif text in CLOSERS:
            self._blocks.append(_Block(CLOSERS[text], in_pattern=text == "case"))
            self._wants_command = text not in ("for", "select")
        else:
            if text == "repeat":
                raise ValueError("This is zsh's own syntax.")
            if text == "exit":
                self.exits.append(token.at)
            self._in_test = text == "[["
            if text.startswith("(("):  # or two subshells, which may stop at any of their lines
                block.last = []
            elif not self._continues:
                block.last = [_Command(token.at)]
            self._wants_command = text in ("!", "time")
            self._wants_name = not (self._wants_command or self._in_test)
        self._continues = text in ("!", "time")

    def _close(self, closer: str) -> None:
        block = self._blocks.pop()
        if block.closer != closer:
            raise ValueError(f"{closer} ends nothing.")
        # A loop's last command may have more rounds to go.
        self._blocks[-1].last = [] if closer == "done" else block.of_earlier_branches + block.last


def _precedes_name(text: str) -> bool:
    return bool(text.isdigit() or _OPERATOR.fullmatch(text) or _ASSIGNMENT.match(text))


def may_load_code(script: str) -> bool:
    """Whether it may run shell code that its text does not show, through `.`, `source` or `eval`."""
    return bool(_LOADS_CODE.search(script))


def may_stop_at_failures(script: str) -> bool:
    """Whether a script with a `#!` line is for a shell that is understood here, and may ask it for `set -e`."""
    return bool(_SHELL.fullmatch(script.partition("\n")[0]) and (_ERREXIT.search(script) or may_load_code(script)))


def with_end_mark(source: str) -> str:
    try:
        endings = _Endings(_tokens(f"{source}\n"))
    except (ValueError, RecursionError):
        return PRELUDE + source
    insertions = {
        command.at: command.mark
        for command in endings.last_commands
        if not _LAST_COMMANDS_STATE.search(source, command.at)
    }
    insertions |= {at: f"{insertions.get(at, '')}queueconsole_" for at in endings.exits}
    pieces, done = [PRELUDE], 0
    for at in sorted(insertions):
        pieces += [source[done:at], insertions[at]]
        done = at
    return "".join([*pieces, source[done:], "\n\nqueueconsole_end && :\n"])
