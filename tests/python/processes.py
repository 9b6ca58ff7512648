"""Tests that need a process of their own."""

import os
import resource
import subprocess
import sys
import textwrap
from pathlib import Path


def run_python(code, **variables):
    """Return what `code` prints. It can import what this process can."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def peak_bytes():
    """The most memory that this process has had resident."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, ru_maxrss starts from the parent's.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def resident_bytes():
    listed = subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])
    return int(listed) * 1024
