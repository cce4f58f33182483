"""All that differs between operating systems. Both modules offer the same names."""

import sys

if sys.platform == "win32":
    from runner.system import windows as system
else:
    from runner.system import posix as system

__all__ = ["system"]
