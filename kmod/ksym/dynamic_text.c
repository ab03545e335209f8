// SPDX-License-Identifier: GPL-2.0-or-later
/* Symbolization of BPF programs and trampolines, through a cache of their names. */
#include <linux/siphash.h>

#include <uapi/kflame.h>

#include "code_probe.h"
#include "ksym/dynamic_text.h"

#define UNNAMED_FRAME (KFLAME_FRAME_KERNEL | KFLAME_FRAME_ADDRESS)
#define OFFSET_MASK (BIT_ULL(KFLAME_GENERATED_BITS) - 1)
#define NAME_CACHE_BITS 10
#define NAME_SIZE 128

/*
 * Recently sampled symbol names, indexed by their hash. Samplers write them without a lock. A
 * reader hashes the name again, which detects a torn or replaced entry.
 */
static char name_cache[1 << NAME_CACHE_BITS][NAME_SIZE];

/* Return the frame of the first byte of the symbol @name. */
static u64 get_start_frame(const char *name)
{
	static const siphash_key_t key;
	u64 hash = siphash(name, strnlen(name, NAME_SIZE - 1), &key);

	return KFLAME_FRAME_KERNEL | kflame_encode_address_frame(hash & ~OFFSET_MASK);
}

/* Return one of the two slots that may hold the name of @frame. @way is 0 or 1. */
static char *get_name_slot(u64 frame, unsigned int way)
{
	return name_cache[(frame >> (KFLAME_GENERATED_BITS + way * NAME_CACHE_BITS)) %
			  ARRAY_SIZE(name_cache)];
}

static void cache_name(u64 frame, const char *name)
{
	char *first = get_name_slot(frame, 0), *second = get_name_slot(frame, 1);

	if (strncmp(first, name, NAME_SIZE - 1) && strncmp(second, name, NAME_SIZE - 1))
		strscpy(READ_ONCE(*first) ? second : first, name, NAME_SIZE);
}

noinline u64 kf_dynamic_text_get_frame(unsigned long address)
{
	char name[KSYM_SYMBOL_LEN], *suffix;
	u64 offset, frame;

	if (kf_code_probe_is_in_trampoline(address))
		return KFLAME_FRAME_PROFILER;
	/* A symbol with a module name is ftrace's record of freed __init code at @address. */
	sprint_symbol(name, address);
	suffix = strrchr(name, '+');
	if (!suffix || strchr(suffix, '[') || sscanf(suffix, "+%llx/", &offset) != 1 ||
	    offset > OFFSET_MASK)
		return UNNAMED_FRAME;
	*suffix = '\0';
	frame = get_start_frame(name);
	cache_name(frame, name);
	return frame | offset;
}

void kf_dynamic_text_get_symbol(u64 frame, struct kf_symbol *symbol)
{
	unsigned int way;

	symbol->frame = frame & ~OFFSET_MASK;
	symbol->size = OFFSET_MASK + 1;
	for (way = 0; way < 2; way++) {
		strscpy(symbol->name, get_name_slot(frame, way), NAME_SIZE);
		if (get_start_frame(symbol->name) == symbol->frame)
			return;
	}
	symbol->name[0] = '\0';
}
