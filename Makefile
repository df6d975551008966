# Needs only Python 3.11+ and make: without a uv on the PATH, one is installed into .uv/.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.uv/bin/uv)
PYTEST = $(UV) run --locked pytest -n auto --dist loadfile --no-loadscope-reorder

.PHONY: run ui test test-slow test-all lint

run: $(UV)
	$(UV) run --locked evalplatform run

ui: $(UV)
	$(UV) run --locked evalplatform ui

test: $(UV)
	$(PYTEST) -m "not slow"

test-slow: $(UV)
	$(PYTEST) -m slow

# One run collects once, and its quick files keep a core busy while the last slow one ends.
test-all: $(UV)
	$(PYTEST)

lint: $(UV)
	$(UV) run --locked ruff check .
	$(UV) run --locked ruff format --check .
	$(UV) run --locked mypy --strict
	$(UV) run --locked lint-imports

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
