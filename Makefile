VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
PYTHON ?= python3
# Debian's Python modules (pytest, PyOpenCL) belong to Debian's interpreter.
TEST_PYTHON ?= /usr/bin/python3

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
COMMON_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -I$(BUILD)/generated -iquote .
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# The recorder runs before sanitizers are ready, so its loops must not become library calls.
RECORDER_FLAGS := $(COMMON_FLAGS) -iquote interpose -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
	-fno-builtin-strlen -fno-plt
RECORDER_LTO ?= -flto=auto
RECORDER_SOURCES := $(wildcard interpose/*/*.c interpose/*/*/*.c)
RECORDER_OBJECTS := $(RECORDER_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/interpose/entry/entry_$(MACHINE).o \
	$(BUILD)/interpose/stacks/libunwind/other_stack.o $(BUILD)/generated/api_tables.o

# Chart.js 3, which the HTML page embeds. Without it the page has tables in place of its charts.
CHART_JS ?= $(firstword $(wildcard /usr/share/javascript/chart.js/chart.min.js) /dev/null)
REPORTER_FLAGS := $(COMMON_FLAGS) -iquote report -DREFAUDIT_VERSION='"$(VERSION)"' \
	-DCHART_JS='"$(CHART_JS)"'
REPORTER_SOURCES := $(wildcard report/*/*.c report/*/*/*.c)
REPORTER_OBJECTS := $(REPORTER_SOURCES:%.c=$(BUILD)/%.o)
REPORTER_LIBRARIES := -ldw -lelf -ljansson -liberty -lm

API_TABLES := $(sort $(wildcard interpose/api/*.api interpose/api/*/*.api))
GENERATED := $(addprefix $(BUILD)/generated/,api_ids.h api_exports.inc api_tables.c \
	api_facts.inc)

.PHONY: all recorder check test test-sycl lint bench fuzz demo install deb dist clean
.DELETE_ON_ERROR:
all: $(BUILD)/librefaudit.so $(BUILD)/refaudit
recorder: $(BUILD)/librefaudit.so

$(GENERATED) &: $(API_TABLES) scripts/generate_api.py scripts/api_table.py
	@mkdir -p $(BUILD)/generated
	$(PYTHON) -B scripts/generate_api.py $(BUILD)/generated $(API_TABLES)

# CORE_FLAGS is for a sanitizer, which cannot instrument the code that runs while it starts up,
# nor that of a helper process.
START_UP_OBJECTS := $(addprefix $(BUILD)/interpose/,api/api.o entry/dl_hooks.o entry/rebinding.o \
	entry/asan_options.o entry/libc/hook_names.o \
	calls/driver_modules.o linker/elf_image.o linker/link_map.o linker/loader.o process/streams.o base/helper.o) \
	$(filter $(BUILD)/interpose/scan/%,$(RECORDER_OBJECTS))
$(START_UP_OBJECTS): override CORE_FLAGS :=

