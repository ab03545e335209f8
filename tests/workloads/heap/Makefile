# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that the guest tests of `mem --malloc` profile.

O ?= ../../../build/heap
FLAGS := -D_GNU_SOURCE -O2 -fno-builtin -fno-optimize-sibling-calls -Wall -Wno-use-after-free \
	-Wl,--build-id
COMPILE = $(CC) -std=gnu2x $(FLAGS) -o $@ $(filter %.c,$^)
COMPILE_CXX = $(CXX) -std=gnu++20 $(FLAGS) -Wno-mismatched-new-delete -o $@ $(filter %.cc,$^)
PIE := -fPIE -pie
CXX := /usr/bin/g++
SHARED := -fPIC -shared

# A cross compiler builds only the programs that depend on libc alone.
PROGRAMS := c_api simple simple-static bump bump-inlined bump-stripped bump-symbolic.so \
	bump-symbolic shim.so loader loader-plugin.so sparse
ifneq ($(filter $(shell uname -m)-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += c_api-musl c_api-jemalloc simple-hidden simple-asan operators operators-forward operators-pool \
	loader-jemalloc.so $(if $(filter x86_64,$(shell uname -m)),compat)
endif

.PHONY: all
.DELETE_ON_ERROR:

all: $(addprefix $(O)/,$(PROGRAMS))
$(addprefix $(O)/,$(PROGRAMS)): imports.h allocation_counts.h Makefile | $(O)

$(O)/%: %.c
	$(COMPILE) $(PIE) -pthread

$(O)/c_api-musl: c_api.c
	musl-gcc -std=gnu2x $(FLAGS) -o $@ $<

$(O)/c_api-jemalloc: c_api.c
	$(COMPILE) -no-pie -l:libjemalloc_pic.a -pthread -lm

$(O)/simple-hidden: simple.c
	$(COMPILE) -no-pie -s -Wl,--exclude-libs,ALL -l:libjemalloc_pic.a -pthread -lm

$(O)/simple-static: simple.c
	$(COMPILE) -static

$(O)/simple-asan: simple.c
	/usr/bin/gcc -std=gnu2x $(FLAGS) -fsanitize=address -o $@ $<

$(O)/bump-inlined: bump.c
	$(COMPILE) $(PIE) -DINLINE

$(O)/bump-stripped: bump.c
	$(COMPILE) $(PIE) -s

$(O)/bump-symbolic.so: bump.c
	$(COMPILE) $(SHARED) -fno-semantic-interposition -Wl,-Bsymbolic,-soname,$(@F)

$(O)/bump-symbolic: $(O)/bump-symbolic.so
	$(CC) $(PIE) -o $@ $(filter %.so,$^) -Wl,-rpath,'$$ORIGIN'

$(O)/shim.so: shim.c
	$(COMPILE) $(SHARED)

$(O)/loader-plugin.so: loader.c
	$(COMPILE) $(SHARED) -DLIBRARY

$(O)/loader-jemalloc.so: loader.c
	$(COMPILE) $(SHARED) -DLIBRARY -l:libjemalloc.so.2

$(O)/operators: operators.cc
	$(COMPILE_CXX) $(PIE)

$(O)/operators-forward: operators.cc replaced_new.cc
	$(COMPILE_CXX) $(PIE) -DFORWARD

$(O)/operators-pool: operators.cc replaced_new.cc
	$(COMPILE_CXX) $(PIE)

$(O)/compat: compat.c
	$(COMPILE) $(PIE) -m32 -nostdlib -Wl,-e,start_program /usr/lib32/libc.so.6

$(O):
	mkdir -p $@
