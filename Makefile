PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/installed
	$(BIN)/landloom demo demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-dev
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/series.py
	$(BIN)/python benchmarks/networks.py
	$(BIN)/python benchmarks/translation.py
	$(BIN)/python benchmarks/vectors.py
	$(BIN)/python benchmarks/commands.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev,nets,cluster,stac]'
	touch $@ .venv/installed
