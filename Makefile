PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The development install is not byte-compiled, so each module must be cached at its first import.
unexport PYTHONDONTWRITEBYTECODE
FOLDERS := derive numeric catalog search svm ensembles nn cli

.PHONY: demo test lint typecheck notebook-test notebooks wheel-test benchmarks gpu-report mutation docs site clean

demo: $(VENV)/installed
	$(BIN)/python notebooks/demo.py

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal

notebook-test: $(VENV)/installed-dev
	$(BIN)/python notebooks/run.py

notebooks: $(VENV)/installed-dev
	$(BIN)/python notebooks/run.py --store

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy needs the folders in the shape in which they are installed.
typecheck: $(VENV)/installed-dev
	mkdir -p build/typecheck/genbounds
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/typecheck/genbounds/$$folder; done
	for file in package/*.py; do ln -sfn ../../../$$file build/typecheck/genbounds; done
	MYPYPATH=build/typecheck $(BIN)/mypy --strict -p genbounds

wheel-test: $(VENV)/installed-dev
	.ci/wheel $(BIN)/python

benchmarks: $(VENV)/installed
	for name in kl_inverse tuning catalogue estimate_risk sampling_paths memory; do $(BIN)/python benchmarks/$$name.py || exit; done

gpu-report: $(VENV)/installed-dev
	@$(BIN)/python benchmarks/gpu_report.py

mutation: $(VENV)/installed-dev
	$(BIN)/python benchmarks/mutate.py

docs: $(VENV)/installed
	$(BIN)/python -m genbounds.catalog.indexing
	$(BIN)/python -m genbounds.catalog.planning.standard_theorems
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/generate_trusted.py
	$(BIN)/python docs/generate_api.py

# From scratch, since Sphinx does not warn again about a page that it has cached.
site: $(VENV)/installed-docs
	rm -rf build/site build/doctrees
	$(BIN)/python -m sphinx --quiet --fail-on-warning -c docs -d build/doctrees . build/site
	@echo "Open build/site/index.html"

clean:
	rm -rf $(VENV) build docs/api *.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("genbounds needs Python 3.11 or later: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

# Compiling every module of every dependency in advance takes longer than the install itself.
$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/installed

$(VENV)/installed-docs: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[docs]'
	touch $@ $(VENV)/installed
