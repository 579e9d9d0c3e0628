PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs pictures bench bench-compare

demo: $(VENV)/.installed
	$(BIN)/fastolrm demo --plot demo.png

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-docs
	rm -rf site docs/reference
	$(BIN)/python -m sphinx -q --fail-on-warning --keep-going docs site
	@echo "The manual is in site/index.html"

pictures: $(VENV)/.installed
	$(BIN)/python -m tests.pages

bench: $(VENV)/.installed-bench
	$(BIN)/python -m pytest -q bench/test_kernels.py
	$(BIN)/python -m bench.peers
	$(BIN)/python -m bench.verification $(QVBS)
	$(BIN)/python -m bench.shapes
	$(BIN)/python -m bench.building

bench-compare: $(VENV)/.installed-bench
	$(BIN)/python -m bench.compare $(BASE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
