"""The code, libraries and CPU behind a result."""

import platform
import subprocess
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import threadpoolctl

from evalplatform.pipeline.release import code_version
from evalplatform.warehouse.records import LIBRARIES

# The x86-64 psABI's levels, as Linux names their flags.
_X86_LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def _linux_cpu() -> dict[str, str]:
    try:
        first_core = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    except OSError:
        return {}
    pairs = (line.partition(":") for line in first_core.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _cpu_name(facts: dict[str, str]) -> str:
    if platform.system() == "Darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return facts.get("model name") or platform.processor() or platform.machine()


def cpu_class(machine: str, flags: set[str]) -> str:
    """The highest x86-64 level that the flags reach; elsewhere, the architecture."""
    if machine.lower() not in ("x86_64", "amd64"):
        return machine
    reached = "x86-64"
    for level, needed in _X86_LEVELS.items():
        if not needed <= flags:
            break
        reached = level
    return reached


@cache
def environment() -> dict[str, str | None]:
    facts = _linux_cpu()
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    cores = sorted({pool.get("architecture") or pool["internal_api"] for pool in pools})
    return {
        "code_version": code_version(),
        "python": platform.python_version(),
        **{library: metadata.version(library) for library in LIBRARIES},
        "cpu": _cpu_name(facts),
        "cpu_class": cpu_class(platform.machine(), set(facts.get("flags", "").split())),
        "simd": " ".join([*simd.get("baseline", ()), *simd.get("found", ())]),
        "blas_core": " ".join(cores) or None,
    }


def worker_description(theirs: Mapping[str, str | None]) -> str:
    """A worker's CPU, and whatever else in its environment is not as on this machine."""
    ours = environment()
    names = ("python", *LIBRARIES, "simd", "blas_core")
    unlike = [f"{name} {theirs[name]}" for name in names if theirs[name] != ours[name]]
    return ", ".join([f"{theirs['cpu']} ({theirs['cpu_class']})", *unlike])
