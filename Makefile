# Each target sets up what it needs in .venv. Needs Python 3.11 or newer, git and make.
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-slow lint

demo: .venv/with-core
	$(BIN)/groundwire demo

test: .venv/with-tests
	$(BIN)/python -m pytest -n auto -m "not slow and not optin"

test-slow: .venv/with-tests
	$(BIN)/python -m pytest -n auto -m "slow and not optin"

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Groundwire needs Python 3.11 or newer. Name one: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/with-core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/with-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[all,test]"
	@touch $@ .venv/with-core

.venv/with-lint: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[all,test,lint]"
	@touch $@ .venv/with-core .venv/with-tests
