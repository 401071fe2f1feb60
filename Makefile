PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

unexport PYTHONDONTWRITEBYTECODE  # the tests start Python many times

.PHONY: run test validate oldest bench lint pin

run: $(VENV)/installed
	@exec $(BIN)/blockfit serve

test: $(VENV)/installed-dev
	$(BIN)/blockfit compile
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

validate: $(VENV)/installed-dev
	$(BIN)/pytest -m validation --numprocesses 2
	NUMBA_BOUNDSCHECK=1 BLOCKFIT_CACHE_DIR=$(VENV)/bounds-checked $(BIN)/pytest tests/blockfit --numprocesses 2

oldest:
	.ci/oldest

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what pyproject.toml adds. Delete constraints.txt first to upgrade everything.
pin: $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Blockfit needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $(VENV)/installed $@
