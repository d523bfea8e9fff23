# Every target sets up what it needs in .venv. On Windows, use the lines in README.md.
PYTHON ?= python3
STUDY ?= simulated
TESTS ?= not slow
BIN := .venv/bin

.PHONY: demo lab test lint bench

demo: .venv/with-app
	$(BIN)/lsm serve $(STUDY)

lab: .venv/with-app
	$(BIN)/lsm notebooks course
	$(BIN)/jupyter lab course

test: .venv/with-test
	$(BIN)/pytest -n auto --dist loadfile -m "$(TESTS)"

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python benchmarks/speed.py $(PARTS)

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter app,$*),,[$*])"
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lsm-core needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
