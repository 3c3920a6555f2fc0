PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-agents lint screenshots docs bench

demo: .venv/ready
	$(BIN)/cw demo

test: .venv/ready
	$(BIN)/pytest -q -n 4 -m "not programs"

test-agents: .venv/ready
	sh scripts/install-programs.sh
	$(BIN)/python tests/lab/offline.py $(BIN)/pytest -q -n 3 -m programs

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: .venv/ready
	sh scripts/install-programs.sh
	$(BIN)/python tests/lab/offline.py $(BIN)/python -m scripts.screenshots

docs: .venv/ready
	$(BIN)/python -m scripts.reference

# `make bench AREAS="rounds panel"` runs only those.
bench: .venv/ready .agents/peer
	sh scripts/install-programs.sh
	PATH="$(CURDIR)/.agents/peer/node_modules/.bin:$$PATH" $(BIN)/python tests/lab/offline.py $(BIN)/python -m benchmarks $(AREAS)

.agents/peer:
	npm install --prefix $@ --no-audit --no-fund --loglevel=error ralph-tui@0.11.0 bun@1.5.0

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	touch $@
