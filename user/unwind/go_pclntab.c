// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes the function records of Go's pclntab, and converts their pcsp tables to unwind rules. */
#include "unwind/go_pclntab.h"

#include "arch/native.h"
#include "unwind/go_module.h"

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define MAX_PROGRAM_SIZE 65536

static struct cursor create_table_cursor(const struct go_table *table, u64 offset)
{
	struct cursor cursor = cursor_create(table->data, table->size);

	cursor_read_bytes(&cursor, offset);
	return cursor;
}

void go_table_init(struct go_table *table, const struct elf_file *file)
{
	struct go_module module;
	u64 text_offset;

	*table = (struct go_table){};
	if (!go_module_find(&module, file) ||
	    !elf_file_get_offset(file, module.text, PF_X, &text_offset))
		return;
	*table = (struct go_table){
		.data = xmemdup(module.table.data, module.table.size, module.table.size + 1),
		.size = module.table.size,
		.count = module.header.nr_functions,
		.text_offset = text_offset,
		.names_offset = module.header.names,
		.programs_offset = module.header.programs,
		.functions_offset = module.header.functions,
		.flags_offset = module.header.magic == GO_MAGIC_1_18 ? 37 : 41,
	};
}

void go_table_deinit(struct go_table *table)
{
	free(table->data);
}

bool go_function_read(const struct go_table *table, size_t index, struct go_function *function)
{
	struct cursor entry = create_table_cursor(table, table->functions_offset + 8 * index),
		      record, name;
	u64 start = cursor_read_fixed(&entry, 4),
	    record_offset = table->functions_offset + cursor_read_fixed(&entry, 4);
	u64 end = cursor_read_fixed(&entry, 4), program_offset;

	record = create_table_cursor(table, record_offset + 4);
	name = create_table_cursor(table, table->names_offset + cursor_read_fixed(&record, 4));
	cursor_read_bytes(&record, 8);
	program_offset = cursor_read_fixed(&record, 4);
	record = create_table_cursor(table, record_offset + table->flags_offset);
	*function = (struct go_function){
		.offset = table->text_offset + start,
		.size = end - start,
		.name = (const char *)name.position,
		.program = create_table_cursor(table, table->programs_offset + program_offset),
		.flags = cursor_read_fixed(&record, 1),
	};
	function->program.end =
		function->program.position +
		(program_offset ? MIN(cursor_get_remaining(&function->program), MAX_PROGRAM_SIZE) :
				  0);
	return start < end && !entry.failed && !record.failed && !name.failed;
}

/*
 * Returns whether a signal handler injects calls to @function. Its return address can then be any
 * instruction, not only one after a call.
 */
static bool is_injected_call(const struct go_function *function)
{
	return !strcmp(function->name, "runtime.asyncPreempt") ||
	       !strcmp(function->name, "runtime.sigpanic");
}

void go_function_emit_rows(const struct go_function *function, const struct row_sink *sink,
			   struct kflame_rule *last_rule)
{
	struct cursor program = function->program;
	u64 offset = sink->start;
	u32 frame_size = -1;

	*last_rule = (struct kflame_rule){ .kind = KFLAME_RULE_NONE };
	/* mcall switches from a goroutine to the scheduler's stack, where it has no caller. */
	if ((function->flags & FLAG_TOP_FRAME) || !strcmp(function->name, "runtime.mcall"))
		last_rule->kind = KFLAME_RULE_ROOT;
	else if (function->flags & FLAG_WRITES_SP || is_injected_call(function))
		last_rule->kind = KFLAME_RULE_UNSUPPORTED;

	/* Each entry is a zigzag-encoded frame size delta and the code length that it covers. */
	while (!last_rule->kind && offset < sink->end) {
		u32 delta = cursor_read_uleb(&program), length = cursor_read_uleb(&program);
		struct kflame_rule rule;

		if (!delta || !length)
			break;
		frame_size += delta >> 1 ^ -(delta & 1);
		rule = native_get_go_rule(frame_size);
		sink->add_row(sink->context, offset, &rule);
		offset += (u64)length * NATIVE_GO_PC_QUANTUM;
	}
	if (offset < sink->end)
		sink->add_row(sink->context, offset, last_rule);
}
