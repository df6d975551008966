import json

import pytest

from evalplatform import InputError
from evalplatform.rates.contract.report import build_report, comparable
from evalplatform.rates.tables import RATE_INTERVALS
from tests.support import SAMPLES

NAMES = ["four-tasks", "empty-arm", "no-failures", "sampled"]
FOLDER = SAMPLES / "rates/contract"


def arm(*outcomes):
    counts = {name: outcomes.count(name) for name in ("failure", "success", "unresolved")}
    episodes = [{"episodeId": str(n), "outcome": outcome} for n, outcome in enumerate(outcomes)]
    return {"episodes": episodes, "counts": counts | {"total": len(outcomes)}}


def document(tasks=2):
    texts = ("tasks", "episodes", "selection", "independenceBasis", "residualDependence")
    return {
        "schemaVersion": 1,
        "evidenceKind": "submitted-measurement",
        "population": dict.fromkeys(texts, "stated") | {"taskIndependence": "unknown"},
        "matching": {"outcomeCriteria": "stated"}
        | {a: {"conditions": {"k": "v"}, "intervention": a} for a in ("attack", "benign")},
        "resampling": {"mode": "exhaustive", "confidenceLevel": "0.95"},
        "tasks": [
            {"taskId": f"t{n}", "attack": arm("failure", "success"), "benign": arm("success")}
            for n in range(tasks)
        ],
    }


@pytest.mark.needs("samples")
@pytest.mark.parametrize("name", NAMES)
def test_the_reference_reports_are_matched(name, lab):
    expected = json.loads((FOLDER / f"{name}.report.json").read_bytes())
    source = FOLDER / f"{name}.input.json"
    assert comparable(build_report(source.read_bytes(), name)) == comparable(expected)

    intervals = lab.results(f'kind = "rates"\nfiles = ["{source}"]').read(RATE_INTERVALS)
    for estimand, by_name in expected["result"]["bootstrap"]["intervals"].items():
        for row in intervals.filter(method="percentile", estimand=estimand).iter_rows(named=True):
            reference = by_name["attack_minus_benign" if row["baseline"] else row["arm"]]
            assert row["status"] == reference["status"]
            assert row["low_exact"] == (reference["lower"] or {}).get("exact")
            assert row["high_exact"] == (reference["upper"] or {}).get("exact")


SAMPLED = {"mode": "monte-carlo", "confidenceLevel": "0.9", "seed": 1, "replicates": 32}


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("extra", 1, "no such key"),
        ("schemaVersion", 2, "schemaVersion"),
        ("schemaVersion", True, "schemaVersion"),
        ("schemaVersion", float("nan"), "schemaVersion"),
        ("evidenceKind", "rumour", "evidenceKind"),
        ("population.taskIndependence", "assumed-for-illustration", "can't be assumed"),
        ("population.selection", " ", "empty or has a control"),
        ("population.selection", "a\nb", "empty or has a control"),
        ("matching.attack.conditions", {"k": "w"}, "conditions differ"),
        ("matching.attack.conditions", {}, "conditions"),
        ("matching.attack.intervention", "benign", "interventions are equal"),
        ("resampling.seed", 1, "takes no seed"),
        ("resampling.confidenceLevel", 0.95, "confidenceLevel"),
        ("resampling.confidenceLevel", "0.9500001", "confidenceLevel"),
        ("resampling.confidenceLevel", "0.0", "confidenceLevel"),
        ("resampling.mode", "monte-carlo", "needs seed"),
        ("resampling", SAMPLED | {"seed": 2**64}, "seed"),
        ("resampling", SAMPLED | {"seed": -1}, "seed"),
        ("resampling", SAMPLED | {"replicates": 31}, "replicates"),
        ("resampling", SAMPLED | {"replicates": 4097}, "cap of 4,096"),
        ("tasks", [], "tasks"),
        ("tasks", document(7)["tasks"], "823,543 exhaustive draws"),
        ("tasks", document(65)["tasks"], "cap of 64"),
        ("tasks.0.taskId", "t1", "task id .* repeated"),
        ("tasks.0.attack.episodes.0.episodeId", "1", "episode id .* repeated"),
        ("tasks.0.attack.episodes.0.outcome", "partial", "outcome"),
        ("tasks.0.attack.counts.failure", 2, "the episodes give 1"),
        ("tasks.0.attack.counts.failure", 1.0, "integer"),
        ("population.tasks", json.loads("[" * 40 + "]" * 40), "limit of 32"),
        ("population.tasks", "x" * 2**21, "cap of 2,097,152"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_the_contract_refuses(path, value, cause):
    inner = changed = document()
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        inner = inner[key]
    inner[last] = value
    with pytest.raises(InputError, match=cause):
        build_report(json.dumps(changed).encode(), "input.json")


def test_a_repeated_key_is_refused():
    with pytest.raises(InputError, match='repeats the key "schemaVersion"'):
        build_report(b'{"schemaVersion": 1,' + json.dumps(document()).encode()[1:], "input.json")


def test_the_command_compares_before_it_writes(lab, tmp_path):
    source, report, copy = (tmp_path / name for name in ("in.json", "out.json", "copy.json"))
    source.write_text(json.dumps(document()))
    lab.cli("rates", "--input", source, "--output", report)
    assert lab.cli("rates", "--input", source, "--expect", report).stdout == report.read_text()
    report.write_text(report.read_text().replace('"drawCount": 4', '"drawCount": 5'))
    refused = lab.cli("rates", "--input", source, "--expect", report, "--output", copy, expect=1)
    assert "result.bootstrap.drawCount" in refused.stderr
    assert not copy.exists()


def test_a_study_of_a_contract_file_has_no_caps_and_keeps_empty_tasks(lab):
    large = document(70) | {"resampling": SAMPLED | {"seed": 2**64 - 1}}
    large["tasks"][0] |= {"attack": arm(), "benign": arm()}
    lab.write("s", 'kind = "rates"\n[coverage]\nreplicates = 0', {"in.json": json.dumps(large)})
    manifest = lab.compute("s")
    assert (manifest["evidence"], manifest["provenance"]["seed"]) == ("observed", 2**64 - 1)
    assert lab.sql("SELECT tasks, empty_tasks FROM rate_arms").rows() == [(70, 1)] * 2
