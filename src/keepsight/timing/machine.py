"""The facts about this machine that a timing needs beside it."""

import platform
import re
import subprocess
import sys
from pathlib import Path

from keepsight.parallel.processes import usable_cores
from keepsight.runtime.processor import thread_limit


def describe_processor() -> str:
    limit = f", OMP_NUM_THREADS={threads}" if (threads := thread_limit()) else ""
    return f"{_processor_name() or platform.machine()}, {usable_cores()} logical cores{limit}"


def _processor_name() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    if sys.platform != "linux":
        return platform.processor()
    facts = dict(re.findall(r"^(model name|cpu family)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{facts['model name']} (family {facts['cpu family']})" if len(facts) == 2 else ""


def peak_memory() -> int | None:
    """The most bytes that this process has held, where the system tells."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # whose `ru_maxrss` starts at that of the parent process
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
