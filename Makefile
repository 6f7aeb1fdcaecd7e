# A short front for Meson. `make` only builds; demo, test, lint and bench install what they need.
BUILD ?= build
PREFIX ?= /usr/local
LIBDIR ?= lib
MESON_FLAGS ?=
PYTHON ?= /usr/bin/python3
SECONDS = 3
PYTEST = $(PYTHON) -m pytest -q -n 2 $(TEST_FLAGS)

.PHONY: all unit-tests demo test test-sanitizers test-install test-vm fuzz lint bench install \
	uninstall deb clean FORCE

all: $(BUILD)/build.ninja
	@ninja -C $(BUILD) $(NINJA_FLAGS)

unit-tests: $(BUILD)/build.ninja
	@ninja -C $(BUILD) $(NINJA_FLAGS) kiln kiln-addr2line unit-tests

demo:
	@tools/install-packages build demo
	@$(MAKE) --no-print-directory all
	@tools/demo $(BUILD)

test:
	@tools/install-packages build test
	@$(MAKE) --no-print-directory node_modules unit-tests
	KILN_BUILD=$(BUILD) $(PYTEST)

test-sanitizers:
	@$(MAKE) --no-print-directory unit-tests BUILD=$(BUILD)-asan \
		MESON_FLAGS='$(MESON_FLAGS) -Db_sanitize=address,undefined -Doptimization=1'
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 KILN_BUILD=$(BUILD)-asan \
		$(PYTEST) -m 'not once'

test-install:
	@tools/install-packages build test package
	$(PYTEST) -n 0 packaging

test-vm: all
	tools/test-vm $(GUEST)

# SECONDS is for each target. TARGETS picks some.
fuzz:
	@tools/install-packages build fuzz
	@CC='$(shell command -v ccache) clang-19' $(MAKE) --no-print-directory all BUILD=$(BUILD)-fuzz \
		NINJA_FLAGS='$(NINJA_FLAGS) fuzz/kiln-fuzz' MESON_FLAGS="$(MESON_FLAGS) \
		-Dauto_features=disabled -Ddisassembly=enabled -Db_sanitize=address,undefined \
		-Db_lundef=false -Doptimization=1 -Ddebug=false \
		-Dc_args='-gline-tables-only -fsanitize=fuzzer-no-link -fno-sanitize-recover=all'"
	$(PYTHON) tools/fuzz $(BUILD)-fuzz $(TARGETS) --seconds $(SECONDS)

lint:
	@tools/install-packages build test lint
	@$(MAKE) --no-print-directory node_modules unit-tests
	tools/lint $(BUILD)

bench:
	@tools/install-packages build test bench
	@$(MAKE) --no-print-directory node_modules all
	KILN_BUILD=$(BUILD) $(PYTHON) bench/run.py $(SUITES)

install: $(BUILD)/build.ninja
	meson configure $(BUILD) --prefix $(abspath $(PREFIX)) --libdir $(LIBDIR)
	meson install -C $(BUILD)
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then ldconfig; fi

# Removes what the last `make install` of this build folder put in place.
uninstall:
	ninja -C $(BUILD) uninstall

deb:
	@tools/install-packages build package
	packaging/make-deb $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-*

node_modules: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts --loglevel error
	@touch $@

# Newly installed packages can add features and the unit tests.
$(BUILD)/build.ninja: $(BUILD)/inputs.list $(wildcard /var/lib/dpkg/status)
	@meson setup $(if $(wildcard $@),--reconfigure) $(MESON_FLAGS) $(BUILD) >$(BUILD)/setup.log || \
		{ tail -n 20 $(BUILD)/setup.log; \
		echo 'On Debian, `tools/install-packages build` installs what the build needs.'; exit 1; }

# Changes only when a file that Meson lists comes or goes.
$(BUILD)/inputs.list: FORCE
	@mkdir -p $(BUILD)
	@find src tests/unit docs -name '*.c' -o -name '*.scd' -o -name meson.build | LC_ALL=C sort >$@.new
	@cmp -s $@.new $@ || cp $@.new $@
