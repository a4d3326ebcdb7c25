PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run ui test lint docs sample bench

run: $(INSTALLED)
	$(BIN)/crime-weather run

ui: $(INSTALLED)
	$(BIN)/crime-weather ui

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(INSTALLED)
	$(BIN)/python -m docs.generate

sample: $(INSTALLED)
	$(BIN)/python -m benchmarks.generate data/sample
	$(BIN)/python -m benchmarks.generate_flows data/sample

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.run $(BENCH)

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else \
	"Python 3.11 to 3.14 is needed. Name one, as in: make run PYTHON=python3.14")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
