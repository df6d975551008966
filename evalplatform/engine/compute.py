"""Running blocks of work on local cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import threadpoolctl

from evalplatform.engine.provenance import environment, worker_description
from evalplatform.errors import InputError
from evalplatform.pipeline.release import code_version
from evalplatform.reports.escaping import for_terminal
from evalplatform.stats.blocks import Block, Result
from evalplatform.warehouse.records import Provenance

PROGRESS_EVERY_SECONDS = 2.0
HEARTBEAT_SECONDS = 10.0
CONNECT_TIMEOUT_SECONDS = 15
Environment = dict[str, str | None]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_bytes() -> int:
    """A container's limit counts too, which the system's own figure leaves out."""
    import psutil

    available = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # there is none, or it is "max"
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(available)


def print_progress(study: str, message: str) -> None:
    sys.stderr.write(for_terminal(f"{study}: {message}\n"))  # whole, beside other workers'


def _exit_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever, and hold its locks."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    parent = multiprocessing.parent_process()
    if parent is not None:
        threading.Thread(target=lambda: (wait([parent.sentinel]), os._exit(1)), daemon=True).start()


def process_pool(workers: int) -> ProcessPoolExecutor:
    # Spawned, since a fork would copy Polars' threads in whatever state they are in.
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _exit_with_parent)


def _on_one_blas_thread(function: Callable[[Block], Result], block: Block) -> Result:
    """BLAS splits sums by thread count, which would make a result depend on the worker."""
    threadpoolctl.threadpool_limits(1, user_api="blas")
    return function(block)


def _on_dask(function: Callable[[Block], Result], block: Block) -> tuple[Result, Environment]:
    """Workers come and go, so each result says where it was computed."""
    return _on_one_blas_thread(function, block), environment()


@dataclass(frozen=True)
class Compute:
    threads: int
    scheduler: str | None
    """A Dask scheduler's address; None for this machine's cores."""
    progress: Callable[[str], None]
    workers: set[str] = field(default_factory=set)
    """Describes the Dask workers that have returned a block."""

    def provenance(self) -> Provenance:
        workers = "; ".join(sorted(self.workers)) or None
        where = {"threads": self.threads, "scheduler": self.scheduler, "workers": workers}
        return {**environment(), **where}

    def _admit(self, result: Result, theirs: Environment) -> Result:
        if theirs["code_version"] != code_version():
            raise InputError(
                "--scheduler",
                f"a worker runs evalplatform {theirs['code_version']}, not {code_version()}",
                "Install this release on every worker, and restart them.",
            )
        self.workers.add(worker_description(theirs))
        return result

    @contextmanager
    def working_on(self, label: str) -> Iterator[None]:
        """Show that a step is alive, even if it is one long call that has no blocks."""
        done, started = threading.Event(), time.monotonic()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                self.progress(f"{label}, {time.monotonic() - started:.0f} s so far")

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    @contextmanager
    def _dask(self) -> Iterator[tuple[Any, int]]:
        try:
            from distributed import Client
        except ImportError as error:
            fix = 'Install the extra, as in pip install ".[dask]", or leave the scheduler out.'
            raise InputError("--scheduler", "Dask is not installed", fix) from error
        try:
            client = Client(self.scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            cause = "no Dask scheduler answers at that address"
            raise InputError("--scheduler", cause, "Start it, or check its address.") from error
        with client:
            slots = sum(client.nthreads().values())
            if not slots:
                self.progress("waiting for a Dask worker to join")
            yield client.get_executor(pure=False), max(slots, 1)

    @contextmanager
    def _executor(self, blocks: int, processes: bool) -> Iterator[tuple[Executor, int]]:
        if self.scheduler:
            with self._dask() as cluster:
                yield cluster
            return
        workers = min(self.threads, blocks)
        pool = process_pool(workers) if processes else ThreadPoolExecutor(workers)
        try:
            yield pool, workers
        finally:
            pool.shutdown(cancel_futures=True)

    def _results(
        self, function: Callable[[Block], Result], blocks: Sequence[Block], processes: bool
    ) -> Iterator[Result]:
        if self.scheduler and blocks:
            found = self._submit(partial(_on_dask, function), blocks, processes)
            return (self._admit(*answer) for answer in found)
        if processes and blocks:
            return self._submit(partial(_on_one_blas_thread, function), blocks, processes)
        if min(self.threads, len(blocks)) > 1:
            return self._submit(function, blocks, processes)
        return map(function, blocks)

    def _submit(
        self, task: Callable[[Block], Result], blocks: Sequence[Block], processes: bool
    ) -> Iterator[Result]:
        with self._executor(len(blocks), processes) as (executor, workers):
            # A short queue keeps the workers busy and the memory flat.
            pending: deque[Future[Result]] = deque()
            for block in blocks:
                pending.append(executor.submit(task, block))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def map_blocks(
        self,
        function: Callable[[Block], Result],
        blocks: Sequence[Block],
        *,
        label: str,
        processes: bool = False,
        worker_bytes: int = 0,
    ) -> Iterator[Result]:
        """The platform's `BlockMap`."""
        fitting = max(1, available_bytes() // worker_bytes) if worker_bytes else self.threads
        limited, last_shown = replace(self, threads=min(self.threads, fitting)), time.monotonic()
        for done, result in enumerate(limited._results(function, blocks, processes), start=1):
            if time.monotonic() - last_shown >= PROGRESS_EVERY_SECONDS:
                self.progress(f"{label}, {done / len(blocks):.0%} ({done:,} of {len(blocks):,})")
                last_shown = time.monotonic()
            yield result
