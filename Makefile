PYTHON ?= python3
BIN := .venv/bin
OFFLINE := $(BIN)/python tests/lab/offline.py
# Tests wait about half of the time, so two workers for each core keep two cores busy.
WORKERS ?= 4
PYTEST := $(BIN)/pytest -q --dist worksteal
# Without cached bytecode, every worker would compile every test again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test test-agents test-slow programs lint screenshots docs bench

demo: .venv/ready
	$(BIN)/cw demo

check: lint
	$(PYTEST) -n 2 -m quick

test: .venv/ready
	$(PYTEST) -n $(WORKERS) -m "not programs"

test-agents: programs
	$(OFFLINE) $(PYTEST) -n $(WORKERS) -m programs

# All that `check` leaves out, in one run.
test-slow: programs
	$(OFFLINE) $(PYTEST) -n $(WORKERS) -m "not quick" --durations=10

programs: .venv/ready
	sh scripts/install-programs.sh

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: programs
	$(OFFLINE) $(BIN)/python -m scripts.screenshots

docs: .venv/ready
	$(BIN)/python -m scripts.reference
	$(BIN)/python -m scripts.diagrams

# `make bench AREAS="rounds panel"` runs only those. `history` needs HISTORY="path1 path2".
# `AGAINST=COMMIT` measures the cw of that commit.
bench: programs .agents/peer
	PATH="$(CURDIR)/.agents/peer/node_modules/.bin:$$PATH" $(OFFLINE) $(BIN)/python -m benchmarks $(AREAS) $(AGAINST:%=--against %)

.agents/peer:
	npm install --prefix $@ --no-audit --no-fund --loglevel=error ralph-tui@0.11.0 bun@1.5.0

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	touch $@
