"""A running UI, and questions to its API."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil

from tests.support import COMMAND

PATIENCE_SECONDS = 180
POLL_SECONDS = 0.8
"""Each question costs time on the cores that the awaited work needs."""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(POLL_SECONDS)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def serving(lab, stop_signal, *flags, **variables):
    """The UI's address. Afterwards, the signal must have stopped it and all that it started."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*COMMAND, "ui", "--port", str(port), "--workspace", str(lab.root), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline().decode()
            yield f"http://127.0.0.1:{port}"
        finally:
            family = psutil.Process(server.pid).children(recursive=True)
            server.send_signal(stop_signal)
            assert server.wait(60) == (-stop_signal if stop_signal == signal.SIGKILL else 0)
    assert len(family) >= 3
    time.sleep(1)
    assert [child.cmdline() for child in family if is_alive(child)] == []


def ask(address, query):
    body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with urllib.request.urlopen(
        urllib.request.Request(f"{address}/graphql", body, headers)
    ) as reply:
        return json.load(reply)["data"]


def runs(address):
    query = "{runsOrError {... on Runs {results {runId jobName status tags {key value}}}}}"
    found = ask(address, query)["runsOrError"]["results"]
    return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in found]


def succeeded(address, wanted):
    return [run for run in runs(address) if run["status"] == "SUCCESS" and wanted(run["tags"])]
