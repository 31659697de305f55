PYTHON ?= python3
UV := .venv-uv/bin/uv
BIN := .venv/bin
BIOME := node_modules/.bin/biome

.PHONY: demo test lint setup peer frames bench accuracy stress samples reference screenshot clean

demo: setup
	@rm -rf build/demo-store
	$(BIN)/extrap-pipeline run sample_profiles/scorep --store build/demo-store --at p=16384 --report build/report.html

test: setup
	$(BIN)/pytest -n 2 --dist worksteal

lint: setup $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

bench: setup peer
	$(BIN)/python -m benchmarks $(ONLY)

accuracy: setup
	$(BIN)/python -m benchmarks.accuracy.score $(ONLY)

stress: setup
	$(BIN)/python -m tests.kill_stress --kills 100

samples: setup
	$(BIN)/python -m sample_profiles.make_scorep
	$(BIN)/python -m sample_profiles.make_text

reference: setup
	$(BIN)/python docs/make_reference.py

screenshot: demo
	$(BIN)/python docs/screenshot.py build/report.html docs/report.png

clean:
	rm -rf .venv .venv-uv .venv-peer node_modules build

setup: .venv/.ready
	@mkdir -p build

peer: .venv-peer/bin/extrap

# Hatchet has compiled parts, so only the tests that need it ask for it.
frames: setup
	$(UV) sync --quiet --frozen --all-extras --group frames --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet --disable-pip-version-check uv

.venv/.ready: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --frozen --all-extras --compile-bytecode --python $(PYTHON)
	$(BIN)/python -m compileall -q extrap_pipeline readers
	@touch $@

$(BIOME): package.json package-lock.json
	npm ci --silent --no-audit --no-fund
	@touch $@

# Extra-P needs NumPy 1, so it has an environment of its own.
.venv-peer/bin/extrap: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv-peer
	$(UV) pip install --quiet --compile-bytecode --python .venv-peer extrap==4.2.5
