# Thin wrappers around `cfo`. Each target first installs what it needs into .venv, at the versions in
# requirements.lock. An active conda environment made from environment.yml is used as it is, and so is
# any other that you name: make test BIN=/path/to/environment/bin

PYTHON ?= python3
BIN := $(shell test -x "$$CONDA_PREFIX/bin/cfo" && echo "$$CONDA_PREFIX/bin")

ifeq ($(BIN),)
  BIN := .venv/bin
  needs = .venv/installed-$(1)
else
  needs = $(addprefix add-,$(filter site peers,$(1)))
endif

# This checkout's code, even if the environment was installed from another.
export PYTHONPATH := $(CURDIR)
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: help reproduce quick test check lint lab site benchmark
.NOTPARALLEL:

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

reproduce: $(call needs,core) ## recompute every figure, table and notebook at full size
	"$(BIN)/cfo" reproduce
	"$(BIN)/python" docs/build_pages.py

quick: $(call needs,core) ## run every notebook with few repeats, into scratch/quick/
	"$(BIN)/cfo" reproduce --quick

test: $(call needs,test) ## check the stored files, run the tests, and rerun the notebooks against their outputs
	"$(BIN)/cfo" verify
	"$(BIN)/python" -m pytest
	"$(BIN)/python" -m pytest --nbval --nbval-current-env notebooks

check: lint ## run the linter, the type checker and the tests, but no notebook
	"$(BIN)/python" -m pytest

lint: $(call needs,test) ## run the linter and the type checker
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/python" -m mypy

lab: $(call needs,lab) ## open the notebooks in JupyterLab
	"$(BIN)/jupyter-lab" --notebook-dir=. notebooks/00_index.ipynb $(ARGS)

site: $(call needs,site) ## build the static site, into site/
	"$(BIN)/python" docs/build_site.py

benchmark: $(call needs,peers) ## time us and the peers side by side
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$(BIN)/python" -m benchmarks

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml requirements.lock | .venv/bin/pip
	@echo "Installing pinned packages into .venv; the first time, this takes a minute or two."
	.venv/bin/python -m pip install --quiet --disable-pip-version-check -c requirements.lock -e ".$(filter-out [core],[$*])"
	@# Python 3.11 cannot start in the C locale if this file holds a path that is not ASCII.
	@for file in .venv/lib/python*/site-packages/*cfo_compendium.pth; do echo ../../../.. > "$$file"; done
	@touch $@

add-%:
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -e ".[$*]"
