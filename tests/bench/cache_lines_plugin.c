// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A QEMU plugin for a one-CPU x86-64 guest. For each window that a workload marks, it appends one
 * line to the file in its argument "output": the median numbers of instructions, distinct code
 * lines and distinct data lines of a kernel entry, from leaving user mode to returning to it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/window.h"
#include "qemu_plugin_api.h"

#define LINE_SIZE 64
#define SET_SIZE 65536 /* slots in a set of lines; an entry may touch half as many */
#define MAX_ENTRIES 65536
#define READS_AND_WRITES 3

const int qemu_plugin_version = 4;

enum metric {
	INSTRUCTIONS,
	CODE_LINES,
	DATA_LINES,
	NR_METRICS
};

static FILE *output;
static bool in_window;
static size_t entry_count;
static uint32_t counts[NR_METRICS][MAX_ENTRIES];

/* Counts the line of @address in @metric, unless the current entry has touched it already. */
static void count_line(enum metric metric, uint64_t address)
{
	static struct {
		uint64_t line;
		uint32_t *count; /* identifies the entry; slots of earlier entries are free */
	} sets[NR_METRICS][SET_SIZE];
	uint32_t *count = &counts[metric][entry_count];

	if (!counts[INSTRUCTIONS][entry_count] || *count >= SET_SIZE / 2)
		return;
	for (uint64_t line = address / LINE_SIZE, i = line * 0x9e3779b97f4a7c15 >> 48;; i++) {
		auto slot = &sets[metric][i % SET_SIZE];

		if (slot->count == count && slot->line == line)
			return;
		if (slot->count != count) {
			*slot = (typeof(*slot)){ line, count };
			++*count;
			return;
		}
	}
}

static void on_kernel_instruction(unsigned int cpu, void *address)
{
	if (!in_window)
		return;
	counts[INSTRUCTIONS][entry_count]++;
	count_line(CODE_LINES, (uintptr_t)address);
}

static void on_kernel_access(unsigned int cpu, uint32_t info, uint64_t address, void *data)
{
	count_line(DATA_LINES, address);
}

static void on_user_block(unsigned int cpu, void *data)
{
	if (counts[INSTRUCTIONS][entry_count] && ++entry_count == MAX_ENTRIES)
		abort();
}

static int compare_counts(const void *left, const void *right)
{
	return (int)(*(const uint32_t *)left - *(const uint32_t *)right);
}

static void on_window_marker(unsigned int cpu, void *data)
{
	static size_t first_entry;

	in_window = !in_window;
	if (in_window)
		return;
	for (int metric = 0; metric < NR_METRICS; metric++) {
		qsort(counts[metric] + first_entry, entry_count - first_entry, sizeof(uint32_t),
		      compare_counts);
		fprintf(output, "%u ", counts[metric][(first_entry + entry_count) / 2]);
	}
	fputc('\n', output);
	fflush(output);
	first_entry = entry_count;
}

static void instrument_block(uint64_t id, void *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		void *insn = qemu_plugin_tb_get_insn(block, i);
		uint64_t address = qemu_plugin_insn_vaddr(insn), code = 0;

		if ((int64_t)address < 0) {
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_kernel_instruction, 0,
							       (void *)address);
			qemu_plugin_register_vcpu_mem_cb(insn, on_kernel_access, 0,
							 READS_AND_WRITES, NULL);
			continue;
		}
		if (!i)
			qemu_plugin_register_vcpu_tb_exec_cb(block, on_user_block, 0, NULL);
		qemu_plugin_insn_data(insn, &code, sizeof(code));
		if (code == ((uint64_t)WINDOW_MARKER << 24 | 0x801f0f))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_window_marker, 0, NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc == 1 && !strncmp(argv[0], "output=", strlen("output=")))
		output = fopen(argv[0] + strlen("output="), "w");
	qemu_plugin_register_vcpu_tb_trans_cb(id, instrument_block);
	return !output;
}
