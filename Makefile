PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DEMO := build/demo

.PHONY: demo test peers

demo: .venv/installed
	rm -rf $(DEMO)
	$(BIN)/keras-leaf train --out $(DEMO)
	$(BIN)/keras-leaf evaluate $(DEMO) --data $(DEMO)/leaves
	$(BIN)/keras-leaf export $(DEMO) --format tflite --precision int8 --out $(DEMO)/phone.tflite
	$(BIN)/keras-leaf predict $(DEMO)/phone.tflite $(DEMO)/leaves --out $(DEMO)/results

# One thread for each of pytest's workers, as their thread pools would otherwise compete.
test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# The benchmark's peers stay out of the project's environment: Ultralytics is AGPL and brings a second OpenCV.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r tools/peers/requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
