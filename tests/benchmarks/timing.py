"""Time whole Python processes against each other."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

REPEATS = 5


class Timing(NamedTuple):
    seconds: float
    mib: float
    output: str


def race(commands, folder, repeats=REPEATS):
    """Return each command's median time and peak memory. They take turns, to share any noise."""
    turns = [[_run(command, folder) for command in commands] for _ in range(repeats)]
    return [
        Timing(statistics.median(r.seconds for r in runs), max(r.mib for r in runs), runs[0].output)
        for runs in zip(*turns, strict=True)
    ]


def _run(arguments, folder):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024, output)
