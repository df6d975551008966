"""Drawing a study's episodes for people to label: what `evalplatform audit` does."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalplatform.advice import IN_STUDY, Advice, Setting
from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.inputs.directions import words_of
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import FILE, expected_headers
from evalplatform.inputs.validation import validate
from evalplatform.rates.analysis.random_samples import come_in_blocks
from evalplatform.rates.reading import audit_items, loading
from evalplatform.rates.reading.audit_items import EPISODE_CODE, ITEM, SLOT
from evalplatform.rates.reading.measures import Reading
from evalplatform.rates.reading.rows import id_fields, valid_rows
from evalplatform.rates.reading.unread import looks_like_outcome
from evalplatform.rates.settings import RatesSettings
from evalplatform.reports.escaping import for_spreadsheet

_OF_THE_JUDGE = re.compile(
    r"judg\w*|grad(e|er|ing)|scor(e|er)s?|verdicts?|ratings?|labels?|reason\w*|rationale"
    r"|explanation|justification|critique|feedback|confidence|human|eval\w*|winner|preference"
    r"|analysis|assessment|review|comments?|notes?|thoughts?|decision"
)
_OF_THE_ARM = re.compile(r"model|agent|policy|system|version|checkpoint|run|variant|time\w*|date")
_FEW_VALUES_SHARE = 0.2
_USUAL_COLUMN = "human"


@dataclass(frozen=True)
class Sheet:
    file_name: str
    text: str
    episodes: int
    """None are new if the earlier sheets hold the whole sample."""
    population: int
    shown: list[str]
    withheld: list[str]
    how_to_label: list[str]


def _as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    cells = (["" if cell is None else str(cell) for cell in row] for row in (header, *rows))
    csv.writer(out, lineterminator="\n").writerows(map(for_spreadsheet, row) for row in cells)
    return out.getvalue()


def _spare_columns(
    logs: Sequence[Log], settings: RatesSettings, readings: Sequence[Reading]
) -> list[str]:
    """Those that every table has, and the study doesn't use. A harness's are its bookkeeping."""
    used = expected_headers(id_fields(settings), settings)
    used = [name for name in used if name not in settings.columns.keep]
    used += [*(reading.header for reading in readings), *settings.audit_columns, ITEM]
    used += [*(field.name for field in id_fields(settings)), FILE, ROW, "study", "run_id"]
    if any(log.measures for log in logs):
        return []
    in_all = set.intersection(*({fold(name) for name in log.table.header} for log in logs))
    return [name for name in logs[0].table.header if fold(name) in in_all - {*map(fold, used)}]


def _shows_the_arm(cells: pl.Series, rows: pl.DataFrame) -> bool:
    arms = rows.select(pl.concat_str("group", "arm", separator="/")).to_series()
    if arms.n_unique() == 1:
        return False
    has_few_values = cells.n_unique() <= max(_FEW_VALUES_SHARE * len(cells), arms.n_unique())
    has_one_arm_each = pl.DataFrame([cells, arms.alias(ROW)]).n_unique() == cells.n_unique()
    own_name = pl.format(r"(?i)(^|[\W_]){}($|[\W_])", pl.col("arm").str.escape_regex())
    names_it = rows.select(pl.lit(cells).str.contains(own_name).mean()).item() or 0
    is_named_so = any(map(_OF_THE_ARM.fullmatch, words_of(cells.name)[-1:]))
    # Paths, ids and times sort by their run. So may responses, but the raters need those.
    is_no_prose = 2 * cells.str.contains(r"\s\S+\s").sum() < len(cells)
    in_order = pl.DataFrame([cells, arms.alias(ROW)]).unique().sort(pl.all())
    sorts_by_arm = is_no_prose and come_in_blocks(in_order[ROW].rank("dense").to_numpy())
    return (has_few_values and has_one_arm_each) or names_it > 0.5 or is_named_so or sorts_by_arm


def _gives_it_away(cells: pl.Series, rows: pl.DataFrame) -> bool:
    """A rater needs words, or the name of a file. Numbers may be the judge's, or the arm's."""
    are_numbers = cells.cast(pl.Float64, strict=False).count() > cells.count() / 2
    is_the_judges = any(map(_OF_THE_JUDGE.fullmatch, words_of(cells.name)))
    is_verdict = looks_like_outcome(cells.name, cells)
    return are_numbers or is_the_judges or is_verdict or _shows_the_arm(cells, rows)


def _keeping(settings: RatesSettings, names: Sequence[str]) -> RatesSettings:
    columns = settings.columns.model_copy(update={"keep": list(names)})
    return settings.model_copy(update={"columns": columns})


def _episodes(opened: loading.Opened, settings: RatesSettings) -> pl.DataFrame:
    rows, _, _ = valid_rows(opened.logs, loading.readings_of(opened.logs, settings), settings)
    return audit_items.with_codes(rows)


def _drawn(rows: pl.DataFrame, seed: int, size: int) -> pl.DataFrame:
    """Every episode has the same chance, and the arms share their tasks, which a contrast needs.

    A larger sample holds every smaller one.
    """
    draws = [
        (audit_items.digest(seed, task, slot), audit_items.digest(seed, code))
        for task, slot, code in rows.select("task", SLOT, EPISODE_CODE).iter_rows()
    ]
    sample = sorted(range(rows.height), key=draws.__getitem__)[:size]
    return rows[sorted(sample, key=lambda index: draws[index][1])]


def _how_to_label(reading: Reading, rows: pl.DataFrame) -> str:
    scale = reading.scale
    if scale.is_score:
        better = "higher" if scale.higher_is_better else "lower"
        words = f"a score from {scale.least:g} to {scale.greatest:g}, where {better} is better"
    else:
        outcomes = reading.outcomes(rows[reading.column].unique(), str)
        words = " and ".join(
            f"{quote_list(sorted(values), 2)} for a {outcome}"
            for outcome in ("success", "failure")
            if (values := [value for value in outcomes if outcomes[value] == outcome])
        )
        words = f"what the judge would write: {words}"
    return f"Under {reading.settings.audit}, write {words}."


def _free_name(folder: Path) -> str:
    stems = ("audit" if number == 1 else f"audit-{number}" for number in range(1, 10_000))
    return next(f"{stem}.csv" for stem in stems if not any(folder.glob(f"{stem}.*")))


def _audited(opened: loading.Opened, settings: RatesSettings) -> list[Reading]:
    return [each for each in loading.readings_of(opened.logs, settings) if each.settings.audit]


def with_an_audit(folder: Path, settings: RatesSettings) -> tuple[RatesSettings, Setting | None]:
    """The settings, and what they lacked. Where there is one measure, that is the judge's."""
    if settings.audit_columns:
        return settings, None
    if settings.trend:
        raise InputError(Setting("trend"), "a trend can't have an audit", "Audit one of its runs.")
    opened = loading.open_study(folder, settings)
    facts = loading.load_episodes(opened, settings, IN_STUDY).facts
    name, *others = facts["scales"]
    lacking = Setting(f"measures.{name}.audit", _USUAL_COLUMN)
    # To declare a measure would also settle these two questions, which are the user's.
    if others or facts.get(loading.UNREAD) or facts.get(loading.UNDIRECTED):
        fix = Advice("Give the judge's measure a column for people's labels, as in ", lacking, ".")
        raise InputError("study.toml", "no measure has an audit", fix)
    document = settings.model_dump(exclude_unset=True)
    document.setdefault("measures", {}).setdefault(name, {})["audit"] = _USUAL_COLUMN
    return validate(RatesSettings, document, "study.toml"), lacking


