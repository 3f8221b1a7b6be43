# Needs only make and Python 3.11 to 3.14. Choose another Python with `make demo PYTHON=python3.13`.
PYTHON ?= python3
PORT ?= 3000

BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: help install demo ui test test-slow lint bench live screenshot reference constraints

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Install into .venv, at the versions in constraints.txt

# A crash exits 1 too, so the verdict is read as well as the status. The runs are recorded where `make ui` finds them.
demo: export DAGSTER_HOME := $(CURDIR)/.dagster
demo: $(INSTALLED) .dagster/dagster.yaml ## Run the example: one candidate fails and one passes
	@rm -f data/reports/v1.0.0/bad/diff.json
	@printf '\n$$ regress compare bad\n'
	@REGRESS_PROJECT=. $(BIN)/regress compare bad; status=$$?; \
	test $$status -eq 1 && grep -Eqs '"verdict": ?"fail"' data/reports/v1.0.0/bad/diff.json \
	|| { echo "Expected 'bad' to exit 1 with the verdict 'fail'. It exited $$status." >&2; exit 1; }
	@printf '\n$$ regress compare good\n'
	@REGRESS_PROJECT=. $(BIN)/regress compare good
	@printf '\nAs expected, bad failed (exit 1) and good passed (exit 0). Reports are in data/reports/.\n'

# Started inside its home, or Dagster warns that it is ignoring ./dagster.yaml.
ui: $(INSTALLED) .dagster/dagster.yaml ## Serve Dagster at http://127.0.0.1:3000 (set PORT for another)
	export REGRESS_PROJECT="$$(cd "$${REGRESS_PROJECT:-.}" && pwd)" && cd .dagster && \
	DAGSTER_HOME="$$PWD" ../$(BIN)/dagster dev --workspace ../workspace.yaml --host 127.0.0.1 --port $(PORT)

test: $(INSTALLED) ## Run the quick tests
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: $(INSTALLED) ## Run the tests that need Chromium or a fresh install, or make many whole runs
	$(BIN)/pytest -m slow

lint: $(INSTALLED) ## Check style, the direction of imports, and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

screenshot: $(INSTALLED) ## Retake the picture of the report in README.md (needs Chromium)
	PYTHONPATH=. $(BIN)/python docs/screenshot.py

reference: $(INSTALLED) ## Write the keys and commands in docs/reference.md from the code
	$(BIN)/python docs/reference.py

bench: $(INSTALLED) ## Measure CPU, time and memory beside promptfoo (needs Linux and Node 22.22)
	$(BIN)/python -m benchmarks.speed $(ARGS)

live: $(INSTALLED) ## Try each vendor whose key is set, for a few cents (ARGS=--batch tries a batch)
	$(BIN)/python -m benchmarks.live $(ARGS)

constraints: | $(BIN)/uv ## Pin the newest versions, for every platform and Python
	echo uv | $(BIN)/uv pip compile pyproject.toml - --all-extras --universal --python-version 3.11 --upgrade \
		--quiet --no-annotate --custom-compile-command "make constraints" --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Python 3.11 to 3.14 is needed. Name one with PYTHON=python3.11.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

# Unlike pip, uv compiles nothing unless asked. Where Python may not cache bytecode, as in many images,
# every start would then compile Dagster and the SDKs again.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	@touch $@

.dagster/dagster.yaml: dagster.yaml
	@mkdir -p .dagster
	cp dagster.yaml $@
