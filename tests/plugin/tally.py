import polars as pl

from evalplatform import plugin

SUM = plugin.Column("total", "BIGINT", "The sum of the column n.")
TOTALS = plugin.Table("tally_totals", "One row per study.", (SUM,))
WITHIN = plugin.AssetCheck("within_limit", "The total is at most the study's limit.")


class Settings(plugin.StudySettings):
    limit: int = 100


def add_up(context):
    total = sum(pl.read_csv(file.path)["n"].sum() for file in context.source_files())
    check = WITHIN.result(total <= context.settings.limit, f"It is {total}.", severity="gate")
    return plugin.StepOutput({TOTALS: pl.DataFrame({"total": [total]})}, [check])


def report(results):
    total = results.read(TOTALS)["total"].item()
    return plugin.Report(f"The total is {total}.", sections=[], limits=["How it came about."])


ADD_UP = plugin.Step("add_up", add_up, writes=(TOTALS,), checks=(WITHIN,))
KIND = plugin.Kind("tally", Settings, (ADD_UP,), report)
