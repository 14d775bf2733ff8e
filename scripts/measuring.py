"""What the benchmarks share."""

import json
import os
import subprocess
import sys
from time import perf_counter

BENCHMARKS = {}


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def command(*arguments, cwd, may_say_no=False, **environment):
    """Run hwgen in a new process. Returns its output, its seconds and its peak memory in MB."""
    began = perf_counter()
    line = [sys.executable, "-m", "hwgen", *map(str, arguments)]
    with subprocess.Popen(
        line, cwd=cwd, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status and not (may_say_no and os.waitstatus_to_exitcode(status) == 1):
        raise SystemExit(f"{' '.join(line)} failed: {output.decode()}")
    return json.loads(output) if "--json" in arguments else output, perf_counter() - began, usage.ru_maxrss / 1024


def timed(function, *arguments):
    began = perf_counter()
    return function(*arguments), perf_counter() - began
