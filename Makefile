# Each target sets up all that it needs, in a virtual environment inside this folder.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test wheel

demo: .venv/base
	$(BIN)/keepsight demo --overwrite

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

wheel: $(BIN)/uv
	$(BIN)/uv build --wheel

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/base: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable . --requirements pyproject.toml --all-extras --group dev
	touch $@
