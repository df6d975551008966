"""What `evalplatform add` makes of a table of runs, or of ratings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote_list
from evalplatform.experiments.reading import rater_guesses
from evalplatform.experiments.reading.log_proposal import MISSING, propose_for_logs
from evalplatform.experiments.reading.timings.proposal import propose_for_timings
from evalplatform.experiments.reading.values import canonical
from evalplatform.inputs.directions import better_by_name
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import MISSING_SPELLINGS, ROW, is_missing
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.inputs.truth import FAILURE_WORDS, SUCCESS_WORDS
from evalplatform.pipeline.proposal import Choice, Match, Proposal, fitting_headers
from evalplatform.reports.wording import count

_UNITS = (
    *("unit", "scenario", "scenario_id", "workload", "benchmark", "pair", "block", "plot", "pot"),
    *("patient", "subject", "plant", "game"),
)
_CONDITIONS = (
    *("condition", "protocol", "treatment", "arm", "group", "drug", "system", "scheduler"),
    *("algorithm", "variant", "method", "agent", "model"),
)
_CLUSTERS = ("cluster", "repo", "repository", "project", "site")
_REPETITIONS = ("repetition", "rep", "replicate", "repeat", "trial", "run", "seed")
_RATERS = ("rater", "rater_id", "annotator", "judge", "coder", "grader", "observer")
_RATINGS = ("rating", "score", "grade", "label", "code")
_EVENTS = ("event", "observed", "recovered")
_TASKS = ("task", "task_id", "instance_id", "problem", "episode", "step")
"""A table with one of these may be an experiment, but more likely belongs to another kind."""
_OTHER_KINDS = (
    *("x", "y", "gaze_x", "gaze_y", "timestamp"),
    *("substrate", "conc", "concentration", "s", "velocity", "v", "v0"),
)
_ESTIMANDS = (
    'the default is the "difference" of means; else "ratio" (times as large), "superiority" (the '
    'share of units won), "shift" (the typical difference) or "trimmed" (interquartile means)'
)
_ITEMS = ("item", "item_id", *_UNITS, *_TASKS, *_CONDITIONS, *_REPETITIONS)
_RATING_TYPE = Choice('"ordinal", "nominal" (categories without an order) or "continuous"')
_MOST_OUTCOMES = 6
_MOST_FILES = 200


def _values(rows: pl.DataFrame, column: str) -> tuple[list[str], bool]:
    """A column's distinct values, and whether any is missing."""
    found = [(value or "").strip() for value in rows[column].unique()]
    given = {value for value in found if value.lower() not in MISSING_SPELLINGS}
    return sorted(given), any(value not in given for value in found)


def _is_measure(values: Sequence[str]) -> bool:
    labels = pl.Series([canonical(value) for value in values[:1000]], dtype=pl.String)
    numbers = labels.cast(pl.Float64, strict=False).is_not_null()
    return bool(values) and bool((numbers | labels.is_in([*SUCCESS_WORDS, *FAILURE_WORDS])).all())


def _read(tables: Sequence[TableFile]) -> pl.DataFrame:
    frames = [
        table.read(text={name: name for name in table.header if name != ROW}) for table in tables
    ]
    return pl.concat(frames, how="diagonal").drop(ROW)


def _column_choice(what: str, header: Sequence[str], aliases: Sequence[str]) -> Choice:
    fits = fitting_headers(header, aliases)
    return Choice(f"{what}, {'perhaps' if fits else 'one of'} {quote_list(fits or header, 30)}")


def _direction(name: str) -> str | Choice:
    return better_by_name(name) or Choice(f'whether a "higher" or a "lower" {name} is better')


def _run_outcomes(
    rows: pl.DataFrame, taken: Sequence[str]
) -> tuple[list[dict[str, Any]], list[str]]:
    """An outcome for each column of numbers or of yes and no, and the columns left over."""
    columns = {name: _values(rows, name) for name in rows.columns if name not in taken}
    measures = [name for name, (values, _) in columns.items() if _is_measure(values)]
    events = fitting_headers(measures, _EVENTS) if len(measures) > 1 else []
    names = [name for name in measures if name not in events][:_MOST_OUTCOMES]
    outcomes: list[dict[str, Any]] = []
    for name in names:
        values, has_blanks = columns[name]
        outcome: dict[str, Any] = {
            "name": name,
            "type": Choice(
                f'"continuous", "binary", "time" (add a horizon) or "ordinal" (add a scale), for '
                f"values such as {quote_list(values[:4])}. If it is no outcome, delete this table "
                "and its contrast"
            ),
            "better": _direction(name),
        }
        if events:
            outcome["event"] = Choice("for a time: the column that says if it ended", events[0])
            outcome["non_event"] = Choice('with event: "censored" or "never"', "censored")
        outcomes.append(outcome | ({"missing": MISSING} if has_blanks else {}))
    if not outcomes:
        outcomes = [
            {
                "name": "outcome",
                "column": _column_choice("the column that holds the outcome", rows.columns, ()),
                "type": Choice('"continuous", "binary", "time" or "ordinal"'),
            }
        ]
    return outcomes, [name for name in columns if name not in names]


