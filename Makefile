PYTHON ?= python3
BIN := .venv/bin
# Any requirement, such as "torch>=2.6". By default, tools/make_env.py pins one.
TORCH ?=
MAKE_ENV := $(PYTHON) tools/make_env.py
# Every lower bound of setup.cfg, as an exact version.
BOUNDS := $(shell sed -nE 's/^ +([^ ]+)>=(.+)/"\1==\2"/p' setup.cfg)
LOWEST_TORCH := $(shell sed -nE 's/^ +torch>=//p' setup.cfg)
# Later releases of these three do not work with them.
LOWEST := $(filter-out "torch==%,$(BOUNDS)) "pyparsing<3.3" "pytest<9" "python-dateutil<3"
# $(call INSTALL,folder,conda-forge's packages) pip's arguments. Other Pythons, and CPU
# builds of other torches, come from conda-forge. Without micromamba, they are dev's.
ifneq ($(shell command -v micromamba),)
INSTALL = rm -rf $(1) && micromamba create -q -y -c conda-forge -p $(CURDIR)/$(1) pip $(2) && $(1)/bin/pip install -q
else
INSTALL = $(MAKE_ENV) $(1) "$(TORCH)"
endif

.PHONY: demo test doc wheel lowest newest dev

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
	$(call INSTALL,.venv-lowest,python=3.11 pytorch-cpu=$(LOWEST_TORCH)) -e ".[test]" $(LOWEST)
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -q -n 2 --dist worksteal
	rm -rf build/stored
	.venv-lowest/bin/python tools/store_models.py build/stored "trees|features|search|pipeline"
	STORED_MODELS=build/stored $(BIN)/pytest -q tests/persistence/test_stored.py -k saved

newest:
	$(call INSTALL,.venv-newest,python pytorch-cpu) -e ".[test]"
	OMP_NUM_THREADS=1 .venv-newest/bin/pytest -q -n 2 --dist worksteal tests

dev:
	@$(MAKE_ENV) .venv "$(TORCH)" -e ".[dev]"
