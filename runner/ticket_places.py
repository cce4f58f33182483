"""The folders in which runs that keep the same file find each other's tickets, whatever their working directories."""

import contextlib
import glob
import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

MOST_LINKS = 20  # into one folder; more count as all that is in it


class Place(NamedTuple):
    folder: Path
    pattern: str  # from there, with / between names, so it is alike on machines that mount the folder differently


class KeptPath:
    """One pattern, with the links in its folders followed."""

    def __init__(self, directory: str, pattern: str) -> None:
        names = PurePath(pattern).parts
        plain = list(takewhile(lambda name: glob.escape(name) == name, names[:-1]))
        self._directory = Path(os.path.realpath(directory))
        self._folder = Path(os.path.realpath(Path(directory, *plain)))
        self._rest = names[len(plain) :]

    def places_to_look(self) -> Iterator[Place]:
        """Every folder on the way to a file that it may match."""
        yield from self._upwards()
        for depth in range(1, len(self._rest)):
            for name in glob.iglob("/".join((*self._rest[:depth], "")), root_dir=self._folder):
                yield Place(self._folder / name, "/".join(self._rest[depth:]))

    def places_to_mark(self) -> list[Place]:
        """Best first. The working directory keeps tickets out of the folders that the job makes, packs and removes."""
        devices = {}
        for place in self._upwards():
            with contextlib.suppress(OSError):
                devices[place] = place.folder.stat().st_dev
        # If a share is mounted below the working directory, other machines see only that.
        of_files = next(iter(devices.values()), None)
        return sorted(devices, key=lambda place: (place.folder, devices[place]) != (self._directory, of_files))

    def through_links(self) -> Iterator[str]:
        """Patterns from the root, for where the links that it matches now lead."""
        for depth in range(1, len(self._rest) + 1):
            targets: defaultdict[Path, set[str]] = defaultdict(set)
            for name in glob.iglob("/".join(self._rest[:depth]), root_dir=self._folder):
                if _is_link(self._folder / name):
                    target = Path(os.path.realpath(self._folder / name))
                    targets[target.parent].add(glob.escape(target.name))
            for folder, names in targets.items():
                for name in names if len(names) <= MOST_LINKS else ["*"]:
                    yield os.path.join(glob.escape(str(folder)), name, *self._rest[depth:])

    def _upwards(self) -> Iterator[Place]:
        for folder in (self._folder, *self._folder.parents):
            between = map(glob.escape, self._folder.relative_to(folder).parts)
            yield Place(folder, "/".join((*between, *self._rest)))


def _is_link(path: Path) -> bool:
    """A Windows junction is one too."""
    try:
        return bool(os.readlink(path))
    except (OSError, ValueError):
        return False


def kept_paths(directory: str, patterns: list[str]) -> list[KeptPath]:
    paths = [KeptPath(directory, pattern) for pattern in patterns]
    linked = {pattern for path in paths for pattern in path.through_links()}
    return paths + [KeptPath(directory, pattern) for pattern in linked]
