PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
# The GPU targets also run where nothing can be installed: `make test-gpu USE=python3` takes that Python as it is.
USE ?=
GPU_READY := $(if $(USE),,$(VENV)/.installed-dev)
GPU_PYTHON := PYTHONPATH="$(CURDIR)$${PYTHONPATH:+:$$PYTHONPATH}" $(or $(USE),$(BIN)/python)
COMMIT ?= $(shell git describe --always --dirty --abbrev=40)
PIP := $(BIN)/pip install --quiet $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))

.PHONY: quickstart test test-lowest lint test-gpu bench bench-gpu papers docs

quickstart: $(VENV)/.installed
	$(BIN)/mcrun train quickstart --serialization-dir runs/quickstart --force
	$(BIN)/mcrun predict runs/quickstart bundled://questions.jsonl
	$(BIN)/mcrun ask builtin "Where do the largest tides occur?" bundled://tides.txt --top-k 1

test: lint
	MCRUN_TEST_INSTALL=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# Every requirement at the lower bound that setup.py gives it. Current schemathesis does not install beside those.
test-lowest:
	mkdir -p build
	grep -oE '"[A-Za-z0-9-]+>=[0-9.]+' setup.py | sed 's/"//; s/>=/==/' > build/lowest.txt
	$(MAKE) .venv-lowest/.installed-dev VENV=.venv-lowest CONSTRAINTS=build/lowest.txt
	.venv-lowest/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -k "not schemathesis" $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-gpu: $(GPU_READY)
	$(GPU_PYTHON) -m pytest tests/test_gpu.py tests/training/tuned $(ARGS)

bench: $(VENV)/.installed-dev .venv-allennlp/.installed
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.prediction --allennlp .venv-allennlp
	$(BIN)/python -m benchmarks.training --allennlp .venv-allennlp
	$(BIN)/python -m benchmarks.careful
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.real_use
	$(BIN)/python -m benchmarks.documents speed

bench-gpu: $(GPU_READY)
	$(GPU_PYTHON) -m benchmarks.gpu $(ARGS)

papers: $(GPU_READY)
	$(GPU_PYTHON) -m benchmarks.papers --commit "$(COMMIT)" $(ARGS)

docs: $(VENV)/.installed-dev
	$(BIN)/mcrun components --markdown --no-plugins > docs/reference.md
	$(BIN)/python -m benchmarks.evidence.rebuild

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.py $(CONSTRAINTS) | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.installed-dev: setup.py $(CONSTRAINTS) | $(BIN)/python
	$(PIP) --editable '.[dev]' --editable examples/conv_plugin --editable examples/training_plugin
	touch $@ $(VENV)/.installed

.venv-allennlp/.installed:
	benchmarks/allennlp/install.sh .venv-allennlp
	touch $@
