"""Making, editing and reproducing bundles in this process."""

import base64
import io
import json
import re
import zipfile

import polars as pl
import typer

from evalplatform.cli.bundle import bundle
from evalplatform.cli.reproduce import reproduce


def bundled(lab, study="s", leave_out=None):
    target = lab.root.with_name(f"{study}.zip")
    bundle(study, target, leave_out, force=True, workspace=lab.root, threads=None)
    return target


def reproduced(capsys, target, inputs=None):
    """The exit code, and what was printed."""
    capsys.readouterr()
    try:
        reproduce(target, inputs, threads=None)
    except typer.Exit as ended:
        return ended.exit_code, capsys.readouterr().out
    return 0, capsys.readouterr().out


def members(target):
    with zipfile.ZipFile(target) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(target, changes):
    """`changes` has new content by name, or None to take a file out."""
    files = members(target) | changes
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)


def edit_record(target, edit):
    record = json.loads(members(target)["evalplatform.json"])
    edit(record)
    rewrite(target, {"evalplatform.json": json.dumps(record)})


def readable(name, content):
    """All the text in a file, also what a page embeds and a Parquet file compresses."""
    if name.endswith(".parquet"):
        return pl.read_parquet(io.BytesIO(content)).write_csv()
    embedded = (base64.b64decode(each) for each in re.findall(rb'base64,([^"]*)', content))
    return b"\n".join([name.encode(), content, *embedded]).decode(errors="replace")
