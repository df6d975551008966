"""`evalplatform ui`"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.store import locked
from evalplatform.workspace import WORKSPACE_VARIABLE, Workspace

HOST = "127.0.0.1"
STOP_GRACE_SECONDS = 8.0


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(server: subprocess.Popen[bytes]) -> None:
    """Stop its whole process group: `dagster dev` in the background ignores signals."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(server.pid)], capture_output=True)
        return
    deadline = time.monotonic() + STOP_GRACE_SECONDS
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGTERM)
        while server.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()


def _serve(space: Workspace, port: int, threads: int | None, scheduler: str | None) -> None:
    common.say("Starting...")
    from evalplatform.assets.sensor import study_kinds, sync_partitions
    from evalplatform.resources import run
    from evalplatform.resources.instance import fail_dead_runs, open_instance

    upkeep.ensure_format(space)
    upkeep.refresh(space)
    with open_instance(space) as instance:
        fail_dead_runs(instance, space, ui_is_starting=True)
        sync_partitions(instance, study_kinds(space))
    variables = {
        "DAGSTER_HOME": str(space.dagster_home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        WORKSPACE_VARIABLE: str(space.root),
        run.THREADS_VARIABLE: str(threads or ""),
        run.SCHEDULER_VARIABLE: scheduler or "",
    }
    command = [sys.executable, "-m", "dagster", "dev", "--module-name", "evalplatform.definitions"]
    command += ["--host", HOST, "--port", str(port), "--log-level", "warning"]
    stop_signals: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: stop_signals.append(number))
    log_path = space.dagster_home / "ui.log"
    with log_path.open("wb") as log:
        # Started in Dagster's own folder, so that no file of the user's is imported as code.
        server = subprocess.Popen(
            command,
            cwd=space.dagster_home,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    announced = False
    try:
        while not stop_signals and server.poll() is None:
            if not announced and (announced := _answers(port)):
                common.show(f"The UI is at http://{HOST}:{port} (Ctrl-C stops it)")
            time.sleep(0.2)
    finally:
        _stop(server)
    if not stop_signals:
        common.say(f"error: the UI stopped by itself. Its log is {log_path}")
        raise typer.Exit(common.FAILED)


def ui(
    workspace: common.WorkspaceOption = common.HERE,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
    threads: common.ThreadsOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Start the Dagster UI, with the sensor and the nightly schedule. Ctrl-C stops it."""
    space = common.open_workspace(workspace)
    if _answers(port):
        common.wrong_usage(f"port {port} is in use. Choose another with --port.")
    with locked(space.dagster_home / "ui.lock", wait=False) as is_only_one:
        if not is_only_one:
            common.wrong_usage("this workspace's UI is already running. Use that one, or stop it.")
        _serve(space, port, threads, scheduler)
