"""A harness's log as unfaulted episodes: it has a verdict for each, and no monitors."""

import polars as pl

from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.reading.episodes import fields_in
from evalplatform.hazards.reading.vocabulary import Vocabulary
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import ONLY_POLICY, USUAL_CHECK
from evalplatform.inputs.numbers import is_missing
from evalplatform.inputs.rows import Field, read_rows


def _measures_by_check(log: Log, catalogue: Catalogue, settings: HazardsSettings) -> dict[str, str]:
    if settings.columns.check:
        return settings.columns.check
    checks = [USUAL_CHECK] if USUAL_CHECK in catalogue.checks else list(catalogue.checks)
    if len(checks) == len(log.measures) == 1 and None not in log.measures.values():
        return {checks[0]: next(iter(log.measures))}
    raise InputError(
        log.table.file.name,
        f"it isn't clear which of its scores ({quote_list(log.measures)}) is which of the "
        f"catalogue's checks ({quote_list(checks)})",
        'Say so under [columns], as in check.NAME = "success".',
    )


def _verdict(log: Log, column: str, header: str) -> pl.Expr:
    """A value that is neither stays as it is, to be refused with its row."""
    measure = log.measure_in(header)
    values = log.values_of(measure) if measure else None
    meanings: dict[str, str | None] = {NOT_MEASURED: None}
    for outcome, word in (("success", "pass"), ("failure", "fail"), ("unresolved", None)):
        meanings |= dict.fromkeys(map(str.lower, getattr(values, outcome, ())), word)
    return pl.col(column).str.to_lowercase().replace(meanings)


def log_episodes(log: Log, vocabulary: Vocabulary, settings: HazardsSettings) -> pl.DataFrame:
    """In the form that `read_episodes` gives."""
    measures = _measures_by_check(log, vocabulary.catalogue, settings)
    checks = {f"check.{name}": measure for name, measure in measures.items()}
    own = {name: log.header_of(measure) for name, measure in checks.items()}
    own |= {"policy": "arm", "seed": "episode"}
    fields = [
        Field(f.name, own[f.name])
        if f.name in checks or (not f.headers and own.get(f.name) in log.table.header)
        else Field(f.name, f.headers, f.name == "task", f.number)
        for f in fields_in(log.table, vocabulary, settings)
    ]
    has_errors = "error" in log.table.header
    rows = read_rows(
        log.table, [*fields, Field("log error", "error" if has_errors else None, False)], settings
    )
    rows = rows.with_columns(_verdict(log, name, own[name]) for name in checks)
    crashed = ~is_missing(pl.col("log error")) & (pl.col("log error").str.to_lowercase() != "false")
    has_no_verdict = pl.any_horizontal(is_missing(pl.col(name)) for name in checks)
    log.table.note("a harness's log has no faults or monitors, so its episodes are the baseline.")
    return rows.with_columns(
        policy=pl.col("policy").fill_null(ONLY_POLICY),
        seed=pl.col("seed").fill_null("0"),
        operator=pl.col("operator").fill_null(BASELINE),
        status=pl.when(crashed | has_no_verdict).then(pl.lit("error")).otherwise(pl.lit("ok")),
    ).drop("log error")
