"""How the interpreter is set for a process in which passes and requests share it."""

import ctypes
import gc
import importlib
import platform
import sys

# A pass gives up the interpreter at every statement, and with Python's 5 ms would wait that long to get it back.
SWITCH_SECONDS = 0.0005
M_ARENA_MAX = -8  # in glibc's malloc.h
OPTIONAL_FOR_API = ("django.contrib.postgres", "requests", "markdown", "pygments")  # 15 MiB together


def share_one_heap() -> None:
    """Before any thread starts. With a heap each, every thread keeps the most that it ever used."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def leave_out_unused_libraries() -> None:
    """Django REST framework imports these if they are installed, for parts of it that the console does not use."""
    unused = [name for name in OPTIONAL_FOR_API if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]  # None makes an import fail
    try:
        importlib.import_module("rest_framework.compat")
    finally:
        for name in unused:
            del sys.modules[name]


def after_imports() -> None:
    """Freezes what is imported by now, so that the garbage collector does not walk it."""
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()
