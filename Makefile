PYTHON ?= python3
BIN := .venv/bin
FOLDERS := devices engine events handlers ledger projections
BUILD := pyproject.toml setup.py app/service/native_client.c

.PHONY: demo test lint format bench fuzz golden links

demo: .venv/base
	@$(BIN)/hookledger demo

test: .venv/test
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports --no-cache

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/dev
	$(BIN)/python -m benchmarks $(ARGS)

# Runs for a minute, or as in: make fuzz ARGS=-max_total_time=1800
fuzz: .venv/fuzz
	$(BIN)/python -m fuzz.shell_and_redactor $(ARGS)

# Rewrites the expected output of the golden tests. Those of the Vercel rules need HOOKLEDGER_CORPUS.
golden: .venv/test
	HOOKLEDGER_UPDATE_GOLDEN=1 $(BIN)/pytest -q -m 'not (hosts or browser or postgres or extras or native or upgrade)' -k golden

# Editors, mypy and import-linter cannot follow the folder mapping in pyproject.toml, so they read the links in src/.
# Run this after adding or removing something at the top of app/.
links:
	@rm -f src/hookledger/* 2>/dev/null || true
	@for path in $$(git ls-files -co --exclude-standard app | cut -d/ -f1,2 | sort -u) $(FOLDERS); do \
		ln -sfn "../../$$path" "src/hookledger/$${path##*/}"; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/fuzz: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -qq --disable-pip-version-check -e '.[fuzz]'
	@touch $@

.venv/base: $(BUILD) | $(BIN)/python
	$(BIN)/python -m pip install -qq --disable-pip-version-check -e .
	@touch $@

.venv/test .venv/dev: $(BUILD) | $(BIN)/python
	$(BIN)/python -m pip install -qq --disable-pip-version-check -e '.[$(@F)]'
	@touch $@ .venv/test .venv/base
