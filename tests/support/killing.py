"""The command line in a process of its own, which is killed outright at a known place."""

import os
import signal
import subprocess
import sys

# The tracker "bright", but the process dies as it begins step number sys.argv[1].
_PROGRAM = """
import itertools, os, signal, sys
from keepsight.cli.main import run
from keepsight.methods.registry import TRACKERS
from tests.support.bright import ENTRY, Bright

TRACKERS["bright"], step, steps = ENTRY, Bright.step, itertools.count(1)
Bright.step = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == int(sys.argv[1]) else step(*given)
run(sys.argv[2:])
"""


def kill_at_step(number, *arguments):
    command = [sys.executable, "-c", _PROGRAM, *map(str, (number, *arguments))]
    ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, capture_output=True)
    assert ended.returncode == -signal.SIGKILL, ended.stderr
