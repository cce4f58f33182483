import sys
from pathlib import Path

from runner.main import run_local

if len(sys.argv) != 2:
    sys.exit("Usage: python -m runner DIRECTORY (the built-in agent; on other machines use `queueconsole agent`)")
sys.exit(run_local(Path(sys.argv[1])))