$(BUILD)/interpose/%.o: interpose/%.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(RECORDER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(CORE_FLAGS) $(RECORDER_LTO) -MMD -MP -c $< -o $@

$(BUILD)/interpose/%.o: interpose/%.S Makefile $(GENERATED)
	@mkdir -p $(@D)
	$(CC) -Iinterpose -I$(BUILD)/generated -MMD -MP -c $< -o $@

$(BUILD)/generated/api_tables.o: $(BUILD)/generated/api_tables.c Makefile
	$(CC) $(RECORDER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(RECORDER_LTO) -MMD -MP -c $< -o $@

$(BUILD)/librefaudit.so: $(RECORDER_OBJECTS) interpose/entry/exports_$(MACHINE).map scripts/hide_from_musl.py
	$(CC) -shared $(CFLAGS) $(RECORDER_LTO) $(LDFLAGS) -Wl,-soname,librefaudit.so \
		-Wl,--version-script=interpose/entry/exports_$(MACHINE).map,-z,now,-z,nodelete,-Bsymbolic,--as-needed \
		$(RECORDER_OBJECTS) -ldl -lpthread -o $@
	$(PYTHON) -B scripts/hide_from_musl.py $@

$(BUILD)/report/%.o: report/%.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(REPORTER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/report/render/html.o: $(wildcard report/render/page/*) $(filter %.js,$(CHART_JS))
$(BUILD)/report/gate/suppressions.o: $(wildcard report/gate/*.supp)

$(BUILD)/refaudit: $(REPORTER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(REPORTER_LIBRARIES) -o $@

-include $(RECORDER_OBJECTS:.o=.d) $(REPORTER_OBJECTS:.o=.d)

$(BUILD)/demo: examples/demo.c
	@mkdir -p $(@D)
	$(CC) -g $< -lOpenCL -o $@

# The demo leaks on purpose, so the gate's status is the one to expect.
demo: all $(BUILD)/demo
	@$(BUILD)/refaudit run -- $(BUILD)/demo; test $$? = 23

test: all
	REFAUDIT_BUILD=$(BUILD) $(TEST_PYTHON) -B -m pytest -q -rsfE -n auto -p no:cacheprovider \
		$(PYTEST_FLAGS) tests

check: demo
	$(MAKE) test PYTEST_FLAGS="-m quick"

$(BUILD)/fuzz: tests/report/fuzz.c $(REPORTER_SOURCES) $(wildcard common/*.h report/*/*.h) | $(GENERATED)
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(REPORTER_FLAGS) -w \
		$(filter-out report/cli/main.c,$(filter %.c,$^)) $(REPORTER_LIBRARIES) -o $@

test-sycl: all
	scripts/install-toolchains.sh dpcpp dpcpp-2025.1 dpcpp-2025.2
	$(MAKE) test PYTEST_FLAGS="-k 'sycl or unified'"

bench: all
	REFAUDIT_BUILD=$(BUILD) $(TEST_PYTHON) -B tests/bench/benchmark.py $(BENCH_FLAGS)

FUZZ_READER ?= ledgers
FUZZ_SECONDS ?= 600
fuzz: $(BUILD)/fuzz
	mkdir -p $(BUILD)/corpus/$(FUZZ_READER)
	FUZZ_READER=$(FUZZ_READER) setarch -R $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$(FUZZ_READER) tests/samples/$(FUZZ_READER)

lint: all
	$(PYTHON) -B scripts/check_layers.py $(BUILD)
	RECORDER_FLAGS='$(RECORDER_FLAGS)' REPORTER_FLAGS='$(subst ',,$(REPORTER_FLAGS))' scripts/lint.sh

DESTINATION = $(DESTDIR)$(PREFIX)
install: all
	install -D $(BUILD)/refaudit "$(DESTINATION)/bin/refaudit"
	install -D -m 644 $(BUILD)/librefaudit.so "$(DESTINATION)/lib/librefaudit.so"
	install -D -m 644 docs/refaudit.1 "$(DESTINATION)/share/man/man1/refaudit.1"
	install -D -m 644 -t "$(DESTINATION)/share/doc/refaudit" README.md LICENSE docs/*.md
	install -D -m 644 -t "$(DESTINATION)/include" include/*
	install -D -m 644 -t "$(DESTINATION)/share/refaudit" integrations/pytest_refaudit.py \
		docs/report.schema.json report/gate/stock.supp examples/demo.c
	install -D -m 644 -t "$(DESTINATION)/lib/cmake/refaudit" integrations/refaudit-config.cmake
	sed 's/@VERSION@/$(VERSION)/' integrations/refaudit.pc.in > $(BUILD)/refaudit.pc
	install -D -m 644 -t "$(DESTINATION)/share/pkgconfig" $(BUILD)/refaudit.pc
	install -D -m 644 integrations/completions/refaudit.bash \
		"$(DESTINATION)/share/bash-completion/completions/refaudit"
	install -D -m 644 -t "$(DESTINATION)/share/zsh/vendor-completions" integrations/completions/_refaudit

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb
	scripts/make-deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=refaudit-$(VERSION)/ -o $(BUILD)/refaudit-$(VERSION).tar.gz HEAD

clean:
	rm -rf $(BUILD)
