"""Dagster's web server, which also serves `reports/`: `python -m ... HOST PORT`.

Both share one address, so a link to a report works on whatever port the UI gets, and through a
tunnel.
"""

import sys
import threading
import time
from functools import partial

import dagster as dg
import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from evalplatform.inputs.studies import study_names
from evalplatform.workspace import CODE_LOCATION, REPORTS_ROUTE, Workspace

_SECONDS_BETWEEN_LOOKS = 10


class _Reports(StaticFiles):
    """It follows no link out of its folder."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path.rpartition("/")[2].startswith(".") and path != ".":
            raise HTTPException(404)
        response = await super().get_response(path, scope)
        # In a sandbox, no file there can speak to Dagster's API as the UI does.
        response.headers["Content-Security-Policy"] = "sandbox allow-scripts allow-downloads"
        response.headers["Cache-Control"] = "no-cache"
        return response


def _reload_as_studies_come_and_go(
    context: WorkspaceProcessContext, workspace: Workspace, known: list[str]
) -> None:
    """The UI's search knows only the assets that were defined when the code was loaded."""
    while True:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        if (present := study_names(workspace)) != known:
            known = present
            context.reload_code_location(CODE_LOCATION)


def serve(workspace: Workspace, host: str, port: int) -> None:
    target = ModuleTarget(
        module_name=CODE_LOCATION,
        attribute=None,
        working_directory=str(workspace.dagster_home),
        location_name=None,
    )
    known = study_names(workspace)
    with (
        dg.DagsterInstance.get() as instance,
        WorkspaceProcessContext(instance, target, dg.__version__) as context,
    ):
        app = create_app_from_workspace_process_context(context)
        reports = _Reports(directory=workspace.reports, html=True, check_dir=False)
        app.routes.insert(0, Mount(REPORTS_ROUTE, reports))
        watch = partial(_reload_as_studies_come_and_go, context, workspace, known)
        threading.Thread(target=watch, daemon=True).start()
        uvicorn.run(app, host=host, port=port, log_level="warning")


if __name__ == "__main__":
    serve(Workspace.from_environment(), sys.argv[1], int(sys.argv[2]))
