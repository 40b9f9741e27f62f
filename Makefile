PYTHON ?= python3
BIN := .venv/bin
# Development pins torch; the package's metadata gives a range.
TORCH := torch==2.13.0
# The lower bounds of setup.cfg, as exact versions.
LOWEST := $(shell sed -nE 's/^ +(numpy|pandas|scikit-learn|scipy|skorch)>=/\1==/p' setup.cfg)
# Later releases of these do not work with them.
LOWEST += "pyarrow<18" "pytest<9"

.PHONY: demo test doc wheel lowest

demo: .venv/.runtime
	$(BIN)/python -m sklearn_sips

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

doc: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/sphinx-build -q -W --keep-going doc doc/_build

wheel: .venv/.dev
	$(BIN)/python tools/check_package.py

lowest: .venv-lowest/.ready
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -q -n 2

.venv-lowest/.ready: setup.cfg
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install -q $(TORCH)
	.venv-lowest/bin/pip install -q -e ".[test]" $(LOWEST)
	touch $@

.venv/.runtime: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
