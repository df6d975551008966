"""Whether a study's published results still stand for its files. Imports nothing heavy."""

from evalplatform.errors import InputError
from evalplatform.inputs.fingerprint import file_states, input_sha256
from evalplatform.inputs.studies import read_settings_document, settings_sha256, watched_files
from evalplatform.warehouse.records import last_attempt
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


def is_current(workspace: Workspace, study: str) -> bool:
    """True if its last attempt succeeded, and neither its settings nor its files have changed."""
    folder = workspace.data / study
    try:
        ledger = StudyStore(workspace, study).ledger()
        manifest, attempt = ledger["manifest"], last_attempt(ledger)
        if ledger["removed"] or manifest is None or attempt is None or attempt["status"] != "ok":
            return False
        published = manifest["provenance"]
        if settings_sha256(read_settings_document(folder)) != published["settings_sha256"]:
            return False
        # Most edits show in a size, which saves hashing gigabytes only to do it again in the run.
        files = watched_files(folder, manifest["patterns"])
        sizes = {name: state["size_bytes"] for name, state in manifest["files"].items()}
        if {name: path.stat().st_size for name, path in files.items()} != sizes:
            return False
        states = file_states(folder, manifest["patterns"], manifest["files"])
    except (InputError, OSError):
        return False
    return input_sha256(states) == published["input_sha256"]
