// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Merges .eh_frame, .debug_frame, PLT stubs and Go's pclntab into one index of functions, sorted by
 * file offset. Each function covers the offsets up to the start of the next. emit_function_rows()
 * alone decides the rules in that range, so single lookups and compiled tables agree.
 */
#include "unwind/cfi.h"

#include "arch/native.h"
#include "unwind/go_pclntab.h"
#include "unwind/plt.h"
#include "unwind/cfa_program.h"
#include "unwind/table_builder.h"

struct cfi {
	/*
	 * Each value identifies a function's source of rules. Values form four consecutive ranges:
	 * byte offsets in @eh_frame, byte offsets in @debug_frame, indexes in @plt, and indexes in
	 * @go.
	 */
	struct offset_index functions;
	struct frame_section eh_frame;
	struct frame_section debug_frame;
	struct plt plt;
	struct go_table go;
	u64 entry_offset; /* file offset of the ELF entry point */
};

/* One decoded entry of the index. It must be zeroed before its first use. */
struct function {
	u64 start; /* file offset of the first byte */
	u64 end; /* file offset after the last byte */
	u64 next_start; /* file offset of the next function in the index */
	const struct plt_stub *stub; /* if NULL, @go applies if it has a name, else @fde */
	struct go_function go;
	struct fde fde;
};

static const struct kflame_rule no_rule = { .kind = KFLAME_RULE_NONE };

static u64 get_first_stub_value(const struct cfi *cfi)
{
	return cfi->eh_frame.data.d_size + cfi->debug_frame.data.d_size;
}

static u64 get_first_go_value(const struct cfi *cfi)
{
	return get_first_stub_value(cfi) + cfi->plt.stubs.count;
}

/*
 * Reads the stub, Go function or FDE that the index value @value identifies into @function. Returns
 * the size of its code in bytes, or 0 if it is invalid.
 */
static u64 read_rule_source(const struct cfi *cfi, u64 value, struct function *function)
{
	u64 eh_size = cfi->eh_frame.data.d_size;
	bool found;

	function->stub = NULL;
	function->go.name = NULL;
	if (value >= get_first_go_value(cfi)) {
		found = go_function_read(&cfi->go, value - get_first_go_value(cfi), &function->go);
		return found ? function->go.size : 0;
	}
	if (value >= get_first_stub_value(cfi)) {
		function->stub = &cfi->plt.stubs.items[value - get_first_stub_value(cfi)];
		return function->stub->size;
	}
	if (value < eh_size)
		found = frame_section_read_fde(&cfi->eh_frame, value, &function->fde);
	else
		found = frame_section_read_fde(&cfi->debug_frame, value - eh_size, &function->fde);
	return found ? function->fde.size : 0;
}

/* Reads entry @i of the index into @function, which ends no later than the next one starts. */
static void read_function(const struct cfi *cfi, size_t i, struct function *function)
{
	const struct offset_index *index = &cfi->functions;
	u64 size = read_rule_source(cfi, offset_index_get_value(index, i), function);

	function->start = offset_index_get_offset(index, i);
	function->next_start = i + 1 < index->keys.count ? offset_index_get_offset(index, i + 1) :
							   OFFSET_INDEX_MAX_OFFSET;
	function->end = function->start + MIN(size, function->next_start - function->start);
	/* Ignore a corrupt function that reaches the maximum offset: no row could end it. */
	if (function->end == OFFSET_INDEX_MAX_OFFSET)
		function->end = function->start;
}

/* Reads the last function that starts at or before @offset. Returns its index, or -1. */
static ssize_t find_function(const struct cfi *cfi, u64 offset, struct function *function)
{
	ssize_t i = (ssize_t)offset_index_upper_bound(&cfi->functions, offset) - 1;

	if (i >= 0)
		read_function(cfi, i, function);
	return i;
}

static void emit_source_rows(const struct function *function, const struct row_sink *sink,
			     struct kflame_rule *last_rule)
{
	if (function->stub)
		plt_stub_emit_rows(function->stub, sink, last_rule);
	else if (function->go.name)
		go_function_emit_rows(&function->go, sink, last_rule);
	else
		cfa_program_run(&function->fde, sink, last_rule);
}

static void store_rule(void *context, u64 offset, const struct kflame_rule *rule)
{
	*(struct kflame_rule *)context = *rule;
}

/*
 * Returns whether the function after @function, which is at index @i, is a thread's entry point: it
 * starts with KFLAME_RULE_ROOT and is not _start.
 */