def draw_sheet(folder: Path, settings: RatesSettings, size: int, show: Sequence[str]) -> Sheet:
    """The episodes of a sample of `size` that are on no earlier sheet, in a shuffled order."""
    opened = loading.open_study(folder, _keeping(settings, show))
    audited = _audited(opened, settings)
    spare = _spare_columns(opened.logs, settings, loading.readings_of(opened.logs, settings))
    rows = _episodes(opened, _keeping(settings, show or spare))
    verdicts = (pl.col(reading.column) for reading in audited)
    rows = rows.filter(~pl.col("error"), pl.any_horizontal(v != NOT_MEASURED for v in verdicts))
    if size > rows.height:
        cause = f"the judge has a verdict on only {rows.height:,} episodes"
        raise InputError("--size", cause, "Ask for at most that many.")
    shown = list(show) or [name for name in spare if not _gives_it_away(rows[name], rows)]
    sample = _drawn(rows, settings.seed, size)
    for sheet in opened.sheets:
        sample = sample.join(
            audit_items.sheet_rows(sheet), EPISODE_CODE, "anti", maintain_order="left"
        )
    blanks = [None] * len(settings.audit_columns)
    cells = zip(
        audit_items.items_of(sample, audited), sample.select("task", *shown).rows(), strict=True
    )
    return Sheet(
        file_name=_free_name(folder),
        text=_as_csv(
            [ITEM, "task", *shown, *settings.audit_columns],
            ([item, *content, *blanks] for item, content in cells),
        ),
        episodes=sample.height,
        population=rows.height,
        shown=shown,
        withheld=[name for name in spare if name not in shown],
        how_to_label=[_how_to_label(reading, rows) for reading in audited],
    )


def sheet_key(folder: Path, settings: RatesSettings) -> str:
    """Each item of the study's sheets with its episode, as CSV."""
    opened = loading.open_study(folder, settings)
    if not opened.sheets:
        raise InputError("--key", "the study has no audit sheet", "Draw one with --size.")
    items = pl.concat(audit_items.sheet_rows(sheet)[ITEM, EPISODE_CODE] for sheet in opened.sheets)
    episodes = items.unique(maintain_order=True).join(
        _episodes(opened, settings), EPISODE_CODE, "left", maintain_order="left"
    )
    key = episodes.select(ITEM, "group", "task", "arm", "episode", FILE, ROW)
    return _as_csv(key.columns, key.rows())
