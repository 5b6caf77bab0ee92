PYTHON ?= python3
BIN := .venv/bin
# Containers often set this, and then each process of a test run would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/dfl demo $(ARGS)

# Many tests wait in real time, so there are more workers than cores.
test: .venv/installed
	$(BIN)/pytest --numprocesses 5 --dist worksteal -m 'not slow' $(ARGS)

test-slow: .venv/installed
	-@$(MAKE) --silent .venv/npm/installed  # without npm, the tests that need axe-core skip
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m slow $(ARGS)

# The boards have another standard library, so its stubs stay apart from the environment's packages.
STUBS := .venv/esp32-stubs
$(STUBS)/espnow.pyi: | .venv/installed
	$(BIN)/pip install --quiet --target $(STUBS) 'micropython-esp32-stubs==1.29.*'

# The page's linter, and the accessibility checker of its tests.
NPM := .venv/npm/node_modules
.venv/npm/installed: | .venv/installed
	npm install --silent --no-package-lock --prefix $(@D) @biomejs/biome@2.6.12 axe-core@4.14.1
	touch $@

lint: .venv/installed $(STUBS)/espnow.pyi .venv/npm/installed
	$(NPM)/.bin/biome ci --error-on-warnings --colors=off
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=$(STUBS) $(BIN)/mypy --config-file firmware/mypy.ini --custom-typeshed-dir $(STUBS) firmware/dfl_firmware/*.py
	$(BIN)/lint-imports

# The quick tests on another Python: Debian's own with the oldest libraries that we allow, and the newest.
OLDEST_PYTHON ?= /usr/bin/python3
NEWEST_PYTHON ?= python3.15
QUICK := tests/drivers tests/sources tests/site tests/outputs tests/samples tests/history/test_times.py \
	tests/web/test_server.py \
	tests/setup/test_files.py tests/cli/test_frame.py \
	tests/service/test_mqtt.py::test_a_visit_then_jamming_then_an_unplugged_gateway \
	tests/service/test_mqtt.py::test_tls_with_a_ca_made_as_mosquittos_manual_says \
	tests/service/test_delivery.py::test_a_size_limit_is_named_and_costs_only_what_is_too_large
# These check a library's own wording or weight, and so hold only for the versions of `make test`.
VERSION_BOUND := schemas_in_the_docs or nothing_heavy or mistakes_get_a_message
.PHONY: test-oldest test-newest

.venv/oldest/installed: pyproject.toml
	$(OLDEST_PYTHON) -m venv --clear $(@D)
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\([0-9.]*\).*/\1==\2/p' $< >$(@D)/bounds.txt
	$(@D)/bin/pip install --quiet --no-compile --constraint $(@D)/bounds.txt --editable '.[test]'
	touch $@

.venv/newest/installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --editable '.[test]'
	touch $@

test-oldest test-newest: test-%: .venv/%/installed
	.venv/$*/bin/pytest $(QUICK) -k 'not ($(VERSION_BOUND))' $(ARGS)

# Real peers. They are large, so they are no part of `make test`. Home Assistant needs Python 3.14.2.
PEERS ?= $(CURDIR)/.venv/peers
HOME_ASSISTANT_BASE ?= python3.14
.PHONY: test-home-assistant test-node-red

$(PEERS)/home-assistant/bin/hass:
	$(HOME_ASSISTANT_BASE) -m venv $(PEERS)/home-assistant
	$(@D)/pip install --quiet homeassistant==2026.12.4 paho-mqtt==2.1.0 aiohasupervisor==0.11.0

test-home-assistant: .venv/installed $(PEERS)/home-assistant/bin/hass
	CI=true HOME_ASSISTANT_PYTHON=$(PEERS)/home-assistant/bin/python $(BIN)/pytest tests/peers/check_home_assistant.py $(ARGS)

$(PEERS)/node_modules/.bin/node-red:
	npm install --silent --prefix $(PEERS) node-red@4

test-node-red: .venv/installed $(PEERS)/node_modules/.bin/node-red
	CI=true NODE_RED=$(PEERS)/node_modules/.bin/node-red $(BIN)/pytest tests/peers/check_node_red.py $(ARGS)

# Every figure of docs/performance.md. Needs Linux, Mosquitto, Chromium, MicroPython and a quiet machine.
BENCH := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks
.PHONY: bench

.venv/bench-installed: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@

bench: .venv/bench-installed
	$(BENCH).solvers
	$(BENCH).replay
	$(BENCH).decoding --gigabyte
	$(BENCH).latency --nodes 24 --seconds 60
	$(BENCH).latency --nodes 10 28 --seconds 20
	$(BENCH).latency --nodes 24 --zones 0 256 --maps 0 20 --seconds 15
	$(BENCH).campus
	$(BENCH).scaling
	$(BENCH).commands
	$(BENCH).history
	$(BENCH).firmware
	$(BENCH).esp32_csi

# Every picture in the docs, each by a fixed rule. ARGS names some of them.
.PHONY: pictures
pictures: .venv/bench-installed
	$(BENCH).pictures $(ARGS)