def _item_choice(columns: Sequence[str]) -> Choice:
    return Choice(f"the columns that say what was rated, from {quote_list(columns)}")


def _scale_choice(values: Sequence[str]) -> Choice:
    return Choice(
        "every category, used or not, as a list from lowest to highest; the file has "
        f"{quote_list(values)}"
    )


def _rated_outcome(table: TableFile, rows: pl.DataFrame, compared: bool) -> dict[str, Any]:
    rater, rating = (fitting_headers(table.header, names)[0] for names in (_RATERS, _RATINGS))
    values, has_blanks = _values(rows, rating)
    others = [name for name in table.header if name not in (rater, rating)]
    item = fitting_headers(others, _ITEMS) or _item_choice(others)
    outcome = {
        "name": rating,
        "type": _RATING_TYPE,
        "scale": _scale_choice(values),
        "ratings": {"file": table.file.name, "rater": rater, "item": item},
    }
    return outcome | ({"missing": MISSING} if has_blanks and compared else {})


@dataclass(frozen=True)
class _WideRatings:
    """A table with a column per rater."""

    table: TableFile
    rows: pl.DataFrame
    raters: dict[str, list[str]]
    """Their columns, by what they rate."""
    match: Match

    @property
    def descriptors(self) -> pl.DataFrame:
        """The columns that hold no ratings."""
        return self.rows.drop(name for columns in self.raters.values() for name in columns)

    @property
    def rounds(self) -> list[str]:
        return fitting_headers(self.descriptors.columns, ["round"])[:1]

    @property
    def item(self) -> list[str]:
        usual = fitting_headers(self.descriptors.columns, _ITEMS)
        return rater_guesses.item_columns(self.descriptors, usual, self.rounds)

    @property
    def unit(self) -> str | None:
        """The item, unless the items come in groups: then only the user knows."""
        item = self.item
        others = self.descriptors.drop(*item, *self.rounds)
        has_groups = any(map(rater_guesses.groups_rows, others))
        return item[0] if len(item) == 1 and not has_groups else None

    def cells(self, rated: str) -> pl.DataFrame:
        return pl.concat(self.rows[name] for name in self.raters[rated]).to_frame("cell")

    def understood(self) -> list[str]:
        lines = []
        for rated, columns in self.raters.items():
            cells = self.cells(rated)
            gaps = cells.filter(is_missing(pl.col("cell")))["cell"]
            ratings = count(cells.height - len(gaps), "rating")
            lines.append(f"{ratings} with a column per rater: {quote_list(columns)}")
            # "none" is read as a gap unless the scale lists it, so the user must see it.
            words = sorted(set(gaps.drop_nulls().str.strip_chars()) - {""})
            if len(gaps):
                written = f", counting {quote_list(words)}" if words else ""
                lines.append(count(len(gaps), "gap") + written)
        if unused := self.descriptors.drop(*self.item, *self.rounds).columns:
            lines.append(f"not taken as raters: {quote_list(unused)}")
        return lines

    def outcome(self, rated: str, compared: bool) -> dict[str, Any]:
        columns = self.raters[rated]
        values = _values(self.cells(rated), "cell")[0]
        scale = _scale_choice(values)
        if len(values) > rater_guesses.MOST_CATEGORIES and rater_guesses.are_numbers(values):
            scale = Choice(f"unless the type is continuous, {scale.question}", [1, 2, 3])
        ratings = {
            "file": self.table.file.name,
            "raters": columns,
            "item": self.item or _item_choice(self.descriptors.columns),
        }
        if self.rounds:
            ratings["round"] = self.rounds[0]
        outcome = {"name": rated, "type": _RATING_TYPE, "scale": scale, "ratings": ratings}
        is_unrated = pl.all_horizontal(is_missing(pl.nth(i)) for i in range(len(columns)))
        has_unrated = self.rows[columns].select(is_unrated.any()).item()
        return outcome | ({"missing": MISSING} if has_unrated and compared else {})


def _wide_ratings(tables: Sequence[TableFile], small: bool) -> list[_WideRatings]:
    """Those of the tables that have a column per rater. One that passes for runs stays runs."""
    has_other_runs = any(
        _match(table.header, has_runs=True) and not rater_guesses.has_rater_headers(table.header)
        for table in tables
    )
    found = []
    for table in tables:
        header = table.header
        if _match(header, has_runs=True) and not has_other_runs:
            continue
        may_name_persons = small and len(tables) == 1 and not fitting_headers(header, _CONDITIONS)
        if not (rater_guesses.has_rater_headers(header) or may_name_persons):
            continue
        rows = _read([table])
        if raters := rater_guesses.raters_by_header(rows):
            found.append(_WideRatings(table, rows, raters, Match.USUAL))
        elif may_name_persons and (raters := rater_guesses.raters_by_values(rows)):
            found.append(_WideRatings(table, rows, raters, Match.NONE))
    return found


