/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The encoding of stack frames, and the format of the unwind tables that userspace compiles from
 * call frame information (CFI) and loads into the module.
 */
#ifndef _UAPI_KFLAME_UNWIND_H
#define _UAPI_KFLAME_UNWIND_H

#include <linux/types.h>

#if defined(__aarch64__)
#include "arm64/rule.h"
#elif defined(__x86_64__)
#include "x86/rule.h"
#else
#error "unsupported architecture: kflame requires x86-64 or arm64"
#endif

/*
 * A frame is a code location encoded in 64 bits: a file offset in the low KFLAME_OFFSET_BITS bits,
 * and the file's ID above it. A caller's frame points at the last byte of its call instruction.
 * Code that belongs to no file is encoded as KFLAME_FRAME_ADDRESS plus the low KFLAME_ADDRESS_BITS
 * bits of its address. The module never writes a frame that is 0 or has KFLAME_FRAME_SYNTHETIC,
 * which is reserved for readers.
 */
#define KFLAME_OFFSET_BITS 36
#define KFLAME_FRAME_ADDRESS (1ULL << 63)
#define KFLAME_FRAME_SYNTHETIC (1ULL << 62)
#define KFLAME_FRAME_KERNEL (1ULL << 61) /* kernel code; combined with an address or an ID */
#define KFLAME_ADDRESS_BITS 57
#define KFLAME_MAX_ID ((1U << 25) - 1)

/*
 * Offsets in a kernel module are relative to the start of its text. Its __init text starts at this
 * offset.
 */
#define KFLAME_INIT_OFFSET (1ULL << 32)
/*
 * For code that the kernel generated, the address bits hold an offset of this many bits, and above
 * it a hash of the symbol name.
 */
#define KFLAME_GENERATED_BITS 20

/* The reserved file IDs. */
enum kflame_id {
	KFLAME_ID_HIDDEN = 1, /* replaces all kernel frames under KFLAME_HIDE_KERNEL */
	KFLAME_ID_KERNEL, /* the kernel image; offsets are relative to _stext */
	KFLAME_ID_VDSO,
	KFLAME_ID_UNKNOWN, /* code in no known mapping; the offset is 0 */
	KFLAME_ID_UPROBES, /* the kernel's out-of-line instructions and return trampoline */
	KFLAME_FIRST_ID, /* first ID for files and module loads; never reused in a session */
};

/*
 * Represents profiler code outside the module's text: its ftrace trampoline or, as the outermost
 * frame, the user stack of the session's owner. It is encoded like generated kernel code.
 */
#define KFLAME_FRAME_PROFILER (KFLAME_FRAME_KERNEL | KFLAME_FRAME_ADDRESS | 1)

/* Returns the frame for @offset in the file @id. */
static inline __u64 kflame_encode_frame(__u32 id, __u64 offset)
{
	return (__u64)id << KFLAME_OFFSET_BITS | offset;
}

static inline __u32 kflame_get_frame_id(__u64 frame)
{
	return (frame >> KFLAME_OFFSET_BITS) & KFLAME_MAX_ID;
}

static inline __u64 kflame_get_frame_offset(__u64 frame)
{
	return frame & ((1ULL << KFLAME_OFFSET_BITS) - 1);
}

/* Returns the frame for code at @address that belongs to no file. */
static inline __u64 kflame_encode_address_frame(__u64 address)
{
	return KFLAME_FRAME_ADDRESS | (address & ((1ULL << KFLAME_ADDRESS_BITS) - 1));
}

/* Returns the sign-extended address in @frame, which must have KFLAME_FRAME_ADDRESS. */
static inline __u64 kflame_get_frame_address(__u64 frame)
{
	return (__s64)(frame << (64 - KFLAME_ADDRESS_BITS)) >> (64 - KFLAME_ADDRESS_BITS);
}