static bool is_before_thread_entry(const struct cfi *cfi, size_t i, const struct function *function)
{
	struct kflame_rule first_rule, last_rule;
	struct row_sink sink = { function->next_start, function->next_start + 1, store_rule,
				 &first_rule };
	struct function next_function;

	if (i + 1 == cfi->functions.keys.count || function->next_start == cfi->entry_offset)
		return false;
	next_function.fde = function->fde;
	read_function(cfi, i + 1, &next_function);
	if (next_function.start == next_function.end)
		return false;
	emit_source_rows(&next_function, &sink, &last_rule);
	return first_rule.kind == KFLAME_RULE_ROOT;
}

/* Returns whether the gap after @function, at index @i, is shared by clone()'s parent and child. */
static bool has_clone_gap(const struct cfi *cfi, size_t i, const struct function *function)
{
	return native_is_clone_gap(function->next_start - function->end) &&
	       is_before_thread_entry(cfi, i, function);
}

/* Returns whether @function, at index @i, can be the code that clone()'s parent and child share. */
static bool is_clone_candidate(const struct cfi *cfi, size_t i, const struct function *function)
{
	return !function->stub && !function->go.name &&
	       native_is_clone_candidate(function->end - function->start, &function->fde.program) &&
	       is_before_thread_entry(cfi, i, function);
}

/*
 * Calls @add_row for each row of @function, which is at index @i, and of the gap after it, that
 * begins before the file offset @limit.
 */
static void emit_function_rows(const struct cfi *cfi, size_t i, const struct function *function,
			       u64 limit, row_fn *add_row, void *context)
{
	struct row_sink sink = { function->start, MIN(function->end, limit), add_row, context,
				 .needs_last_row_only = add_row == store_rule };
	struct kflame_rule last_rule = no_rule;
	u64 end = function->end;

	limit = MIN(limit, function->next_start);
	if (sink.start < sink.end && is_clone_candidate(cfi, i, function)) {
		last_rule = (struct kflame_rule)NATIVE_ENTRY_RULE;
		last_rule.kind = KFLAME_RULE_CLONE;
		add_row(context, sink.start, &last_rule);
	} else if (sink.start < sink.end) {
		emit_source_rows(function, &sink, &last_rule);
	}
	if (end >= limit)
		return;
	if (last_rule.kind == KFLAME_RULE_REG_OFFSET && has_clone_gap(cfi, i, function)) {
		last_rule.kind = KFLAME_RULE_CLONE;
		add_row(context, end, &last_rule);
		return;
	}
	/* A thread inside rt_sigreturn has its IP just past the trampoline. */
	end += last_rule.kind == KFLAME_RULE_SIGNAL;
	if (end < limit)
		add_row(context, end, &no_rule);
}

/* Sorts the index, and keeps the longest of the functions that share a start. */
static void sort_and_deduplicate_index(struct cfi *cfi)
{
	struct offset_index *index = &cfi->functions;
	struct function function = {};
	size_t kept_count = 0;

	offset_index_sort(index);
	for (size_t i = 0; i < index->keys.count; i++) {
		if (!kept_count || offset_index_get_offset(index, kept_count - 1) !=
					   offset_index_get_offset(index, i))
			index->keys.items[kept_count++] = index->keys.items[i];
		else if (read_rule_source(cfi, offset_index_get_value(index, i), &function) >
			 read_rule_source(cfi, offset_index_get_value(index, kept_count - 1),
					  &function))
			index->keys.items[kept_count - 1] = index->keys.items[i];
	}
	index->keys.count = kept_count;
}

/*
 * Adds to the index those @candidates that start outside every indexed function, and empties
 * @candidates.
 */
static void add_uncovered_functions(struct cfi *cfi, struct offset_index *candidates)
{
	struct function function = {};
	size_t kept_count = 0;

	for (size_t i = 0; i < candidates->keys.count; i++) {
		u64 offset = offset_index_get_offset(candidates, i);

		if (offset < function.start || offset >= function.next_start)
			if (find_function(cfi, offset, &function) < 0)
				function = (struct function){};
		if (offset >= function.end)
			candidates->keys.items[kept_count++] = candidates->keys.items[i];
	}
	for (size_t i = 0; i < kept_count; i++)
		*array_push(&cfi->functions.keys) = candidates->keys.items[i];
	offset_index_deinit(candidates);
	if (kept_count)
		sort_and_deduplicate_index(cfi);
}

