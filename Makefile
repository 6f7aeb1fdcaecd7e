BUILD ?= build
MESON_FLAGS ?=

.PHONY: all unit-tests clean FORCE
all: $(BUILD)/build.ninja
	@ninja -C $(BUILD) $(NINJA_FLAGS)

unit-tests: $(BUILD)/build.ninja
	@ninja -C $(BUILD) $(NINJA_FLAGS) all unit-tests

$(BUILD)/build.ninja: $(BUILD)/sources.list
	meson setup $(if $(wildcard $@),--reconfigure) $(MESON_FLAGS) $(BUILD) >$(BUILD)/setup.log || \
		{ tail -n 20 $(BUILD)/setup.log; exit 1; }

# Changes only when a source file comes or goes.
$(BUILD)/sources.list: FORCE
	@mkdir -p $(BUILD)
	@find src tests/unit -name '*.c' -o -name meson.build | LC_ALL=C sort >$@.new
	@cmp -s $@.new $@ || cp $@.new $@

clean:
	rm -rf $(BUILD)
