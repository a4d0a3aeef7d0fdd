# Each target sets up what it needs, in virtual environments under this folder.
PYTHON ?= python3
# Extra arguments for pytest, as in `make test PYTEST_ARGS="-k spec"`.
PYTEST_ARGS ?=
# The environments are $(VENV)-demo, -core, -lint and -full.
VENV ?= .venv

UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo $(abspath $(VENV)-uv/bin/uv))
export UV
# Without bytecode, every child process that a check starts would compile its imports again.
INSTALL = "$(UV)" pip install --quiet --compile-bytecode --python $(@D)/bin/python
# The workers already fill the cores, and idle BLAS threads spin.
export OMP_NUM_THREADS = 1
export OPENBLAS_NUM_THREADS = 1
# Hundreds of child processes import the package, and some set-ups keep Python from caching it.
COMPILE = bin/python -m compileall -q preproc_guard
PYTEST = bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(PYTEST_ARGS)

.PHONY: help demo test test-quick test-core test-full lint docs clean uv arm64
.NOTPARALLEL:

help:
	@echo "make demo       find and fix the faults of a small deployment (core install only)"
	@echo "make test       run test-core and test-full"
	@echo "make test-quick the unit tests, in under a minute (core install only)"
	@echo "make test-core  the tests that need no extra, on the newest numpy and OpenCV"
	@echo "make test-full  the tests with extras and the unit tests, on numpy 1.26 (about 6 GB; Linux, Python 3.10 to 3.12)"
	@echo "make lint       ruff, mypy and import-linter (core install only)"
	@echo "make docs       rewrite the generated reference in docs/"
	@echo "make clean      remove the virtual environments"

demo: $(VENV)-demo/ready
	@$(VENV)-demo/bin/preproc-guard demo

test: test-core test-full

test-quick: $(VENV)-core/ready
	$(VENV)-core/$(PYTEST) -m "quick and not extras"

test-core: $(VENV)-core/ready
	@$(VENV)-core/$(COMPILE)
	$(VENV)-core/$(PYTEST) -m "not extras"

test-full: $(VENV)-full/ready arm64
	@$(VENV)-full/$(COMPILE)
	ARM64_ROOT=$(VENV)-arm64 $(VENV)-full/$(PYTEST) -m "extras or quick"

arm64: | uv
	@command -v qemu-aarch64 >/dev/null && .ci/prepare-arm64 $(VENV)-arm64 \
		|| echo "No aarch64 Python here (it needs Debian and qemu-user), so the tests that use it skip."

lint: $(VENV)-lint/ready
	$(VENV)-lint/bin/ruff check .
	$(VENV)-lint/bin/ruff format --check .
	$(VENV)-lint/bin/mypy
	$(VENV)-lint/bin/lint-imports

docs: $(VENV)-core/ready
	$(VENV)-core/bin/python -m docs.generate

clean:
	rm -rf $(VENV)-lint $(VENV)-demo $(VENV)-core $(VENV)-full $(VENV)-arm64 $(VENV)-uv

# Debian ships Python without the venv module, hence the second way.
uv:
	@test -x "$(UV)" \
		|| { $(PYTHON) -m venv $(VENV)-uv && $(VENV)-uv/bin/python -m pip install --quiet uv; } \
		|| { rm -rf $(VENV)-uv && $(PYTHON) -m pip install --quiet --target $(VENV)-uv uv; } \
		|| { echo "Cannot install uv. Install it, or Python's venv module (python3-venv)." >&2; exit 1; }

# For Python from 3.$(1) to below 3.$(2): $(PYTHON) if it fits, else any that uv finds. $(3) says why.
define create
	@echo "Setting up $(@D)"
	@rm -rf $(@D)
	@"$(UV)" venv --quiet --no-project $(@D) --python \
		"$$($(PYTHON) -c 'import sys; assert (3, $(1)) <= sys.version_info < (3, $(2)); print(sys.executable)' \
		2>/dev/null || echo '>=3.$(1),<3.$(2)')" \
		|| { echo "$(3) Name one with PYTHON=/path/to/python." >&2; exit 1; }
endef

# The toolkit brings opencv-python, which needs libGL and writes over the headless build.
define finish
	@$(@D)/bin/python -c "import cv2" 2>/dev/null || $(INSTALL) --no-deps --reinstall "opencv-python-headless==$$( \
		$(@D)/bin/python -c "from importlib.metadata import version; print(version('opencv-python-headless'))")"
	@touch $@
endef

$(VENV)-demo/ready: pyproject.toml | uv
	$(call create,10,99,preproc-guard needs Python 3.10 or later.)
	@$(INSTALL) --editable .
	$(finish)

$(VENV)-core/ready: pyproject.toml | uv
	$(call create,10,99,preproc-guard needs Python 3.10 or later.)
	@$(INSTALL) --upgrade --editable . --group test
	$(finish)

$(VENV)-lint/ready: pyproject.toml | uv
	$(call create,10,99,preproc-guard needs Python 3.10 or later.)
	@$(INSTALL) --editable . --group lint
	@touch $@

$(VENV)-full/ready: pyproject.toml | uv
	$(call create,10,13,The full tests need Python 3.10 to 3.12: rknn-toolkit2 has no wheel for 3.13.)
	@$(INSTALL) --editable ".[all]" --group test --group references
	$(finish)
