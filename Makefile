PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: demo test references

demo: .venv/plain-installed
	$(BIN)/fewsound demo

test: .venv/dev-installed
	bash scripts/browser-setup.sh
	sh scripts/service-setup.sh
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -m "" -n 2 --dist loadfile

references: .venv/dev-installed
	for preset in fast default best; do \
	  $(BIN)/fewsound reference $$preset --words $(DATA)/speech_commands $(DATA)/arabic_commands \
	    --sounds $(DATA)/esc50 --talk $(DATA)/speech -o src/fewsound/encoders/references/$$preset.npz || exit 1; \
	done
	$(BIN)/fewsound reference detection --talk $(DATA)/speech --words $(DATA)/speech_commands \
	  $(DATA)/arabic_commands --sounds $(DATA)/esc50 $(DATA)/household -o src/fewsound/encoders/references

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/plain-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@
