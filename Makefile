PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))

.PHONY: quickstart test lint test-gpu bench bench-gpu docs

quickstart: $(VENV)/.installed
	$(BIN)/mcrun train quickstart --serialization-dir runs/quickstart --force
	$(BIN)/mcrun predict runs/quickstart bundled://questions.jsonl
	$(BIN)/mcrun ask builtin "Where do the largest tides occur?" bundled://tides.txt --top-k 1

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-gpu: $(VENV)/.installed-dev
	$(BIN)/pytest tests/test_gpu.py

bench: $(VENV)/.installed-dev .venv-allennlp/.installed
	$(BIN)/python -m benchmarks.speed --allennlp .venv-allennlp
	$(BIN)/python -m benchmarks.accuracy

bench-gpu: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.gpu

docs: $(VENV)/.installed-dev
	$(BIN)/mcrun components --markdown --no-plugins > docs/reference.md
	$(BIN)/python -m results.rebuild

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.py $(CONSTRAINTS) | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.installed-dev: setup.py $(CONSTRAINTS) | $(BIN)/python
	$(PIP) --editable '.[dev]' --editable examples/conv_plugin
	touch $@ $(VENV)/.installed

.venv-allennlp/.installed:
	benchmarks/allennlp/install.sh .venv-allennlp
	touch $@
