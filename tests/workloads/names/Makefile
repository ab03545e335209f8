# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that tests/guest/symbols profiles. A program is skipped if its compiler is absent.

O ?= ../../../build/names
FLAGS := -std=gnu2x -D_GNU_SOURCE -I.. -O2 -g -fno-optimize-sibling-calls -Wall -fPIE -pie \
	-Wl,--build-id
if_installed = $(if $(shell command -v $(1)),$(2))

LINKERS := bfd $(call if_installed,ld.lld,lld) $(call if_installed,ld.mold,mold)
LINKED := $(foreach linker,$(LINKERS),$(addprefix linked-$(linker).,pie no-pie static))
PROGRAMS := bpf hot-library.so inlined jit leaderless libraries other stripped $(LINKED) \
	$(call if_installed,musl-gcc,musl) $(call if_installed,go,go-full go-stripped) \
	$(call if_installed,rustc,rust) $(call if_installed,javac,Spin.class)

.PHONY: all
.DELETE_ON_ERROR:

all: $(addprefix $(O)/,$(PROGRAMS))

$(O)/%: %.c | $(O)
	$(CC) $(FLAGS) -o $@ $< -pthread

$(O)/linked-%: inlined.c | $(O)
	$(CC) $(FLAGS) -fuse-ld=$(basename $*) $(subst .,-,$(suffix $*)) -o $@ $<

$(O)/other: inlined.c | $(O)
	$(CC) $(FLAGS) -Drun_hot_loop=run_other_loop -o $@ $<

$(O)/stripped: $(O)/inlined
	objcopy --only-keep-debug $< $@.dbg
	strip -o $@ $<

$(O)/hot-library.so: libraries.c | $(O)
	$(CC) $(FLAGS) -DLIBRARY -shared -fPIC -o $@ $<

$(O)/musl: handler.c | $(O)
	musl-gcc $(FLAGS) -static -o $@ $<

$(O)/go-full: spin.go | $(O)
	GOCACHE=$(abspath $(O))/go-cache go build -o $@ $<

$(O)/go-stripped: spin.go $(O)/go-full
	GOCACHE=$(abspath $(O))/go-cache go build -ldflags='-s -w' -o $@ $<

$(O)/rust: spin.rs | $(O)
	MAKEFLAGS= rustc -O -g -o $@ $<

$(O)/Spin.class: Spin.java | $(O)
	javac -d $(O) $<

$(O):
	mkdir -p $@
