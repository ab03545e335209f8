// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables of allocations and page faults, grouped by stack. */
#include "views/events/allocations.h"

#include "events/trace_events.h"
#include "analysis/groups.h"

#define KERNEL_ALLOCATORS                                                      \
	"^_*trace(iter)?_|^_*(do_)?(kv?[mz]alloc|kv?realloc|kmem_cache_alloc|" \
	"kmemdup|kstrn?dup|vmalloc|"                                           \
	"(vma_)?(alloc_(frozen_)?pages|folio_alloc|alloc_folio)|get_(free_pages|zeroed_page))"

static const struct memory_kind_info {
	const char *event;
	const char *title;
	const char *json_key;
	struct caller_style style;
} memory_kinds[NR_MEMORY_KINDS] = {
	{ MALLOC_EVENT,
	  "User heap",
	  "malloc",
	  { "^([mcv]|re|pv|aligned_)alloc$|^(posix_)?memalign$|^operator new", .user_depth = 4 } },
	{ SLAB_EVENT, "Kernel slabs", "slab", { KERNEL_ALLOCATORS, .kernel_depth = 4 } },
	{ PAGES_EVENT, "Kernel pages", "pages", { KERNEL_ALLOCATORS, .kernel_depth = 4 } },
	{ PAGE_FAULT_EVENT, "Page faults", "faults", { "^$", .user_depth = 4 } },
};

static const struct column byte_columns[] = {
	{ "Held", "held", COLUMN_BYTES },
	{ "Allocated", "allocated", COLUMN_BYTES },
	{ "Samples", "samples", COLUMN_COUNT },
	{ "Stack", "stack", COLUMN_TEXT },
	{ 0 },
};

static const struct column page_fault_columns[] = {
	{ "Faults", "faults", COLUMN_COUNT },
	{ "Stack", "stack", COLUMN_TEXT },
	{ 0 },
};

const char *get_memory_event_name(enum memory_kind kind)
{
	return memory_kinds[kind].event;
}

/*
 * Adds the samples of the memory kind @info to @groups by stack, with held bytes as the extra sum.
 * Returns the total number of held bytes.
 */
static u64 collect_allocations(struct groups *groups, const struct profile *profile,
			       const struct memory_kind_info *info, u32 depth)
{
	__cleanup_free char *held_name = xasprintf("%s" HELD_SUFFIX, info->event);
	int allocated_event = find_event_by_name(profile, info->event),
	    held_event = find_event_by_name(profile, held_name);
	struct callers callers __cleanup(callers_deinit);
	u64 total_held = 0;

	callers_init(&callers, profile, &groups->strings, &info->style, depth);
	array_for_each(sample, &profile->samples) {
		struct group_key key = {};

		if (sample->event != allocated_event && sample->event != held_event)
			continue;
		key.values[0] = callers_format_stack(&callers, sample->stack);
		if (sample->event == allocated_event) {
			groups_add_samples(groups, key, sample->repeats + 1ULL, sample->weight, 0,
					   0);
		} else {
			groups_intern(groups, key)->extra_sum += sample->weight;
			total_held += sample->weight;
		}
	}
	return total_held;
}

static void write_memory_table(struct table_writer *writer, const struct profile *profile,
			       enum memory_kind kind, const struct allocation_options *options)
{
	const struct memory_kind_info *info = &memory_kinds[kind];
	bool is_page_faults = kind == MEMORY_FAULTS;
	struct table table __cleanup(table_deinit) = { is_page_faults ? page_fault_columns :
									byte_columns };
	u64 held_bytes,
		period = profile->events.items[find_event_by_name(profile, info->event)].period;
	struct groups groups __cleanup(groups_deinit);
	__cleanup_free char *title = NULL;

	groups_init(&groups);
	held_bytes = collect_allocations(&groups, profile, info, options->table.caller_depth);
	array_for_each(group, &groups.entries) {
		union cell stack = { .text = groups_get_text(&groups, group, 0) };

		*array_push(&table.rows) = is_page_faults ?
						   (struct row){ { { group->total }, stack } } :
						   (struct row){ { { group->extra_sum },
								   { group->total },
								   { group->count },
								   stack } };
	}
	title = is_page_faults ?
			xasprintf("%s: %s", info->title, format_count(groups.total).text) :
			xasprintf("%s: %s allocated, %s still held; a sample every %s", info->title,
				  format_bytes(groups.total).text, format_bytes(held_bytes).text,
				  format_bytes(period).text);
	if (kind == MEMORY_MALLOC && !groups.count && !profile_get_metadata(profile, "notice"))
		print_notice("no allocation was sampled: lower -c. An allocator that does not "
			     "use the symbols of malloc() or operator new is visible only through "
			     "its page faults");
	table_writer_add_ranked(writer, &table, is_page_faults ? 0 : options->order, title,
				info->json_key);
}

int allocations_write(FILE *out, const struct selection *selection,
		      const struct allocation_options *options)
{
	struct table_writer writer;
	u32 available_mask = 0;

	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++) {
		if (find_event_by_name(&selection->profile, memory_kinds[kind].event) >= 0)
			available_mask |= 1U << kind;
		else if (options->kind_mask & 1U << kind)
			return fail("this input has no %s event", memory_kinds[kind].event);
	}
	if (!available_mask)
		return fail("this input has no allocations: record them with 'kflame mem record'");
	table_writer_begin(&writer, out, selection, &options->table);
	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
		if ((options->kind_mask ?: available_mask) & 1U << kind)
			write_memory_table(&writer, &selection->profile, kind, options);
	table_writer_end(&writer);
	return 0;
}