/**
 * enum kflame_unwind_status - result of an unwind step, and the reason why a stack ends
 * @KFLAME_UNWIND_CONTINUE: The step succeeded. Never the status of a sample.
 * @KFLAME_UNWIND_COMPLETE: The outermost frame was reached. All later values mean a truncated
 *	stack.
 * @KFLAME_UNWIND_MAX_STACK: The stack has more than MAX_STACK frames.
 * @KFLAME_UNWIND_NO_RULE: The frame has neither an unwind rule nor a valid frame pointer.
 * @KFLAME_UNWIND_UNSUPPORTED_RULE: The frame's rule is KFLAME_RULE_UNSUPPORTED.
 * @KFLAME_UNWIND_BAD_STACK: The stack is unreadable, or the caller's stack pointer is invalid.
 * @KFLAME_UNWIND_NO_MAPPING: A code address is in no known executable mapping.
 * @KFLAME_UNWIND_COMPAT: The task is running 32-bit code.
 * @KFLAME_UNWIND_NO_TABLE: Only userspace can continue, from a stack copy: the file has no unwind
 *	table yet, its code is unreadable, or the module reached its work limit for one sample.
 * @KFLAME_UNWIND_KERNEL_ERROR: Unwinding the kernel stack, or finding the user registers, failed.
 * @KFLAME_UNWIND_LOST_REG: The rule needs a register whose value is unknown.
 * @KFLAME_UNWIND_TASK_RAN: An off-CPU task ran before its stack could be read.
 * @KFLAME_UNWIND_UPROBE: A uprobe has changed the IP or a return address.
 * @KFLAME_NR_UNWIND_STATUSES: Number of statuses.
 */
enum kflame_unwind_status {
	KFLAME_UNWIND_CONTINUE,
	KFLAME_UNWIND_COMPLETE,
	KFLAME_UNWIND_MAX_STACK,
	KFLAME_UNWIND_NO_RULE,
	KFLAME_UNWIND_UNSUPPORTED_RULE,
	KFLAME_UNWIND_BAD_STACK,
	KFLAME_UNWIND_NO_MAPPING,
	KFLAME_UNWIND_COMPAT,
	KFLAME_UNWIND_NO_TABLE,
	KFLAME_UNWIND_KERNEL_ERROR,
	KFLAME_UNWIND_LOST_REG,
	KFLAME_UNWIND_TASK_RAN,
	KFLAME_UNWIND_UPROBE,
	KFLAME_NR_UNWIND_STATUSES
};

/**
 * enum kflame_rule_kind - how a struct kflame_rule computes the CFA
 *
 * The canonical frame address (CFA) is the caller's stack pointer. Below, base_reg and other_reg
 * mean the values of the registers that those members of the rule select.
 *
 * @KFLAME_RULE_NONE: The address has no CFI.
 * @KFLAME_RULE_ROOT: The function has no caller.
 * @KFLAME_RULE_REG_OFFSET: CFA = base_reg + offset.
 * @KFLAME_RULE_DEREF: CFA = *(base_reg + offset) + addend.
 * @KFLAME_RULE_INDEXED: CFA = *(base_reg + offset + 8 * other_reg) + addend. x86 only.
 * @KFLAME_RULE_PLT: CFA = base_reg + offset, plus 8 if IP % 16 >= addend. x86 only.
 * @KFLAME_RULE_IN_REG: Like REG_OFFSET, with the return address in other_reg. x86 only.
 * @KFLAME_RULE_CLONE: Like REG_OFFSET in the parent of a clone(), and like ROOT in the new thread.
 * @KFLAME_RULE_FP_CHAIN: Like REG_OFFSET, but like ROOT if base_reg is 0.
 * @KFLAME_RULE_SIGNAL: All registers are saved in the signal context at base_reg + offset.
 * @KFLAME_RULE_EH_RETURN: Like REG_OFFSET until the function overwrites its saved registers to
 *	resume at an exception's landing pad, and then like UNSUPPORTED.
 * @KFLAME_RULE_UNSUPPORTED: The CFI cannot be expressed by any other kind.
 * @KFLAME_NR_RULE_KINDS: Number of kinds.
 */
enum kflame_rule_kind {
	KFLAME_RULE_NONE,
	KFLAME_RULE_ROOT,
	KFLAME_RULE_REG_OFFSET,
	KFLAME_RULE_DEREF,
	KFLAME_RULE_INDEXED,
	KFLAME_RULE_PLT,
	KFLAME_RULE_IN_REG,
	KFLAME_RULE_CLONE,
	KFLAME_RULE_FP_CHAIN,
	KFLAME_RULE_SIGNAL,
	KFLAME_RULE_EH_RETURN,
	KFLAME_RULE_UNSUPPORTED,
	KFLAME_NR_RULE_KINDS
};

