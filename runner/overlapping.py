"""Whether two file patterns could match the same path."""

import re
from fnmatch import fnmatch

_SYMBOL = re.compile(r"\[!?+\]?+[^]]*\]|.", re.DOTALL)  # a class such as [a-z], or one character


def patterns_meet(one: str, other: str) -> bool:
    ours, theirs = one.split("/"), other.split("/")
    return len(ours) == len(theirs) and all(a == b or _names_meet(a, b) for a, b in zip(ours, theirs, strict=True))


def _names_meet(one: str, other: str) -> bool:
    """Walks both patterns at once, as if matching one name against each."""
    ours, theirs = _SYMBOL.findall(one), _SYMBOL.findall(other)
    reached, to_visit = set(), [(0, 0)]
    while to_visit:
        if (place := to_visit.pop()) in reached:
            continue
        reached.add(place)
        i, j = place
        a, b = "".join(ours[i : i + 1]), "".join(theirs[j : j + 1])
        if "*" in (a, b):  # either the star ends here, or it takes the other's symbol
            to_visit += [(i + bool(a), j), (i, j + bool(b))]
        elif a and b and _symbols_meet(a, b):
            to_visit.append((i + 1, j + 1))
    return (len(ours), len(theirs)) in reached


def _symbols_meet(a: str, b: str) -> bool:
    """Two classes are taken to meet."""
    return "?" in (a, b) or min(len(a), len(b)) > 1 or fnmatch(a, b) or fnmatch(b, a)
