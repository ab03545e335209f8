# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that guest tests and the benchmark profile.

O ?= ../../build/workloads

# Every call in the source stays a call, so that tests know the exact stacks. Debian's cross
# compiler knows C23 only as gnu2x.
FLAGS := -std=gnu2x -D_GNU_SOURCE -I. -O2 -fomit-frame-pointer -fno-optimize-sibling-calls \
	-fno-reorder-blocks-and-partition -fno-align-functions -Wall -fPIE -pie -Wl,--build-id
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
COMMON := workload.h chains/chains.h Makefile | $(O)
NO_EH_FRAME := -fno-asynchronous-unwind-tables -fno-unwind-tables
FRAME_POINTERS := -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer

TREE := tree/tree.c tree/tree.h window.h $(COMMON)
TREE_FLAGS := $(filter-out -pie -Wl%,$(FLAGS)) -O1 -r

CALLBACKS := $(addprefix $(O)/,no-sections debug-frame frame-pointers)
ASSEMBLY := assembly/functions_$(MACHINE).S assembly/functions.h
# Each of these is built from the C file of the same name.
PROGRAMS := $(addprefix $(O)/,call_stacks calls corrupt_stack countdown event_loops init_section \
	kernel_entries late_dlopen many_mappings mmap_loop move_code netlink_fuzzer period_phases \
	plugin rename_self reserve_tables sleeps spin threads truncations unique_stacks waits)

.PHONY: tests bench trees window
.DELETE_ON_ERROR:
.SECONDARY:

tests: $(O)/compat $(PROGRAMS) $(CALLBACKS) $(addprefix $(O)/chains-,0-fp 1 2 3)
bench: $(O)/event_loops $(O)/chains-0 $(O)/chains-0-fp $(O)/unique_stacks
trees: $(O)/tree-$(KFLAME_SEED) $(O)/tree-$(KFLAME_SEED)-fp
window: trees $(O)/standard_library $(O)/standard_library-fp

$(O)/plugin: FLAGS += -shared -fPIC
$(O)/no-sections: FLAGS += -rdynamic
$(O)/debug-frame: FLAGS += $(NO_EH_FRAME) -g
$(O)/frame-pointers: FLAGS += $(NO_EH_FRAME) $(FRAME_POINTERS)

# Clears e_shoff, then e_shnum and e_shstrndx.
$(O)/no-sections: POSTPROCESS = \
	dd if=/dev/zero of=$@ bs=1 seek=40 count=8 conv=notrunc status=none && \
	dd if=/dev/zero of=$@ bs=1 seek=60 count=4 conv=notrunc status=none

$(O)/call_stacks: $(ASSEMBLY)

tests: $(O)/call_stacks.symbols
$(O)/call_stacks.symbols: $(O)/call_stacks
	$$($(CC) -print-prog-name=nm) $< >$@

ifeq ($(MACHINE),aarch64)
FLAGS += -mbranch-protection=standard
tests: $(O)/call_stacks-fp

$(O)/call_stacks-fp: call_stacks.c $(ASSEMBLY) $(COMMON)
	$(CC) $(FLAGS) $(NO_EH_FRAME) -fno-omit-frame-pointer -o $@ $(filter %.c %.S,$^)

$(O)/compat: assembly/compat_$(MACHINE).S $(COMMON)
	$(CC) -c -o $@ $<
	$$($(CC) -print-prog-name=objcopy) -O binary $@
	chmod +x $@
else
$(O)/compat: compat.c $(COMMON)
	$(CC) $(FLAGS) -m32 -nostdlib -static -o $@ $<
endif

$(PROGRAMS): $(O)/%: %.c $(COMMON)
	$(CC) $(FLAGS) -o $@ $(filter %.c %.S,$^)

$(CALLBACKS): callback.c $(COMMON)
	$(CC) $(FLAGS) -o $@ $<
	$(POSTPROCESS)

$(O)/seed-%.c: chains/generate.py | $(O)
	/usr/bin/python3 $< $* >$@

$(O)/chains-%-fp: $(O)/seed-%.c chains/chains.c $(COMMON)
	$(CC) $(FLAGS) $(FRAME_POINTERS) -o $@ $< chains/chains.c

$(O)/chains-%: $(O)/seed-%.c chains/chains.c $(COMMON)
	$(CC) $(FLAGS) -o $@ $< chains/chains.c

$(O)/tree-%.c: tree/generate.py | $(O)
	/usr/bin/python3 $< $* >$@

$(O)/tree-%-fp.o: $(O)/tree-%.c $(TREE)
	$(CC) $(TREE_FLAGS) $(FRAME_POINTERS) -o $@ $< tree/tree.c

$(O)/tree-%.o: $(O)/tree-%.c $(TREE)
	$(CC) $(TREE_FLAGS) -o $@ $< tree/tree.c

$(O)/tree-%: $(O)/tree-%.o
	$(CC) $(FLAGS) -o $@ $<

$(O)/standard_library-fp: FLAGS += $(FRAME_POINTERS)
$(O)/standard_library $(O)/standard_library-fp: standard_library.cc window.h $(COMMON)
	$(CXX) $(filter-out -std=% -fno-optimize-sibling-calls,$(FLAGS)) -o $@ $<

$(O):
	mkdir -p $@
