/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds a live process as the module does, using the unwind tables of its mapped files. */
#ifndef TESTS_PROCESS_UNWINDER_H
#define TESTS_PROCESS_UNWINDER_H

#include <sys/uio.h>

#include "elf_fixture.h"
#include "common/unwind_walk.h"

#define MAX_MAPPINGS 64
#define MAX_DEPTH 64

struct mapping {
	u64 start;
	u64 end;
	u64 offset; /* file offset that is mapped at @start */
	struct object object;
};

struct process {
	pid_t pid;
	u64 initial_sp;
	struct mapping mappings[MAX_MAPPINGS];
	size_t nr_mappings;
};

/* The result of unwinding one stack. Index 0 is the innermost frame. */
struct walk {
	u64 pcs[MAX_DEPTH]; /* addresses from kflame_get_lookup_pc() */
	u64 frames[MAX_DEPTH]; /* frames from kflame_encode_frame() */
	size_t depth;
	enum kflame_unwind_status status;
	u32 rule_kind_mask; /* one bit for each enum kflame_rule_kind that was found */
};

static bool process_read_memory(const struct process *process, u64 address, void *buffer,
				size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)address, size };

	return process_vm_readv(process->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static int process_read_word(void *context, __u64 address, __u64 *word)
{
	return process_read_memory(context, address, word, sizeof(*word));
}

/* Adds the mapping on @line of /proc/PID/maps, if it is executable and is a file or the vDSO. */
static void process_add_mapping(struct process *process, const char *line)
{
	struct mapping *mapping = &process->mappings[process->nr_mappings];
	char permissions[5], path[PATH_MAX];

	assert_true(process->nr_mappings < MAX_MAPPINGS);
	if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %4095[^\n]", &mapping->start, &mapping->end,
		   permissions, &mapping->offset, path) != 5 ||
	    permissions[2] != 'x')
		return;
	if (*path == '/') {
		object_init_from_path(&mapping->object, path);
		process->nr_mappings++;
	} else if (!strcmp(path, "[vdso]")) {
		char *image __cleanup_free = xmalloc(mapping->end - mapping->start);
		size_t size = mapping->end - mapping->start;

		assert_true(process_read_memory(process, mapping->start, image, size));
		object_init(&mapping->object, elf_memory(image, size));
		process->nr_mappings++;
	}
}

static void process_init(struct process *process, pid_t pid)
{
	char *path __cleanup_free = xasprintf("/proc/%d/maps", pid), *line __cleanup_free = NULL;
	FILE *maps = fopen(path, "r");
	size_t size = 0;

	assert_non_null(maps);
	*process = (struct process){ .pid = pid };
	while (getline(&line, &size, maps) > 0)
		process_add_mapping(process, line);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): __cleanup_free frees the line */
	fclose(maps);
}

static void process_deinit(struct process *process)
{
	while (process->nr_mappings)
		object_deinit(&process->mappings[--process->nr_mappings].object);
}

static enum kflame_unwind_status process_find_frame_rule(void *context, __u64 address,
							 struct kflame_frame_rule *frame_rule)
{
	const struct process *process = context;

	for (size_t i = 0; i < process->nr_mappings; i++) {
		const struct mapping *mapping = &process->mappings[i];
		u64 offset = address - mapping->start + mapping->offset;

		if (address < mapping->start || address >= mapping->end)
			continue;
		frame_rule->frame = kflame_encode_frame(KFLAME_FIRST_ID + i, offset);
		frame_rule->rule = object_get_rule(&mapping->object, offset);
		return KFLAME_UNWIND_CONTINUE;
	}
	return KFLAME_UNWIND_NO_MAPPING;
}

static void process_walk_stack(struct process *process, struct kflame_regs regs, struct walk *walk)
{
	static const struct kflame_unwind_ops unwind_ops = { process_read_word, process_read_word,
							     process_find_frame_rule };
	struct kflame_frame_rule frame_rule;

	*walk = (struct walk){};
	while (!walk->status) {
		u64 pc = kflame_get_lookup_pc(&regs);

		assert_true(walk->depth < MAX_DEPTH);
		walk->status = process_find_frame_rule(process, pc, &frame_rule);
		if (walk->status)
			break;
		walk->rule_kind_mask |= 1U << frame_rule.rule.kind;
		walk->status = kflame_unwind_frame(&unwind_ops, process, &regs, &frame_rule,
						   process->initial_sp);
		walk->pcs[walk->depth] = pc;
		walk->frames[walk->depth] = frame_rule.frame;
		walk->depth += !!frame_rule.frame;
	}
}

/* Returns the name of the function that contains @frame, or "?" if it has no symbol. */
static const char *process_get_function_name(const struct process *process, u64 frame)
{
	const struct mapping *mapping =
		&process->mappings[kflame_get_frame_id(frame) - KFLAME_FIRST_ID];
	u64 start;

	return symtab_find(mapping->object.symtab, kflame_get_frame_offset(frame), &start) ?: "?";
}

#endif