/**
 * struct kflame_row - assigns a rule to the code from its offset up to the next row's offset
 * @bucket_offset: offset in bytes from the start of the row's bucket
 * @rule_index: index into the table's rules
 */
struct kflame_row {
	__u16 bucket_offset;
	__u16 rule_index;
};

/**
 * struct kflame_table - header of an unwind table
 * @start: file offset at which bucket 0 starts
 * @shift: log2 of the bytes of code per bucket; at most KFLAME_MAX_SHIFT
 * @nr_rules: number of rules; at most KFLAME_MAX_RULES
 * @nr_buckets: number of buckets
 * @nr_rows: number of rows
 *
 * Three arrays follow the header: @nr_rules struct kflame_rule, @nr_buckets + 1 __u32 row indexes,
 * and @nr_rows struct kflame_row sorted by file offset. A row for file offset o belongs to bucket
 * (o - @start) >> @shift. Row index b is the first row of bucket b, and the last one equals
 * @nr_rows.
 */
struct kflame_table {
	__u64 start;
	__u32 shift;
	__u32 nr_rules;
	__u32 nr_buckets;
	__u32 nr_rows;
};

#define KFLAME_MAX_SHIFT 16
#define KFLAME_MAX_RULES 65536

static inline const struct kflame_rule *kflame_table_get_rules(const struct kflame_table *table)
{
	return (const struct kflame_rule *)(table + 1);
}

static inline const __u32 *kflame_table_get_buckets(const struct kflame_table *table)
{
	return (const __u32 *)(kflame_table_get_rules(table) + table->nr_rules);
}

static inline const struct kflame_row *kflame_table_get_rows(const struct kflame_table *table)
{
	return (const struct kflame_row *)(kflame_table_get_buckets(table) + table->nr_buckets + 1);
}

/* Returns the size of @table in bytes, including the header. */
static inline __u64 kflame_table_get_size(const struct kflame_table *table)
{
	return sizeof(*table) + (__u64)table->nr_rules * sizeof(struct kflame_rule) +
	       ((__u64)table->nr_buckets + 1) * sizeof(__u32) +
	       (__u64)table->nr_rows * sizeof(struct kflame_row);
}

/*
 * Returns whether @table has exactly @size bytes, and every lookup in it and every register number
 * in its rules is in bounds.
 */
static inline int kflame_table_is_valid(const struct kflame_table *table, __u64 size)
{
	const struct kflame_rule *rules;
	const struct kflame_row *rows;
	const __u32 *buckets;
	__u32 i;

	if (size < sizeof(*table) || size != kflame_table_get_size(table) ||
	    table->shift > KFLAME_MAX_SHIFT || table->nr_rules > KFLAME_MAX_RULES)
		return 0;
	rules = kflame_table_get_rules(table);
	buckets = kflame_table_get_buckets(table);
	rows = kflame_table_get_rows(table);
	for (i = 0; i < table->nr_rules; i++)
		if (rules[i].kind >= KFLAME_NR_RULE_KINDS || rules[i].base_reg >= KFLAME_NR_REGS ||
		    rules[i].other_reg >= KFLAME_NR_REGS)
			return 0;
	for (i = 0; i < table->nr_buckets; i++)
		if (buckets[i] > buckets[i + 1])
			return 0;
	for (i = 0; i < table->nr_rows; i++)
		if (rows[i].rule_index >= table->nr_rules)
			return 0;
	return buckets[table->nr_buckets] == table->nr_rows;
}

/* Returns the rule for the file offset @offset, or NULL if @table does not cover it. */
static inline const struct kflame_rule *kflame_table_find_rule(const struct kflame_table *table,
							       __u64 offset)
{
	const struct kflame_row *rows = kflame_table_get_rows(table);
	const __u32 *buckets = kflame_table_get_buckets(table);
	__u64 bucket = (offset - table->start) >> table->shift;
	__u16 bucket_offset = offset - table->start - (bucket << table->shift);
	__u64 first, end;

	if (bucket >= table->nr_buckets)
		return (void *)0;
	for (first = buckets[bucket], end = buckets[bucket + 1]; first < end;) {
		__u64 middle = (first + end) / 2;

		if (rows[middle].bucket_offset <= bucket_offset)
			first = middle + 1;
		else
			end = middle;
	}
	return first ? kflame_table_get_rules(table) + rows[first - 1].rule_index : (void *)0;
}

#endif
