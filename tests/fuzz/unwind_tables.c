// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fuzzes unwind table validation, and the module's unwinder on each table that passes it. The bytes
 * of the table also serve as the stack and the code.
 */
#include "fuzz.h"
#include "common/unwind_walk.h"

#define MAX_STEPS 64

static int read_word(void *table, __u64 address, __u64 *word)
{
	memcpy(word, (char *)table + address % (kflame_table_get_size(table) - 7), sizeof(*word));
	return address % 97 != 0;
}

static enum kflame_unwind_status find_frame_rule(void *context, __u64 address,
						 struct kflame_frame_rule *frame_rule)
{
	const struct kflame_table *table = context;
	const struct kflame_rule *rule =
		kflame_table_find_rule(table, table->start + address % 65536);

	*frame_rule =
		(struct kflame_frame_rule){ address | 1, rule ? *rule : (struct kflame_rule){} };
	return address % 89 ? KFLAME_UNWIND_CONTINUE : KFLAME_UNWIND_NO_MAPPING;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct kflame_unwind_ops unwind_ops = { read_word, read_word,
							     find_frame_rule };
	__cleanup_free struct kflame_table *table = xmemdup(data, size, size);
	struct kflame_regs regs = { .valid_mask = KFLAME_ALL_REGS, .interrupted = 1 };
	struct kflame_frame_rule frame_rule;

	if (!kflame_table_is_valid(table, size))
		return 0;
	for (int i = 0; i < KFLAME_NR_REGS; i++)
		read_word(table, size - 8ULL * i, &regs.r[i]);
	for (int i = 0;
	     i < MAX_STEPS && !find_frame_rule(table, kflame_get_lookup_pc(&regs), &frame_rule);
	     i++)
		if (kflame_unwind_frame(&unwind_ops, table, &regs, &frame_rule, 0))
			break;
	return 0;
}
