"""Each public function says what it takes, gives and raises, with an example that runs."""

import doctest
import importlib
import inspect

import pytest

from evalplatform.pipeline.kinds import KIND_NAMES

MODULES = [
    importlib.import_module(f"evalplatform.{name}")
    for name in (*KIND_NAMES, "hazards.simulation", "definitions", "plugin")
]
FUNCTIONS = [
    pytest.param(found, id=f"{module.__name__}.{name}")
    for module in MODULES
    for name in module.__all__
    if name != "defs" and inspect.isfunction(found := getattr(module, name))
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_its_docstring_is_whole_and_its_example_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(function)
    for heading in ("Returns:", "Raises:", "Example:"):
        assert heading in text
    described = text.partition("Args:")[2].partition("Returns:")[0]
    assert [name for name in inspect.signature(function).parameters if name not in described] == []
    example = doctest.DocTestParser().get_doctest(text, dict(function.__globals__), "", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert (failed, attempted > 0) == (0, True)
