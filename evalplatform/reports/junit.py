"""Verdicts as JUnit XML: a suite per study, and a test case per gate."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalplatform.reports.escaping import for_terminal
from evalplatform.reports.verdicts import Verdict


def _counts(verdicts: Sequence[Verdict]) -> dict[str, str]:
    errors = sum(verdict.error is not None for verdict in verdicts)
    gates = [gate for verdict in verdicts for gate in verdict.gates]
    ungated = sum(not verdict.gates and verdict.error is None for verdict in verdicts)
    counts = {
        "tests": len(gates) + errors + ungated,
        "failures": sum(not gate.passed for gate in gates),
        "errors": errors,
        "skipped": ungated,
    }
    return {name: str(amount) for name, amount in counts.items()}


def _add_suite(root: Element, verdict: Verdict) -> None:
    # XML can't hold control characters, even escaped, so `for_terminal` spells them out.
    name = for_terminal(verdict.name)
    suite = SubElement(root, "testsuite", {"name": name, **_counts([verdict])})

    def add_case(case: str, tag: str, message: str) -> None:
        parent = SubElement(suite, "testcase", classname=name, name=for_terminal(case))
        child = SubElement(parent, tag)
        child.text = for_terminal(message)
        if tag != "system-out":
            child.set("message", child.text)

    for gate in verdict.gates:
        add_case(gate.name, "system-out" if gate.passed else "failure", gate.message)
    if verdict.error is not None:
        add_case("computed", "error", verdict.error)
    elif not verdict.gates:
        add_case("gates", "skipped", "No limit is set, so nothing was judged.")
    evidence = [f"Evidence: {verdict.evidence}."] if verdict.evidence else []
    text = "\n".join([*evidence, verdict.headline, *verdict.warnings, *verdict.notes])
    SubElement(suite, "system-out").text = for_terminal(text)


def junit_xml(verdicts: Sequence[Verdict]) -> str:
    root = Element("testsuites", {"name": "evalplatform", **_counts(verdicts)})
    for verdict in verdicts:
        _add_suite(root, verdict)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