def _require_items(ratings: _WideRatings) -> None:
    if ratings.descriptors.width == len(ratings.rounds):
        raise InputError(
            ratings.table.file.name,
            "it has a column per rater, but none that says what was rated",
            "Add a column that names or numbers the items.",
        )


def _add_outcome(outcomes: list[dict[str, Any]], outcome: dict[str, Any]) -> None:
    """Under another name, if its own is taken."""
    name = outcome["name"]
    if any(fold(other["name"]) == fold(name) for other in outcomes):
        column = {"column": name} if "rater" in outcome["ratings"] else {}
        outcome = outcome | column | {"name": f"{name} {len(outcomes) + 1}"}
    outcomes.append(outcome)


def _design(rows: pl.DataFrame, compared: bool) -> dict[str, Any]:
    header = rows.columns
    what = "the column of independent units (repeated runs or outputs of one are not independent)"
    design: dict[str, Any] = {"unit": _column_choice(what, header, (*_UNITS, *_TASKS, "item"))}
    if compared:
        design["condition"] = _column_choice("the column of what is compared", header, _CONDITIONS)
        design["paired"] = Choice("true if the same units ran under every condition, else false")
    if repetition := fitting_headers(header, _REPETITIONS):
        design["repetition"] = repetition[0] if len(repetition) == 1 else repetition
    if clusters := fitting_headers(header, _CLUSTERS):
        design["cluster"] = Choice("if units that share this aren't independent", clusters[0])
    return design


def _match(header: Sequence[str], has_runs: bool) -> Match:
    if not has_runs:
        return Match.USUAL
    if fitting_headers(header, _OTHER_KINDS) or not fitting_headers(header, _CONDITIONS):
        return Match.NONE
    if fitting_headers(header, _TASKS):
        return Match.POSSIBLE
    return Match.USUAL if fitting_headers(header, _UNITS) else Match.NONE


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    if for_own_format := propose_for_timings(files) or propose_for_logs(files):
        return for_own_format
    expected = (*_UNITS, *_CONDITIONS, *_REPETITIONS, *_RATERS, *_RATINGS)
    first = open_table(files[0], expected)
    is_too_narrow = len(first.header) < 3 and not rater_guesses.has_rater_headers(first.header)
    if len(files) > _MOST_FILES or is_too_narrow:
        return None
    tables = [first, *(open_table(file, expected) for file in files[1:])]
    rated = [t for t in tables if all(fitting_headers(t.header, n) for n in (_RATERS, _RATINGS))]
    # Another kind's files can be huge: without a sign of an experiment, read only small ones.
    small = sum(file.path.stat().st_size for file in files) < 5_000_000
    wide = _wide_ratings([table for table in tables if table not in rated], small)
    with_ratings = [*rated, *(each.table for each in wide)]
    runs = [table for table in tables if table not in with_ratings]
    header = (runs or with_ratings)[0].header
    is_wide_alone = not runs and not rated
    match = wide[0].match if is_wide_alone else _match(header, bool(runs))
    rows = (
        _read(runs or with_ratings[:1])
        if match or small
        else pl.DataFrame(schema=dict.fromkeys(header, pl.String))
    )
    conditions = fitting_headers(header, _CONDITIONS)
    compared = bool(runs or conditions)
    understood = [count(rows.height, "run" if runs else "rating")] if rows.height else ["a table"]
    if is_wide_alone:
        understood = []
    understood += [line for each in wide for line in each.understood()]
    for name in fitting_headers(header, (*_UNITS, *_TASKS, *_CONDITIONS, *_RATERS, "item")):
        if values := _values(rows, name)[0]:
            understood.append(f"{name}: {count(len(values), 'value')}, {quote_list(values, 6)}")
    outcomes: list[dict[str, Any]] = []
    if runs:
        taken = fitting_headers(header, (*_UNITS, *_TASKS, *_CONDITIONS, *_REPETITIONS))
        outcomes, unused = _run_outcomes(rows, taken)
        if unused:
            understood.append(f"not taken as outcomes: {quote_list(unused)}")
    for table in rated:
        _add_outcome(outcomes, _rated_outcome(table, _read([table]), compared))
    for each in wide:
        _require_items(each)
        for name in each.raters:
            _add_outcome(outcomes, each.outcome(name, compared))
    design = _design(wide[0].descriptors if is_wide_alone else rows, compared)
    if is_wide_alone and not compared and wide[0].unit:
        design["unit"] = wide[0].unit
    known = _values(rows, conditions[0])[0] if len(conditions) == 1 else []
    baseline = "the condition that the others are compared with"
    contrasts = [
        {
            "outcome": outcome["name"],
            "a": "*",
            "b": Choice(f"{baseline}, one of {quote_list(known)}" if known else baseline),
            "estimand": Choice(_ESTIMANDS, "ratio"),
            "role": Choice("confirmatory only if planned before the data was seen", "confirmatory"),
        }
        for outcome in outcomes
    ]
    settings = {
        "files": [table.file.name for table in runs or with_ratings],
        "design": design,
        "outcomes": outcomes,
    } | ({"contrasts": contrasts} if compared else {})
    return Proposal(settings, understood, match, gives_way=is_wide_alone)
