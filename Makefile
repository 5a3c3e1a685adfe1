VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
PYTHON ?= python3
# Debian's Python modules (pytest, PyOpenCL) belong to Debian's interpreter.
TEST_PYTHON ?= /usr/bin/python3

ifneq ($(V),1)
.SILENT:
MAKEFLAGS += --no-print-directory
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
COMMON_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -I$(BUILD)/generated -iquote .
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# The recorder runs before sanitizers are ready, so its loops must not become library calls.
RECORDER_FLAGS := $(COMMON_FLAGS) -iquote interpose -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
	-fno-builtin-strlen -fno-plt
# gcc learnt to choose the number of jobs in version 10.
RECORDER_LTO ?= $(if $(shell $(CC) -flto=auto -E -x c /dev/null 2>&1 >/dev/null),-flto,-flto=auto)
RECORDER_LTO := $(RECORDER_LTO)
RECORDER_SOURCES := $(wildcard interpose/*/*.c interpose/*/*/*.c)
RECORDER_OBJECTS := $(RECORDER_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/interpose/entry/entry_$(MACHINE).o \
	$(BUILD)/interpose/stacks/libunwind/other_stack.o $(BUILD)/generated/api_tables.o

# Chart.js 3, which the HTML page embeds. Without it the page has tables in place of its charts.
CHART_JS ?= $(firstword $(wildcard /usr/share/javascript/chart.js/chart.min.js) /dev/null)
REPORTER_FLAGS := $(COMMON_FLAGS) -iquote report -DREFAUDIT_VERSION='"$(VERSION)"' \
	-DCHART_JS='"$(CHART_JS)"'
REPORTER_SOURCES := $(wildcard report/*/*.c report/*/*/*.c)
REPORTER_OBJECTS := $(REPORTER_SOURCES:%.c=$(BUILD)/%.o)
REPORTER_LIBRARIES := -ldw -lelf -lz -ljansson -liberty -lm -ldl

API_TABLES := $(sort $(wildcard interpose/api/*.api interpose/api/*/*.api))
GENERATED_PARTS := ids.h exports.inc tables.c facts.inc
GENERATED := $(addprefix $(BUILD)/generated/api_,$(GENERATED_PARTS))

.PHONY: all recorder check test test-sycl lint bench fuzz demo install uninstall deb dist portable wheel help clean
.DELETE_ON_ERROR:
all: $(BUILD)/librefaudit.so $(BUILD)/refaudit ## build the recorder and the reporter
recorder: $(BUILD)/librefaudit.so

help: ## list these targets; V=1 shows the commands that any of them runs
	sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

$(BUILD)/tools-checked: scripts/check-tools.sh
	mkdir -p $(@D)
	CC='$(CC) $(CPPFLAGS)' PYTHON='$(PYTHON)' MAKE_VERSION='$(MAKE_VERSION)' scripts/check-tools.sh
	echo "building refaudit in $(BUILD)"
	touch $@

# One run makes them all. Before make 4.3, only a pattern rule can say so.
$(addprefix $(BUILD)/generated/%_,$(GENERATED_PARTS)): $(API_TABLES) scripts/generate_api.py scripts/api_table.py \
		| $(BUILD)/tools-checked
	mkdir -p $(BUILD)/generated
	$(PYTHON) -B scripts/generate_api.py $(BUILD)/generated $(API_TABLES)
.SECONDARY: $(GENERATED)

# CORE_FLAGS is for a sanitizer, which cannot instrument the code that runs while it starts up,
# nor that of a helper process.
START_UP_OBJECTS := $(addprefix $(BUILD)/interpose/,api/api.o entry/dl_hooks.o entry/rebinding.o \
	entry/asan_options.o entry/unknown_functions.o entry/libc/hook_names.o \
	calls/driver_modules.o linker/elf_image.o linker/link_map.o linker/loader.o process/streams.o base/helper.o) \
	$(filter $(BUILD)/interpose/scan/%,$(RECORDER_OBJECTS))
$(START_UP_OBJECTS): override CORE_FLAGS :=

