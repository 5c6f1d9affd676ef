PYTHON ?= python3
BIN := .venv/bin
SENKO := .venv-senko/bin/python
export ORT_DISABLE_TELEMETRY := 1

.PHONY: install demo test check ami voxconverse bundled benchmark benchmark-gpu
.DELETE_ON_ERROR:

install: .venv/installed

# make demo AUDIO=my.mp3 takes your own recording. `value` keeps make from expanding a $ in its name.
demo: override export AUDIO := $(value AUDIO)
demo: .venv/installed
	@$(BIN)/python demo/show.py $${AUDIO:+"$$AUDIO"}

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

check: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

ami voxconverse: .venv/installed-dev
	$(BIN)/python -m recipes.$@ $(ARGS)

bundled: .venv/installed
	$(BIN)/python -m recipes.bundled "$(DATA)" $(ARGS)

benchmark: .venv/installed-dev .venv-senko/campplus.onnx
	$(BIN)/python -m benchmarks.accuracy "$(DATA)/dev/real" "$(DATA)/dev/simulated" \
		--onnx .venv-senko/campplus.onnx --senko $(SENKO)
	$(BIN)/python -m benchmarks.conditions "$(DATA)"
	$(BIN)/python -m benchmarks.speed "$(DATA)/dev/real" \
		--onnx .venv-senko/campplus.onnx --senko $(SENKO)
	$(BIN)/python -m benchmarks.figures
	$(BIN)/python -m benchmarks.scaling "$(DATA)"
	$(BIN)/python -m benchmarks.scoring_speed "$(DATA)/references/voxconverse/test"

benchmark-gpu: .venv/installed-dev
	$(BIN)/pytest tests/test_diarizer.py
	$(BIN)/python -m benchmarks.throughput "$(DATA)/dev/real/ES2002a_0s.flac"

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("error: diarize needs Python 3.11 or later; name one, as in make demo PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. The first time, PyTorch makes this take a few minutes."
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed

.venv-senko/campplus.onnx: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-senko
	$(SENKO) -m pip install --quiet --requirement $<
	$(SENKO) benchmarks/peers/export_campplus.py $@
