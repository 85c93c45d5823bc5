"""Runs a command with only loopback and no variables but PATH: `python3 -m harness COMMAND...`."""

import sys

from .isolate import execute_isolated

if len(sys.argv) < 2:
    sys.exit(__doc__)
execute_isolated(sys.argv[1:])
