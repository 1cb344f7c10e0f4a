# Each target sets up all that it needs, in a virtual environment inside this folder.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test browser wheel check-wheel

demo: .venv/base
	$(BIN)/keepsight demo

test: .venv/dev browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The page's tests are skipped without Chromium. It is installed only where that needs no password.
browser:
	@command -v chromium >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null \
		|| (apt-get update -qq && apt-get install -qq -y --no-install-recommends chromium >/dev/null)

wheel: $(BIN)/uv
	$(BIN)/uv build --quiet --wheel --clear

# The two ends of what a user may have: the newest of everything, and the oldest that pyproject.toml allows.
check-wheel: wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" python .ci/check_wheel.py dist 3.14 highest
	PATH="$(CURDIR)/$(BIN):$$PATH" python .ci/check_wheel.py dist 3.11 lowest-direct

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/base: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable . --requirements pyproject.toml --all-extras --group dev
	touch $@
