"""Which columns of a table hold one rater's ratings each, and which say what was rated."""

import re
from collections.abc import Sequence

import polars as pl

from evalplatform.experiments.reading.values import canonical
from evalplatform.inputs.directions import better_by_name
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.numbers import is_missing

MOST_CATEGORIES = 12
UNNAMED = "rating"
"""The outcome's name where the headers don't say what is rated."""

_ROLES = (
    *("rater", "annotator", "coder", "judge", "reviewer", "grader", "observer", "assessor"),
    *("evaluator", "examiner", "labeler", "labeller", "reader", "scorer", "expert", "rating"),
)
_ROLE = "|".join(_ROLES)
_NUMBERED = re.compile(rf"(?:(?P<before>.+)_)?(?:{_ROLE})[_.#]*(?:\d+|[a-z])(?:[_.](?P<after>.+))?")
_NAMED = re.compile(rf"(?:{_ROLE})[_.:]+.+")
_INITIAL = re.compile(r"r_?\d+")
_NOT_RATINGS = frozenset(
    {"id", "name", "model", "comment", "comments", "note", "notes", "reason"}
    | {"time", "date", "seconds", "cost", "confidence"}
)
"""What a table may record about a rater, besides the rating."""
_NOT_PERSONS = frozenset(
    {"pre", "post", "before", "after", "baseline", "round", "batch", "session", "day", "week"}
)


def _plain(header: str) -> str:
    return fold(without_unit(header))


def _filled(cells: pl.Series) -> pl.Series:
    return cells.to_frame("cell").filter(~is_missing(pl.col("cell"))).to_series()


def _categories(cells: pl.Series) -> set[str]:
    return {canonical(text) for text in _filled(cells).unique()}


def are_numbers(values: Sequence[str]) -> bool:
    labels = pl.Series([canonical(value) for value in values], dtype=pl.String)
    return bool(values) and not labels.cast(pl.Float64, strict=False).has_nulls()


def _share_categories(rows: pl.DataFrame, columns: Sequence[str]) -> bool:
    """Whether these columns draw on one small set of values."""
    used = {name: _categories(rows[name]) for name in columns}
    every = set[str]().union(*used.values())
    if not 2 <= len(every) <= MOST_CATEGORIES:
        return False
    for name, own in used.items():
        of_others = set[str]().union(*(used[other] for other in columns if other != name))
        if 2 * len(own & of_others) < len(own):
            return False
    return True


def has_rater_headers(header: Sequence[str]) -> bool:
    """A cheap test, before any cell is read."""
    patterns = (_NUMBERED, _NAMED, _INITIAL)
    fitting = [name for name in header if any(p.fullmatch(_plain(name)) for p in patterns)]
    return len(fitting) > 1


def _is_free_text(rows: pl.DataFrame, columns: Sequence[str]) -> bool:
    cells = _filled(pl.concat(rows[name] for name in columns))
    return not cells.is_duplicated().any() and not are_numbers(cells.to_list())


def _numbered_raters(rows: pl.DataFrame) -> dict[str, list[str]]:
    """`rater1_fluency` and `rater2_fluency` go together, as "fluency"."""
    groups: dict[str, list[str]] = {}
    for name in rows.columns:
        if parts := _NUMBERED.fullmatch(_plain(name)):
            words = [word for word in (parts["before"], parts["after"]) if word]
            groups.setdefault("_".join(words) or UNNAMED, []).append(name)
    return {
        rated: columns
        for rated, columns in groups.items()
        if len(columns) > 1 and rated not in _NOT_RATINGS and not _is_free_text(rows, columns)
    }


def raters_by_header(rows: pl.DataFrame) -> dict[str, list[str]]:
    """The raters' columns, by what they rate, where their headers say that they are raters."""
    if groups := _numbered_raters(rows):
        return groups
    named = [
        name
        for name in rows.columns
        if _NAMED.fullmatch(_plain(name)) and _plain(name).split("_")[-1] not in _NOT_RATINGS
    ]
    # R1 may be a replicate, and judge_cost no judge, so here the values must speak for it too.
    for columns in (named, _initials(rows.columns)):
        if len(columns) > 1 and _share_categories(rows, columns):
            return {UNNAMED: columns}
    return {}


def _initials(header: Sequence[str]) -> list[str]:
    return [name for name in header if _INITIAL.fullmatch(_plain(name))]


def identifies_rows(rows: pl.DataFrame, columns: Sequence[str]) -> bool:
    is_complete = bool(columns) and not any(rows[name].has_nulls() for name in columns)
    return is_complete and rows.select(columns).n_unique() == rows.height


def groups_rows(cells: pl.Series) -> bool:
    """Whether a column sorts every row into one of several groups."""
    return not cells.has_nulls() and 1 < cells.n_unique() < len(cells)


def raters_by_values(rows: pl.DataFrame) -> dict[str, list[str]]:
    """The same for columns named for persons, once the user has said that it is an experiment."""
    if len(initials := _initials(rows.columns)) > 1:
        return {UNNAMED: initials}
    # Further to the right, a column that never repeats is as likely a count or a measurement.
    item = rows.columns[0]
    if not identifies_rows(rows, [item]):
        return {}
    # Free text and further ids never repeat. Any other column must be one of the raters.
    others = [name for name in rows.columns if name != item and fold(name) not in _NOT_RATINGS]
    repeating = [name for name in others if _filled(rows[name]).is_duplicated().any()]
    in_use = set[str]().union(*(_categories(rows[name]) for name in repeating))
    persons = [name for name in others if set() < _categories(rows[name]) <= in_use]
    names_a_measure = any(better_by_name(name) or fold(name) in _NOT_PERSONS for name in persons)
    if len(persons) < 2 or names_a_measure or not _share_categories(rows, persons):
        return {}
    return {UNNAMED: persons}


def item_columns(rows: pl.DataFrame, usual: Sequence[str], rounds: Sequence[str]) -> list[str]:
    """The columns that tell the items apart, if any do. `rows` lacks the raters' columns."""
    others = [name for name in rows.columns if name not in rounds]
    if len(others) == 1:
        return others  # a blank or a repeat in it is refused later, by its row
    unusual = [name for name in others if name not in usual]
    candidates = [
        list(usual),
        *([name] for name in others),
        *([name, *usual] for name in unusual),
    ]
    return next((key for key in candidates if key and identifies_rows(rows, [*key, *rounds])), [])
