VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
DATA ?= data

.PHONY: demo test docs benchmark lock

demo: .venv/installed
	$(BIN)/sortwell demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

docs: .venv/installed
	$(BIN)/python -m sortwell.cli.reference > docs/commands.md

benchmark: .venv/installed
	$(INSTALL) --editable ".[benchmark]"
	$(BIN)/python benchmarks/run.py $(DATA)

lock: .venv/installed-dev
	$(BIN)/uv pip compile --upgrade --quiet --universal --all-extras --group dev --no-header --no-annotate \
		--python-version $(VERSION) --output-file requirements.lock pyproject.toml

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[web]"
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --no-compile --editable ".[sklearn,pandas,embeddings,graph,web,mlflow,spark,postgres,mysql,s3]" --group dev
	touch $@
