PYTHON ?= python3
BIN := .venv/bin
# Development pins torch; the package's metadata gives a range.
TORCH := torch==2.13.0

.PHONY: demo test

demo: .venv/.runtime
	$(BIN)/python -m sklearn_sips

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

.venv/.runtime: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
