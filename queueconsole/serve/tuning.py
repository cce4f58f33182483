"""How the interpreter is set for a process in which passes and requests share it."""

import ctypes
import gc
import platform
import sys

# A pass gives up the interpreter at every statement, and with Python's 5 ms would wait that long to get it back.
SWITCH_SECONDS = 0.0005
YOUNG_OBJECTS = 10_000  # between two collections. At Python's 700, those take 4% of a large batch's passes
M_ARENA_MAX = -8  # in glibc's malloc.h


def share_one_heap() -> None:
    """Before any thread starts. With a heap each, every thread keeps the most that it ever used."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def after_imports() -> None:
    """Freezes what is imported by now, so that the garbage collector does not walk it."""
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
