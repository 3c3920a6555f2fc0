PYTHON ?= python3
BIN := .venv/bin
OFFLINE := $(BIN)/python tests/lab/offline.py

.PHONY: demo test test-agents lint screenshots docs bench

demo: .venv/ready
	$(BIN)/cw demo

test: .venv/ready
	$(BIN)/pytest -q -n 4 -m "not programs"

# The real programs have races of their own, so a test that fails is printed and then gets one more try, alone.
test-agents: .venv/ready
	sh scripts/install-programs.sh
	$(OFFLINE) $(BIN)/pytest -q -m programs -n 3 --cache-clear \
		|| { [ $$? = 1 ] && $(OFFLINE) $(BIN)/pytest -q -m programs --last-failed; }

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: .venv/ready
	sh scripts/install-programs.sh
	$(OFFLINE) $(BIN)/python -m scripts.screenshots

docs: .venv/ready
	$(BIN)/python -m scripts.reference

# `make bench AREAS="rounds panel"` runs only those. `history` needs HISTORY="path1 path2".
bench: .venv/ready .agents/peer
	sh scripts/install-programs.sh
	PATH="$(CURDIR)/.agents/peer/node_modules/.bin:$$PATH" $(OFFLINE) $(BIN)/python -m benchmarks $(AREAS)

.agents/peer:
	npm install --prefix $@ --no-audit --no-fund --loglevel=error ralph-tui@0.11.0 bun@1.5.0

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	touch $@
