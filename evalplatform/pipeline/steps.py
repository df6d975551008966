"""A step computes some of a kind's tables from the study's files or from other tables."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import polars as pl

from evalplatform.advice import IN_STUDY, Spelling
from evalplatform.inputs.doubts import Doubt
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.settings import ReadOptions, StudySettings
from evalplatform.inputs.sources import SourceFile, source_files
from evalplatform.pipeline.schema import Table
from evalplatform.pipeline.step_settings import only_keys, only_settings, without_keys
from evalplatform.pipeline.storage import StoredFile, TableWriter, scan_stored
from evalplatform.reports.saved_tables import Origin
from evalplatform.stats.blocks import BlockMap

Settings = TypeVar("Settings", bound=StudySettings)
Severity = Literal["gate", "warning"]
_ONLY_SHOWN = ("title", "evidence", "credit")
READING_SETTINGS = (*ReadOptions.model_fields, "files", "sources", "ids", "columns", "exclude")
"""The shared settings that a step needs to read the user's files."""


@dataclass(frozen=True)
class Check:
    """A row of the `checks` table. A `gate` is the user's own limit; a `warning` a diagnostic."""

    asset_check: str
    name: str
    severity: Severity
    passed: bool
    message: str


@dataclass(frozen=True)
class AssetCheck:
    """A Dagster asset check. It passes if all of a study's checks under it do."""

    name: str
    description: str
    could_change_verdict: bool = True
    """If not, its warnings stay in the report and the table `checks`, and are never printed."""
    is_in_headline: bool = False
    """A study's headline tells it in other words, so only a Python function warns of it."""
    is_of_gates: bool = False
    """The UI colours a family's failures as it would its latest result, even one with no gate."""

    def result(
        self, passed: bool, message: str, *, severity: Severity = "warning", name: str | None = None
    ) -> Check:
        """One check; give a `name` where a study can have several, such as the user's gates."""
        return Check(self.name, name or self.name, severity, bool(passed), message)


INPUT_UNAMBIGUOUS = AssetCheck(
    "input_unambiguous", "No id looks like a slip for another, and no row like a total."
)
"""For a step that reads the user's tables. It fails for each `Doubt` among the step's notes."""
SUMMARY_ROWS_CORRECTION = (
    "A row of totals or means below a table is no longer read as data, and a declared encoding "
    "applies to every source."
)


@dataclass(frozen=True)
class StepOutput:
    tables: Mapping[Table, pl.DataFrame | pl.LazyFrame | list[StoredFile]]
    """Every table that the step writes: its rows, or parts from `StepContext.writer`."""
    checks: Sequence[Check] = ()
    exclusions: Sequence[Exclusion] = ()
    rows_read: int | None = None
    """The rows before exclusion, from a step that loads them."""
    notes: Sequence[str] = ()
    """What was skipped or assumed in reading. The report and the `notes` table show them."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Small JSON values for later steps and the report. An `evidence` or `seed` here is what
    the input itself declares, and goes on record in place of the setting's default."""
    is_unfinished: bool = False
    """Some observations couldn't be made. It is published, and the next `run` goes on with it."""

    def __post_init__(self) -> None:
        if doubts := dict.fromkeys(note for note in self.notes if isinstance(note, Doubt)):
            checks = [check for check in self.checks if check.name != INPUT_UNAMBIGUOUS.name]
            warning = INPUT_UNAMBIGUOUS.result(False, " ".join(doubts))
            object.__setattr__(self, "checks", [*checks, warning])


def no_rows(*tables: Table) -> dict[Table, pl.DataFrame]:
    """For the tables that a study has no use for."""
    return {table: table.frame([]) for table in tables}


@dataclass(frozen=True)
class Results(Generic[Settings]):
    """A study and what has been computed for it: all that a report may use."""

    study: str
    settings: Settings
    facts: Mapping[str, Any]
    checks: Sequence[Check]
    store: Path
    stored: Mapping[str, Sequence[StoredFile]]
    held: Mapping[str, pl.DataFrame] = field(default_factory=dict, kw_only=True)
    """Tables that are in memory and not stored, outside a study."""

    @property
    def origin(self) -> Origin:
        """An input that calls itself synthetic stays so, whatever the settings say."""
        own, setting = self.facts.get("evidence"), self.settings.evidence
        is_own = own == "synthetic" or (own and setting == "undeclared")
        return Origin(self.study, str(own) if is_own else setting)

    def scan(self, table: Table) -> pl.LazyFrame:
        if table.name in self.held:
            return self.held[table.name].lazy()
        return scan_stored(table, self.store, self.stored[table.name])

    def read(self, table: Table) -> pl.DataFrame:
        return self.scan(table).collect()

    def parts(self, table: Table) -> list[Path]:
        """The table's Parquet files, in order, for work that takes them one at a time."""
        return [self.store / file["name"] for file in self.stored[table.name]]


