PYTHON ?= python3
MINUTES ?= 5
BIN := .venv/bin
# The lowest releases of Ray and pyarrow that pyproject.toml allows.
OLDEST := $(shell sed -nE 's/^ *"(ray|pyarrow)>=([0-9.]+).*/\1==\2/p' pyproject.toml)
# Between them, these reach most of the package without Ray.
QUICK := tests/plan tests/dataset tests/tables tests/io/text tests/io/tables tests/io/graphs tests/columns tests/records

.PHONY: setup demo lint quick test coverage test-oldest fuzz bench

setup: .venv/dev.installed

.venv/%.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

demo: setup
	$(BIN)/raymr run configs/demo.yaml

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

quick: lint
	$(BIN)/pytest --numprocesses 2 --exitfirst --quiet -m "not ray" $(QUICK)

# The tests of faults mostly wait. So there is a third process, and they do not start last.
test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# Kernels are compiled, and actors are other processes, so neither shows here.
coverage: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not ray" --cov raymr --cov-report term --cov-report html

test-oldest:
	$(PYTHON) -m venv .venv/oldest
	.venv/oldest/bin/python -m pip install --quiet --editable '.[dev]' $(OLDEST)
	.venv/oldest/bin/pytest --numprocesses 2 --dist loadfile

fuzz: setup
	$(BIN)/python -m tests.fuzz --minutes $(MINUTES) $(ARGS)

# Sail 0.7.2 did not start a session on the benchmark machine.
.venv/peers.installed:
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet daft ray psutil "pysail<0.7" pyspark-client
	touch $@

bench: .venv/bench.installed .venv/peers.installed
	$(BIN)/python -m bench $(ARGS)
