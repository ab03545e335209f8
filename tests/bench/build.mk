# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the benchmarks' C programs, linked with the tool's objects. Run it from the top of the
# checkout.

include Makefile

BENCH_PROGRAMS := generate_archive generate_large_recording print_frames unwind_table_size

$(BENCH_PROGRAMS:%=$(O)/%): $(O)/%: $(O)/tests/bench/%.o $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(TOOL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard $(O)/tests/bench/*.d)

$(O)/cache_lines_plugin.so: tests/bench/cache_lines_plugin.c tests/bench/qemu_plugin_api.h \
		tests/workloads/window.h
	$(CC) -std=gnu23 $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $<

# tests/workloads/Makefile builds the objects of the tree workload. The module's headers come last,
# because user/ has a directory of the same name as one of theirs.
$(O)/native_walk-%: $(O)/workloads/tree-%.o tests/bench/native_walk.c tests/bench/kernel_shim.h \
		$(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(TOOL_CPPFLAGS) -Ikmod -Ikmod/arch/x86 $(if $(filter %-fp,$@),-DWALK_FRAME_POINTERS) \
		$(TOOL_CFLAGS) $(TOOL_LDFLAGS) -o $@ $(filter %.c %.o,$^) $(LIBS)
