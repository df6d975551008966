"""Where things are in a workspace and its UI, and how Dagster's processes are told."""

import os
from dataclasses import dataclass
from pathlib import Path

WORKSPACE_VARIABLE = "EVALPLATFORM_WORKSPACE"
THREADS_VARIABLE = "EVALPLATFORM_THREADS"
SCHEDULER_VARIABLE = "EVALPLATFORM_SCHEDULER"
DEFINITIONS_VARIABLE = "EVALPLATFORM_DEFINITIONS"
REPORTS_VARIABLE = "EVALPLATFORM_REPORTS_URL"
CODE_LOCATION = "evalplatform.definitions"
OVERVIEW_ASSET = "all_studies"
REPORTS_ROUTE = "/reports"


@dataclass(frozen=True)
class Workspace:
    """A folder with the user's studies in `data/`; a run writes only to the other folders."""

    root: Path

    @classmethod
    def at(cls, folder: Path | str) -> "Workspace":
        return cls(Path(folder).resolve())

    @classmethod
    def from_environment(cls) -> "Workspace":
        """The workspace of a process that Dagster started."""
        return cls.at(os.environ.get(WORKSPACE_VARIABLE, "."))

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse"

    @property
    def database(self) -> Path:
        return self.warehouse / "warehouse.duckdb"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def dagster_home(self) -> Path:
        return self.root / ".dagster"