$(BUILD)/interpose/%.o: interpose/%.c Makefile | $(GENERATED)
	mkdir -p $(@D)
	$(CC) $(RECORDER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(CORE_FLAGS) $(RECORDER_LTO) -MMD -MP -c $< -o $@

$(BUILD)/interpose/%.o: interpose/%.S Makefile $(GENERATED)
	mkdir -p $(@D)
	$(CC) -Iinterpose -I$(BUILD)/generated -MMD -MP -c $< -o $@

$(BUILD)/generated/api_tables.o: $(BUILD)/generated/api_tables.c Makefile
	$(CC) $(RECORDER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(RECORDER_LTO) -MMD -MP -c $< -o $@

# A sanitizer's own symbols come from the program, so only such a build may leave any undefined.
NO_UNDEFINED_SYMBOLS := -Wl,-z,defs
$(BUILD)/librefaudit.so: $(RECORDER_OBJECTS) interpose/entry/exports_$(MACHINE).map scripts/hide_from_musl.py
	$(CC) -shared $(CFLAGS) $(RECORDER_LTO) $(LDFLAGS) -Wl,-soname,librefaudit.so \
		-Wl,--version-script=interpose/entry/exports_$(MACHINE).map,-z,now,-z,nodelete,-Bsymbolic,--as-needed \
		$(if $(CORE_FLAGS),,$(NO_UNDEFINED_SYMBOLS)) $(RECORDER_OBJECTS) -ldl -lpthread -o $@
	$(PYTHON) -B scripts/hide_from_musl.py $@

$(BUILD)/report/%.o: report/%.c Makefile | $(GENERATED)
	mkdir -p $(@D)
	$(CC) $(REPORTER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/report/render/html.o: $(wildcard report/render/page/*) $(filter %.js,$(CHART_JS))
$(BUILD)/report/gate/suppressions.o: $(wildcard report/gate/*.supp)

$(BUILD)/refaudit: $(REPORTER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(REPORTER_LIBRARIES) -o $@

-include $(RECORDER_OBJECTS:.o=.d) $(REPORTER_OBJECTS:.o=.d)

$(BUILD)/demo: examples/demo.c
	mkdir -p $(@D)
	$(CC) -g $< -lOpenCL -o $@

# The demo leaks on purpose, so the gate's status is the one to expect.
demo: all $(BUILD)/demo ## run a program that leaks, and show its report
	$(BUILD)/refaudit run -- $(BUILD)/demo; test $$? = 23

test: all ## run all tests
	REFAUDIT_BUILD=$(BUILD) $(TEST_PYTHON) -B -m pytest -q -rsfE -n auto -p no:cacheprovider \
		$(PYTEST_FLAGS) tests

check: demo ## run the demo and the quick tests
	$(MAKE) test PYTEST_FLAGS="-m quick"

$(BUILD)/fuzz: tests/report/fuzz.c $(REPORTER_SOURCES) $(wildcard common/*.h report/*/*.h) | $(GENERATED)
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(REPORTER_FLAGS) -w \
		$(filter-out report/cli/main.c,$(filter %.c,$^)) $(REPORTER_LIBRARIES) -o $@

test-sycl: all ## install DPC++, and run its tests
	scripts/install-toolchains.sh dpcpp dpcpp-2025.1 dpcpp-2025.2
	$(MAKE) test PYTEST_FLAGS="-k 'sycl or unified'"

bench: all ## measure the cost
	REFAUDIT_BUILD=$(BUILD) $(TEST_PYTHON) -B tests/bench/benchmark.py $(BENCH_FLAGS)

FUZZ_READER ?= ledgers
FUZZ_SECONDS ?= 600
fuzz: $(BUILD)/fuzz ## fuzz one reader, which FUZZ_READER names
	mkdir -p $(BUILD)/corpus/$(FUZZ_READER)
	FUZZ_READER=$(FUZZ_READER) setarch -R $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$(FUZZ_READER) tests/samples/$(FUZZ_READER)

lint: all ## check format, types and layers
	$(PYTHON) -B scripts/check_layers.py $(BUILD)
	RECORDER_FLAGS='$(RECORDER_FLAGS)' REPORTER_FLAGS='$(subst ',,$(REPORTER_FLAGS))' scripts/lint.sh

$(BUILD)/refaudit.pc: integrations/refaudit.pc.in Makefile
	mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@

# The manual keeps the layout of the source tree, and has the files that its pages link to.
MANUAL = README.md LICENSE $(wildcard docs/*.md docs/*.png docs/*.json docs/*.1 examples/cmake/*) \
	$(sort $(shell grep -ohE '].\.\./[a-z_/]+\.[a-z]+' docs/*.md | cut -c6-))
# Each is source:destination.
INSTALLED = $(BUILD)/refaudit:bin/refaudit $(BUILD)/librefaudit.so:lib/librefaudit.so \
	$(BUILD)/refaudit.pc:share/pkgconfig/refaudit.pc docs/refaudit.1:share/man/man1/refaudit.1 \
	integrations/refaudit-config.cmake:lib/cmake/refaudit/refaudit-config.cmake \
	integrations/completions/refaudit.bash:share/bash-completion/completions/refaudit \
	integrations/completions/_refaudit:share/zsh/vendor-completions/_refaudit \
	$(foreach file,$(wildcard include/*),$(file):$(file)) \
	$(foreach file,$(MANUAL),$(file):share/doc/refaudit/$(file)) \
	$(foreach file,integrations/pytest_refaudit.py docs/report.schema.json report/gate/stock.supp \
		examples/demo.c,$(file):share/refaudit/$(notdir $(file)))
DESTINATION = $(DESTDIR)$(PREFIX)

install: all $(BUILD)/refaudit.pc ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	for pair in $(INSTALLED); do \
		install -D -m 644 "$${pair%:*}" "$(DESTINATION)/$${pair##*:}" || exit; \
	done
	chmod 755 "$(DESTINATION)/bin/refaudit"

uninstall: ## remove what install put there
	for pair in $(INSTALLED); do rm -f "$(DESTINATION)/$${pair##*:}" || exit; done
	for folder in share/doc/refaudit share/refaudit lib/cmake/refaudit; do \
		[ ! -d "$(DESTINATION)/$$folder" ] || find "$(DESTINATION)/$$folder" -type d -empty -delete; \
	done

PORTABLE = $(BUILD)/refaudit-$(VERSION)-linux-$(MACHINE)
portable: ## make an archive that runs on glibc 2.28 and later; needs micromamba
	MAKE='$(MAKE)' scripts/packaging/make-portable.sh $(BUILD)/portable $(PORTABLE)

wheel: portable ## make a wheel of that archive's files
	$(PYTHON) -B scripts/packaging/wheel_backend.py $(PORTABLE) manylinux_2_28_$(MACHINE) $(BUILD)

deb: all ## make a Debian package
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb
	scripts/packaging/make-deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

dist: ## make an archive of the source
	mkdir -p $(BUILD)
	git archive --prefix=refaudit-$(VERSION)/ -o $(BUILD)/refaudit-$(VERSION).tar.gz HEAD

clean: ## remove all that was built
	rm -rf $(BUILD)