@dataclass(frozen=True)
class StepContext(Results[Settings]):
    """What a step may use. Its tables, facts and checks are those of the steps that it reads."""

    folder: Path
    map_blocks: BlockMap
    scratch: Path
    """A folder that outlasts a failed or killed run, for work that can resume. It is the same
    while the step's inputs and settings are, and is emptied when it is published finished."""
    earlier_facts: Mapping[str, Any]
    """The facts of the study's published results; empty before its first."""
    spelling: Spelling = IN_STUDY
    """How the user gives a setting, for the advice in a step's messages."""
    given: Any = None
    """Input that `compare` or a Python function has in memory, in place of the study's files.
    Its type is the kind's own."""
    recordings: Sequence[Results[Settings]] = ()
    """For a step that `observes`: what it recorded before, newest first, so that it need only
    add to that. Empty where the user asks for everything anew."""

    def source_files(self) -> list[SourceFile]:
        return source_files(self.folder, self.settings)

    def writer(self, table: Table) -> TableWriter:
        keep = self.settings.columns.keep if table.keeps_columns else ()
        return TableWriter(table, self.study, self.store, tuple(keep))


@dataclass(frozen=True)
class Step(Generic[Settings]):
    """Each table that it writes is an asset in Dagster."""

    name: str
    compute: Callable[[StepContext[Settings]], StepOutput]
    writes: tuple[Table, ...]
    reads: tuple[Table, ...] = ()
    checks: tuple[AssetCheck, ...] = ()
    """They hang on the first table of `writes`."""
    ignores: tuple[str, ...] = ()
    """Settings that it is given, but that can't change its output, such as a time limit."""
    files: Callable[[Settings], Sequence[str]] | None = None
    """Patterns of the only input files that it reads, so that editing another keeps its output."""
    observes: Callable[[Settings], bool] = lambda _: False
    """Whether it records new observations (runs a simulator), which `verify` must keep."""
    corrections: tuple[str, ...] = ()
    """For each release that changed its results on purpose, a sentence that says what that
    corrects. Only ever append. New tables, columns and checks need none."""
    settings: tuple[str, ...] | None = None
    """The only settings that it is given; None for all. While those and the tables that it reads
    stay the same, `run` and the sensor keep its last output."""
    lineage: Mapping[Table, tuple[Table, ...]] = field(default_factory=dict, hash=False)
    """For Dagster's graph: what a table is computed from, if not from all of `reads`. It may name
    other tables of `writes`."""
    matters_with: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Settings that can change its output only if the study sets another, top-level one."""

    def inputs_of(self, table: Table) -> tuple[Table, ...]:
        return self.lineage.get(table, self.reads)

    @property
    def revision(self) -> int:
        return 1 + len(self.corrections)

    @property
    def shape(self) -> str:
        """Differs between releases if the step has more to fill in, or was corrected."""
        tables = [(t.name, [(c.name, c.type) for c in t.columns]) for t in self.writes]
        material = [self.name, self.revision, tables, [check.name for check in self.checks]]
        return hashlib.sha256(json.dumps(material).encode()).hexdigest()[:16]

    def given(self, settings: Settings) -> Settings:
        return settings if self.settings is None else only_settings(settings, self.settings)

    def deciding(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """As much of `study.toml` as can change its output."""
        idle = [key for key, other in self.matters_with.items() if not document.get(other)]
        given = document
        if self.settings is not None:
            given = only_keys(document, [key for key in self.settings if key not in idle])
        return without_keys(given, (*self.ignores, *_ONLY_SHOWN))

    def depends_on(self, setting: str) -> bool:
        """On a top-level setting, or on a part of it."""
        if setting in (*self.ignores, *_ONLY_SHOWN):
            return False
        return self.settings is None or setting in (key.split(".")[0] for key in self.settings)