/* Adds the functions of Go's pclntab to the index. They replace any CFI for the same code. */
static void add_go_functions(struct cfi *cfi, const struct elf_file *file)
{
	struct offset_index other_functions = cfi->functions;
	struct go_function function;

	go_table_init(&cfi->go, file);
	if (!cfi->go.count)
		return;
	cfi->functions = (struct offset_index){};
	for (size_t i = 0; i < cfi->go.count; i++)
		if (go_function_read(&cfi->go, i, &function))
			offset_index_add(&cfi->functions, function.offset,
					 get_first_go_value(cfi) + i);
	sort_and_deduplicate_index(cfi);
	add_uncovered_functions(cfi, &other_functions);
}

struct cfi *cfi_open(Elf *elf)
{
	struct cfi *cfi = XCNEW(struct cfi);
	struct offset_index candidates = {};
	struct elf_file file;

	if (!elf_file_init(&file, elf) || !elf_file_matches_machine(&file, NATIVE_MACHINE))
		return cfi;
	elf_file_get_offset(&file, file.header.e_entry, PF_X, &cfi->entry_offset);

	frame_section_init_eh(&cfi->eh_frame, &file, &cfi->functions);
	sort_and_deduplicate_index(cfi);

	frame_section_init_debug(&cfi->debug_frame, &file, &candidates, cfi->eh_frame.data.d_size);
	add_uncovered_functions(cfi, &candidates);

	plt_init(&cfi->plt, &file);
	plt_add_init_fini(&cfi->plt, &file);
	for (size_t i = 0; i < cfi->plt.stubs.count; i++)
		offset_index_add(&candidates, cfi->plt.stubs.items[i].offset,
				 get_first_stub_value(cfi) + i);
	add_uncovered_functions(cfi, &candidates);

	add_go_functions(cfi, &file);
	offset_index_build_buckets(&cfi->functions);
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	go_table_deinit(&cfi->go);
	plt_deinit(&cfi->plt);
	frame_section_deinit(&cfi->debug_frame);
	frame_section_deinit(&cfi->eh_frame);
	offset_index_deinit(&cfi->functions);
	free(cfi);
}

/* Returns the rule at @offset. @i and @function are the results of find_function(). */
static struct kflame_rule get_rule_in_function(const struct cfi *cfi, ssize_t i,
					       const struct function *function, u64 offset)
{
	struct kflame_rule rule = no_rule;

	if (i >= 0 && offset < function->next_start)
		emit_function_rows(cfi, i, function, offset + 1, store_rule, &rule);
	return rule;
}

void cfi_find_rule(const struct cfi *cfi, u64 offset, struct kflame_rule *rule)
{
	struct function function = {};

	*rule = get_rule_in_function(cfi, find_function(cfi, offset, &function), &function, offset);
}

bool cfi_find_function(const struct cfi *cfi, u64 offset, u64 *start)
{
	struct function function = {};
	ssize_t i = find_function(cfi, offset, &function);

	/* The rules of clone() and of signal trampolines extend into the gap after them. */
	if (offset >= function.end &&
	    get_rule_in_function(cfi, i, &function, offset).kind == KFLAME_RULE_NONE)
		return false;
	*start = function.start;
	return true;
}

u64 cfi_get_function_size(const struct cfi *cfi, u64 start)
{
	struct function function = {};

	find_function(cfi, start, &function);
	return function.start == start ? function.end - start : 0;
}

struct kflame_table *cfi_compile(const struct cfi *cfi)
{
	/*
	 * Bounds the work: only overlapping FDEs have more instruction bytes than their sections.
	 */
	s64 bytes_remaining = (s64)get_first_stub_value(cfi);
	struct function function = {};
	struct table_builder builder;
	struct kflame_table *table;

	table_builder_init(&builder);
	for (size_t i = 0; i < cfi->functions.keys.count; i++) {
		read_function(cfi, i, &function);
		if (!function.stub && !function.go.name && function.start < function.end)
			bytes_remaining -= (s64)cursor_get_remaining(&function.fde.program);
		if (bytes_remaining < 0) {
			table_builder_add(&builder, function.start, &no_rule);
			break;
		}
		emit_function_rows(cfi, i, &function, UINT64_MAX, table_builder_add, &builder);
	}
	table = table_builder_finish(&builder);
	table_builder_deinit(&builder);
	return table;
}
