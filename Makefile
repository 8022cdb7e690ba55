# Needs only Python 3.11 or later and make. Everything is installed in .venv.
PYTHON ?= python3
# Pinned so that a CPU build of this release is taken wherever pip is offered one.
TORCH ?= torch==2.13.0
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: test lint demo clean

test: lint
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/test.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/base.stamp
	$(BIN)/cutline demo

clean:
	rm -rf .venv

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(INSTALL) -e .
	touch $@

# timm brings torchvision, which does not load beside another build of torch. Cutline does without.
.venv/test.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(INSTALL) "$(TORCH)" -e ".[test]"
	$(BIN)/python -c "import torchvision" 2>/dev/null || $(BIN)/python -m pip uninstall -qy torchvision
	touch $@ .venv/base.stamp
