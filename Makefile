PYTHON ?= python3
BIN := .venv/bin
# Any requirement, such as "torch>=2.6". By default, tools/make_env.py pins one.
TORCH ?=
MAKE_ENV := $(PYTHON) tools/make_env.py
# The lower bounds of setup.cfg, as exact versions.
LOWEST := $(shell sed -nE 's/^ +(numpy|pandas|scikit-learn|scipy|skops|skorch)>=/\1==/p' setup.cfg)
# Later releases of these do not work with them.
LOWEST += "pyarrow<18" "pytest<9"

.PHONY: demo test doc wheel lowest dev

demo:
	@$(MAKE_ENV) .venv "$(TORCH)" -e .
	$(BIN)/python -m sklearn_sips

test: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

doc: dev
	OMP_NUM_THREADS=1 $(BIN)/sphinx-build -q -W --keep-going doc doc/_build

wheel: dev
	$(BIN)/python tools/check_package.py

lowest: dev
	@$(MAKE_ENV) .venv-lowest "$(TORCH)" -e ".[test]" $(LOWEST)
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -q -n 2 --dist worksteal
	.venv-lowest/bin/python tools/store_models.py build/stored "trees|features|search|pipeline"
	STORED_MODELS=build/stored $(BIN)/pytest -q tests/persistence/test_stored.py -k saved

dev:
	@$(MAKE_ENV) .venv "$(TORCH)" -e ".[dev]"
