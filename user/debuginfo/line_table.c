// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs DWARF line number programs, versions 2 to 5, and looks up rows by address. */
#include "debuginfo/line_table.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/error.h"

/* The state machine of DWARF 5, section 6.2, with only the registers that a row keeps. */
struct line_program {
	struct cursor code;
	const u8 *operand_counts; /* operand count of each standard opcode, from opcode 1 */
	u8 instruction_size;
	int line_base;
	u8 line_range;
	u8 opcode_base;

	struct line_row row;
	size_t first_row; /* index of the current sequence's first row */
};

static const struct line_row initial_row = { .file = 1, .line = 1 };

static bool parse_header(struct line_program *program, struct elf_span section, u64 offset)
{
	struct cursor cursor = cursor_create(section.data, section.size), header;
	size_t offset_size = 4;
	u64 length, version;

	cursor_read_bytes(&cursor, offset);
	length = cursor_read_fixed(&cursor, offset_size);
	if (length == UINT32_MAX) {
		offset_size = 8;
		length = cursor_read_fixed(&cursor, offset_size);
	}
	program->code = cursor_split(&cursor, length);
	version = cursor_read_fixed(&program->code, 2);
	if (version >= 5)
		cursor_read_bytes(&program->code, 2); /* address_size, segment_selector_size */
	header = cursor_split(&program->code, cursor_read_fixed(&program->code, offset_size));
	program->instruction_size = cursor_read_fixed(&header, 1);
	if (version >= 4)
		cursor_read_bytes(&header, 1); /* maximum_operations_per_instruction */
	cursor_read_bytes(&header, 1); /* default_is_stmt */
	program->line_base = (int)(cursor_read_fixed(&header, 1) ^ 0x80) - 0x80;
	program->line_range = cursor_read_fixed(&header, 1);
	program->opcode_base = cursor_read_fixed(&header, 1);
	program->operand_counts = cursor_read_bytes(&header, program->opcode_base - 1ULL);
	return !header.failed && version >= 2 && version <= 5 && program->line_range;
}

static void end_sequence(struct line_table *table, struct line_program *program)
{
	size_t first = program->first_row, count = table->rows.count - first;
	u64 end = program->row.address, start = count ? table->rows.items[first].address : end;

	if (start < end && !is_tombstone_address(start))
		*array_push(&table->sequences) = (struct line_sequence){ start, end, first, count };
	else
		table->rows.count = first;
	if (is_tombstone_address(start))
		table->discarded_end = MAX(table->discarded_end, end - start);
	program->first_row = table->rows.count;
	program->row = initial_row;
}

static void run_extended_opcode(struct line_table *table, struct line_program *program)
{
	struct cursor operands = cursor_split(&program->code, cursor_read_uleb(&program->code));
	u8 opcode = cursor_read_fixed(&operands, 1);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(table, program);
	else if (opcode == DW_LNE_set_address)
		program->row.address =
			cursor_read_fixed(&operands, MIN(cursor_get_remaining(&operands), 8));
}

static void advance_address(struct line_program *program, u64 instruction_count)
{
	program->row.address += instruction_count * program->instruction_size;
}

static void run_opcode(struct line_table *table, struct line_program *program, u8 opcode)
{
	struct cursor *code = &program->code;

	if (opcode >= program->opcode_base) {
		u8 adjusted = opcode - program->opcode_base;

		advance_address(program, adjusted / program->line_range);
		program->row.line += program->line_base + adjusted % program->line_range;
		*array_push(&table->rows) = program->row;
		return;
	}
	switch (opcode) {
	case 0:
		run_extended_opcode(table, program);
		break;
	case DW_LNS_copy:
		*array_push(&table->rows) = program->row;
		break;
	case DW_LNS_advance_pc:
		advance_address(program, cursor_read_uleb(code));
		break;
	case DW_LNS_advance_line:
		program->row.line += cursor_read_sleb(code);
		break;
	case DW_LNS_set_file:
		program->row.file = cursor_read_uleb(code);
		break;
	case DW_LNS_const_add_pc:
		advance_address(program, (UINT8_MAX - program->opcode_base) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->row.address += cursor_read_fixed(code, 2);
		break;
	default:
		for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_read_uleb(code);
	}
}

static int compare_sequences(const void *left, const void *right)
{
	const struct line_sequence *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->first_row, b->first_row);
}

/*
 * Merges the sorted sequences of @table that overlap. Those with equal bounds are functions that
 * the linker folded into one, and the first is kept. For other overlaps it is unknown which
 * sequence is live, so the merged one has no rows.
 */
static void merge_overlapping_sequences(struct line_table *table)
{
	size_t kept_count = 0;

	array_for_each(sequence, &table->sequences) {
		struct line_sequence *last =
			kept_count ? &table->sequences.items[kept_count - 1] : NULL;

		if (!last || sequence->start >= last->end) {
			table->sequences.items[kept_count++] = *sequence;
		} else if (sequence->start != last->start || sequence->end != last->end) {
			last->end = MAX(last->end, sequence->end);
			last->row_count = 0;
		}
	}
	table->sequences.count = kept_count;
}

int line_table_read(struct line_table *table, struct elf_span section, u64 offset)
{
	struct line_program program = { .row = initial_row };

	table->rows.count = table->sequences.count = 0;
	table->discarded_end = 0;
	if (!parse_header(&program, section, offset))
		return fail("the line table at offset %#llx has an invalid header", offset);
	while (cursor_get_remaining(&program.code))
		run_opcode(table, &program, cursor_read_fixed(&program.code, 1));
	array_sort(&table->sequences, compare_sequences);
	merge_overlapping_sequences(table);
	return program.code.failed ? fail("the line table at offset %#llx is truncated", offset) :
				     0;
}

void line_table_deinit(struct line_table *table)
{
	array_deinit(&table->rows);
	array_deinit(&table->sequences);
}

static int compare_address_to_sequence(const void *key, const void *element)
{
	const struct line_sequence *sequence = element;
	u64 address = *(const u64 *)key;

	return address < sequence->start ? -1 : address >= sequence->end;
}

static const struct line_sequence *find_sequence(const struct line_table *table, u64 address)
{
	if (!table->sequences.count)
		return NULL;
	return bsearch(&address, table->sequences.items, table->sequences.count,
		       sizeof(*table->sequences.items), compare_address_to_sequence);
}

/* Of several rows at one address, the last applies. */
const struct line_row *line_table_find_row(const struct line_table *table, u64 address)
{
	const struct line_sequence *sequence = find_sequence(table, address);
	const struct line_row *row;

	if (!sequence || !sequence->row_count)
		return NULL;
	row = table->rows.items + sequence->first_row;
	for (size_t count = sequence->row_count; count > 1; count -= count / 2)
		if (row[count / 2].address <= address)
			row += count / 2;
	return row;
}

bool line_table_covers_function(const struct line_table *table, u64 start, u64 end)
{
	const struct line_row *row = line_table_find_row(table, start);

	return row && row->address == start && end <= find_sequence(table, start)->end;
}
