"""A bundle's description for other tools and for people: RO-Crate 1.1's metadata, and a README."""

import mimetypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote as url_quote

from evalplatform.bundles.record import (
    RECORD_FILE,
    REPORT,
    RESULTS,
    VERSIONS_FILE,
    WORKSPACE,
    Record,
)
from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.reports.escaping import for_markdown
from evalplatform.reports.saved_tables import evidence_text

METADATA_FILE, README_FILE = "ro-crate-metadata.json", "README.md"
_SPECIFICATION = "https://w3id.org/ro/crate/1.1"
_MEDIA_TYPES = {
    "parquet": "application/vnd.apache.parquet",
    "toml": "application/toml",
    "md": "text/markdown",
}
_PYTHONS_OWN_TYPES = mimetypes.MimeTypes()
"""Not the system's, which differ from machine to machine."""


def _link(identifier: str) -> dict[str, str]:
    return {"@id": identifier}


def _file(name: str, path: Path) -> dict[str, Any]:
    known = _MEDIA_TYPES.get(name.rpartition(".")[2]) or _PYTHONS_OWN_TYPES.guess_type(name)[0]
    is_packed = name.endswith((".gz", ".tgz"))
    return {
        "@id": url_quote(name),
        "@type": "File",
        "name": name.rpartition("/")[2],
        "encodingFormat": "application/gzip" if is_packed else known or "application/octet-stream",
        "contentSize": str(path.stat().st_size),
        "sha256": file_sha256(path),
    }


def crate_metadata(record: Record, files: Mapping[str, Path], credit: str | None) -> dict[str, Any]:
    left_out = [
        {
            "@id": f"#left-out-{number}",
            "@type": "CreativeWork",
            "name": file.name,
            "description": "An input that is not in this crate.",
            "sha256": file.sha256,
        }
        for number, file in enumerate(record.inputs, start=1)
        if file.is_left_out
    ]

    def under(*folders: str) -> list[dict[str, str]]:
        return [_link(url_quote(name)) for name in files if name.partition("/")[0] in folders]

    source = f" Source: {credit}" if credit else ""
    descriptor = {
        "@id": METADATA_FILE,
        "@type": "CreativeWork",
        "conformsTo": _link(_SPECIFICATION),
        "about": _link("./"),
    }
    dataset = {
        "@id": "./",
        "@type": "Dataset",
        "name": record.title,
        "description": (
            f"The inputs, settings, results and report of the {record.kind} study {record.study} "
            f"({evidence_text(record.evidence)}).{source}"
        ),
        "datePublished": record.published_at[:10],
        "license": _link("#licence"),
        "hasPart": [_link(url_quote(name)) for name in files],
        "mentions": _link("#analysis"),
    }
    licence = {
        "@id": "#licence",
        "@type": "CreativeWork",
        "name": "No licence is stated",
        "description": "This crate grants no rights. Ask its author before you reuse the data.",
    }
    software = {
        "@id": "#evalplatform",
        "@type": "SoftwareApplication",
        "name": "evalplatform",
        "version": record.provenance["code_version"],
        "softwareRequirements": _link(VERSIONS_FILE),
    }
    analysis = {
        "@id": "#analysis",
        "@type": "CreateAction",
        "name": f"Run {record.run_id}",
        "endTime": f"{record.published_at[:19]}Z",
        "instrument": _link("#evalplatform"),
        "object": under(WORKSPACE) + [_link(entity["@id"]) for entity in left_out],
        "result": under(RESULTS, REPORT),
    }
    parts = [_file(name, path) for name, path in files.items()]
    return {
        "@context": [f"{_SPECIFICATION}/context", {"sha256": "http://schema.org/sha256"}],
        "@graph": [descriptor, dataset, licence, software, analysis, *parts, *left_out],
    }


def readme(record: Record) -> str:
    provenance, left_out = record.provenance, [file for file in record.inputs if file.is_left_out]
    lines = [
        f"# {for_markdown(record.title)}",
        f"The study {for_markdown(record.study)} ({evidence_text(record.evidence)}).",
        "To compute every number again and compare, run this on the zip file as it is:",
        "    evalplatform reproduce FILE.zip",
        f"It was made by evalplatform {provenance['code_version']} on Python "
        f"{provenance['python']}. The bundle doesn't hold evalplatform itself, so ask the author "
        f"if you lack it. `pip install -r {VERSIONS_FILE}` gives the same libraries.",
        "| In this bundle | Is |\n|---|---|\n"
        f"| `{REPORT}/index.html` | The report |\n"
        f"| `{WORKSPACE}/` | The study's settings and input files, as a workspace |\n"
        f"| `{RESULTS}/` | Its tables, as Parquet files |\n"
        f"| `{RECORD_FILE}` | The seed, versions, CPU, hashes and checks |\n"
        f"| `{METADATA_FILE}` | The same files, described as an RO-Crate |",
    ]
    if left_out:
        lines.append("These inputs were left out. If you have them, add `--inputs FOLDER`.")
        lines.append("\n".join(f"- {for_markdown(f.name)}: SHA-256 {f.sha256}" for f in left_out))
    return "\n\n".join(lines) + "\n"
