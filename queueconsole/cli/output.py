"""What commands print. Text that came from users or a server is made harmless to the terminal here."""

import click


def printable(text: object) -> str:
    """One line, with control characters spelled out, so that it cannot move the cursor or forge another line."""
    line = str(text)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


class Failure(click.ClickException):
    """Ends the command with these lines on stderr."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))
