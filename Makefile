# Python 3.14 if there is one, since h5py has no build for 3.15. The other is sought from outside this folder, where
# .python-version would make pyenv refuse it.
WHERE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python3.14 $(WHERE) 2>/dev/null || (cd .. && python3 $(WHERE)))
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint install

demo: install
	$(BIN)/otbrun demo

# The tests start hundreds of processes, which would each compile the source where Python is told to keep no bytecode.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q otbrun
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: $(VENV)/.dev
	$(BIN)/pytest -n 2 -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	"$(PYTHON)" -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
