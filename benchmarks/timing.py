"""Timing a product and its peer in the same run, and printing their ratio against a target."""

import subprocess
import sys
import time
from functools import partial

from evalplatform.engine.compute import available_cores
from evalplatform.engine.provenance import environment

_MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def best_seconds(work, repeats=5):
    """The fastest of several runs: other load on the machine can only slow one down."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def least_in_turns(*measures, rounds):
    """Each one's least result. They take turns, so that a slow spell of the machine hits all."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [min(own) for own in zip(*results, strict=True)]


def best_in_turns(*works, repeats):
    return least_in_turns(*(partial(best_seconds, work, 1) for work in works), rounds=repeats)


def run_measured(command, **options):
    """A command's wall seconds, and the peak memory of its largest process in MB."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)],
        capture_output=True,
        text=True,
        **options,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, int(done.stdout) * bytes_per_unit / 1e6


def print_machine():
    facts = environment()
    print(
        f"{facts['cpu']} ({facts['cpu_class']}), {available_cores()} cores",
        f"Python {facts['python']}",
        sep=", ",
    )


def print_ratio(name, ratio, detail, *, at_least=None, at_most=None):
    met = ratio >= at_least if at_most is None else ratio <= at_most
    target = f"at least {at_least:,}" if at_most is None else f"at most {at_most:,}"
    print(f"{name}: {ratio:,.2f} ({target}: {'met' if met else 'MISSED'}); {detail}", flush=True)
