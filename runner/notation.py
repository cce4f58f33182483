"""What the console and an agent must read alike in a job's settings."""

import fnmatch
import functools
import re
from collections.abc import Callable

NAME_IN_PATH = re.compile(r"\$(?:PATH\b|HOME\b|\{PATH\}|\{HOME\})")  # an agent replaces these, only in PATH
USUAL_PYTHON = ["/usr/bin/env", "python3"]  # a #! line that asks for what a python job gets anyway


@functools.lru_cache(maxsize=1024)
def name_matcher(pattern: str) -> Callable[[str], re.Match[str] | None]:
    """For the patterns of a Watch, in which only * is special."""
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern))).match
