# SPDX-License-Identifier: GPL-2.0-or-later
# The programs of tests/guest/stacks/test_stack_oracle.py. graph-PROGRAM.json is the call graph of
# PROGRAM.

O ?= ../../../build/oracle
OBJDUMP := $(CROSS_COMPILE)objdump
FLAGS := -D_GNU_SOURCE -I. -I.. -O2 -fomit-frame-pointer -fexceptions -Wall -Wl,--build-id -static
DYNAMIC_FLAGS := -D_GNU_SOURCE -I.. -O2 -fno-optimize-sibling-calls -Wall -fPIE -pie
HEADERS := runtime.h ../workload.h Makefile
get_graphs = $(patsubst %,$(O)/graph-%.json,$(1))
if_installed = $(if $(shell command -v $(1)),$(2))

.PHONY: programs runtimes
.DELETE_ON_ERROR:
.SECONDARY:

# There is no C++ cross compiler.
programs: $(call get_graphs,c-1 $(if $(CROSS_COMPILE),,cxx-2 no-rules-3)) $(O)/move_text-bfd \
	$(if $(CROSS_COMPILE),,$(O)/mock_jvm $(call if_installed,ld.lld,$(O)/move_text-lld))
runtimes: $(call get_graphs,c-4 cxx-5 cxx-6 $(call if_installed,musl-gcc,musl-7) \
	$(call if_installed,go,go) $(call if_installed,rustc,rust)) \
	$(call if_installed,javac,$(O)/Oracle.class)

$(O)/graph-%.json: $(O)/% extract_call_graph.py
	/usr/bin/python3 extract_call_graph.py $(OBJDUMP) $< >$@

$(O)/seed-%.c: generate_program.py | $(O)
	/usr/bin/python3 $< $* >$@

$(O)/c-%: $(O)/seed-%.c $(HEADERS)
	$(CC) $(FLAGS) -o $@ $<

$(O)/cxx-%: $(O)/seed-%.c $(HEADERS)
	$(CXX) $(FLAGS) -x c++ -o $@ $<

$(O)/no-rules-%: $(O)/seed-%.c $(HEADERS)
	$(CC) $(FLAGS) -DNO_UNWINDER -fno-exceptions -fno-asynchronous-unwind-tables \
		-fno-unwind-tables -fno-omit-frame-pointer -o $@ $<

$(O)/musl-%: $(O)/seed-%.c $(HEADERS)
	musl-gcc $(FLAGS) -DNO_UNWINDER -fno-exceptions -o $@ $<

$(O)/go: oracle.go | $(O)
	GOCACHE=$(abspath $(O))/../names/go-cache go build -o $@ $<

$(O)/rust: oracle.rs | $(O)
	MAKEFLAGS= rustc -O -C target-feature=+crt-static -C relocation-model=static -o $@ $<

$(O)/Oracle.class: Oracle.java | $(O)
	javac -d $(O) $<

$(O)/move_text-%: move_text.c ../workload.h | $(O)
	$(CC) $(DYNAMIC_FLAGS) -fuse-ld=$* -o $@ $<

$(O)/mock_jvm: mock_jvm.c ../workload.h | $(O)
	$(CC) $(DYNAMIC_FLAGS) -o $@ $<

$(O):
	mkdir -p $@
