PYTHON ?= python3
OLDER_PYTHON ?= python3.13
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/logitkit fit examples/birthwt.csv --target low

test: .venv/installed-dev
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Those two variables, where set, hold OpenBLAS to slower kernels, for us and for the peers.
bench: .venv/installed-bench .venv/older
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(JOBS)

# Two peers do not run beside our versions of Python and scikit-learn.
.venv/older: | $(BIN)/python
	$(OLDER_PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet polars rustystats scikit-learn-intelex 'scikit-learn<1.10'

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
