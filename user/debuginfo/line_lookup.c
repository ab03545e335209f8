// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Maps addresses to source lines and inline chains. libdw's own lookup traverses a compilation unit
 * once for each address, and needs .debug_aranges. Here the addresses are first assigned to their
 * units, and one traversal of a unit resolves all of its addresses.
 */
#include "debuginfo/line_lookup.h"

#include <dwarf.h>

#include "base/error.h"
#include "debuginfo/line_table.h"

#define MAX_DIE_DEPTH 512
#define UNITS_PER_RELEASE 32

/* A function or an inlined call. Scope index 0 means no scope. */
struct scope {
	u32 parent; /* the scope that this one is inlined into, or 0 */
	Dwarf_Die die;
};

struct dwarf_unit {
	Dwarf_Off offset;
	Dwarf_Die die;
	bool has_aranges; /* the unit is listed in .debug_aranges */
	size_t first_hit; /* index plus 1 of the first hit in the unit's list, or 0 */
};

/* The lookup state of one address. */
struct hit {
	size_t next; /* index plus 1 of the next hit in the same unit, or 0 */
	u32 unit; /* index plus 1 of the unit that contains the address, or 0 */
	u32 scope; /* index of the innermost scope found so far */
	bool is_ambiguous; /* two functions cover it, and one of them was discarded */
};

struct line_lookup {
	const struct dwarf_file *dwarf_file;
	const u64 *addresses;
	size_t count;
	struct hit *hits; /* one for each of @addresses */
	size_t unassigned_count; /* hits without a unit */
	ARRAY(struct dwarf_unit) units;
	int result; /* 0, or -1 after an error */

	/* State for the current unit. */
	u32 unit; /* index plus 1 of the current unit */
	ARRAY(struct scope) scopes;
	struct line_table lines;
	size_t unscoped_count; /* hits without a scope */
	bool has_discarded_overlap; /* a hit is below @lines.discarded_end */
	bool visit_all_dies; /* also descend into classes and functions that have no hits */
};

/* Returns the index of the first of @lookup->addresses that is at least @address. */
static size_t find_lower_bound(const struct line_lookup *lookup, u64 address)
{
	size_t low = 0, high = lookup->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (lookup->addresses[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Iterates @i over the addresses in [@start, @end), or over none if @start is a tombstone. */
#define for_each_hit(i, lookup, start, end)                                                       \
	for (size_t i = is_tombstone_address(start) ? SIZE_MAX : find_lower_bound(lookup, start); \
	     i < (lookup)->count && (lookup)->addresses[i] < (end); i++)

/* Assigns the unassigned addresses in [@start, @end) to the unit at index @unit. */
static void assign_range(struct line_lookup *lookup, size_t unit, u64 start, u64 end)
{
	for_each_hit(i, lookup, start, end) {
		struct hit *hit = &lookup->hits[i];

		if (hit->unit)
			continue;
		*hit = (struct hit){ lookup->units.items[unit].first_hit, unit + 1 };
		lookup->units.items[unit].first_hit = i + 1;
		lookup->unassigned_count--;
	}
}

static void collect_units(struct line_lookup *lookup)
{
	Dwarf_CU *cu = NULL;
	struct dwarf_unit unit = {};
	int status;
	u8 type;

	while (!(status = dwarf_get_units(lookup->dwarf_file->dwarf, cu, &cu, NULL, &type,
					  &unit.die, NULL))) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		unit.offset = dwarf_dieoffset(&unit.die);
		*array_push(&lookup->units) = unit;
		if (lookup->units.count % UNITS_PER_RELEASE == 0)
			dwarf_file_release_pages(lookup->dwarf_file);
	}
	if (status < 0 || !lookup->units.count)
		lookup->result = fail("%s", status < 0 ? dwarf_errmsg(-1) : "no compilation units");
}

static int compare_unit_offset(const void *offset, const void *unit)
{
	return COMPARE(*(const Dwarf_Off *)offset, ((const struct dwarf_unit *)unit)->offset);
}

static void assign_from_aranges(struct line_lookup *lookup)
{
	Dwarf_Aranges *ranges;
	size_t count;

	if (!lookup->units.count || dwarf_getaranges(lookup->dwarf_file->dwarf, &ranges, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Word length;
		struct dwarf_unit *unit;
		Dwarf_Addr start;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &length, &offset))
			continue;
		unit = bsearch(&offset, lookup->units.items, lookup->units.count, sizeof(*unit),
			       compare_unit_offset);
		if (!unit)
			continue;
		unit->has_aranges = true;
		assign_range(lookup, unit - lookup->units.items, start, start + length);
	}
}

/*
 * Assigns addresses to the units that are absent from .debug_aranges, by their own ranges. clang
 * emits no .debug_aranges, and a program may mix objects from clang and GCC.
 */
static void assign_from_unit_ranges(struct line_lookup *lookup)
{
	for (size_t i = 0; i < lookup->units.count && lookup->unassigned_count; i++) {
		struct dwarf_unit *unit = &lookup->units.items[i];
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;

		if (unit->has_aranges)
			continue;
		while ((next = dwarf_ranges(&unit->die, next, &base, &start, &end)) > 0)
			assign_range(lookup, i, start, end);
		if (i % UNITS_PER_RELEASE == 0)
			dwarf_file_release_pages(lookup->dwarf_file);
	}
}

/* Moves the hits that @die covers from scope @parent to a new scope. Returns its index, or 0. */
static u32 assign_scope(struct line_lookup *lookup, Dwarf_Die *die, u32 parent)
{
	u32 scope = lookup->scopes.count;
	Dwarf_Addr base, start, end;
	size_t assigned_count = 0;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		/* gold relocates a discarded function to its offset in its section. */
		bool may_be_discarded = !parent && start < lookup->lines.discarded_end;

		if (may_be_discarded && !line_table_covers_function(&lookup->lines, start, end))
			continue;
		for_each_hit(i, lookup, start, end) {
			struct hit *hit = &lookup->hits[i];

			if (hit->unit != lookup->unit)
				continue;
			if (hit->scope == parent) {
				hit->scope = scope;
				assigned_count++;
			} else if (may_be_discarded) {
				hit->is_ambiguous = true;
			}
		}
	}
	if (!assigned_count)
		return 0;
	lookup->unscoped_count -= parent ? 0 : assigned_count;
	*array_push(&lookup->scopes) = (struct scope){ parent, *die };
	return scope;
}

/*
 * Assigns hits to the functions and inlined calls under @parent_die, which is in @scope. Few
 * functions are defined inside classes or other functions, so only a second pass, with
 * visit_all_dies, searches those.
 */
static void visit_child_dies(struct line_lookup *lookup, Dwarf_Die *parent_die, u32 scope,
			     unsigned int depth)
{
	Dwarf_Die die;

	if (depth == MAX_DIE_DEPTH || dwarf_child(parent_die, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		u32 child_scope = 0;

		if (tag == DW_TAG_subprogram)
			child_scope = assign_scope(lookup, &die, 0);
		else if (tag == DW_TAG_inlined_subroutine && scope)
			child_scope = assign_scope(lookup, &die, scope);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			 tag == DW_TAG_catch_block)
			child_scope = scope;
		if (child_scope || lookup->visit_all_dies || tag == DW_TAG_namespace ||
		    tag == DW_TAG_module)
			visit_child_dies(lookup, &die, child_scope, depth + 1);
	} while ((scope || lookup->unscoped_count || lookup->has_discarded_overlap) &&
		 !dwarf_siblingof(&die, &die));
}

static void find_scopes(struct line_lookup *lookup, struct dwarf_unit *unit)
{
	Dwarf_Die split_die = {};
	u8 type = DW_UT_compile;

	lookup->unit = unit - lookup->units.items + 1;
	lookup->scopes.count = 0;
	*array_push(&lookup->scopes) = (struct scope){};
	lookup->unscoped_count = 0;
	lookup->has_discarded_overlap = false;
	for (size_t i = unit->first_hit; i; i = lookup->hits[i - 1].next) {
		lookup->unscoped_count++;
		lookup->has_discarded_overlap |=
			lookup->addresses[i - 1] < lookup->lines.discarded_end;
	}
	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split_die, NULL, NULL, NULL);
	if (type == DW_UT_skeleton && !split_die.addr) {
		lookup->result = fail("a .dwo file is missing or belongs to another build");
		return;
	}
	/* To find an ambiguous hit, each function must be visited exactly once. */
	for (int pass = lookup->has_discarded_overlap; pass < 2 && lookup->unscoped_count; pass++) {
		lookup->visit_all_dies = pass;
		visit_child_dies(lookup, type == DW_UT_skeleton ? &split_die : &unit->die, 0, 0);
	}
}

static const char *get_string_attribute(Dwarf_Die *die, unsigned int attribute_name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute_name, &attribute));
}

static Dwarf_Word get_unsigned_attribute(Dwarf_Die *die, unsigned int attribute_name,
					 Dwarf_Word default_value)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, attribute_name, &attribute), &value) ?
		       default_value :
		       value;
}

static void read_line_table(struct line_lookup *lookup, struct dwarf_unit *unit)
{
	if (line_table_read(&lookup->lines, lookup->dwarf_file->line_section,
			    get_unsigned_attribute(&unit->die, DW_AT_stmt_list, UINT64_MAX)))
		lookup->result = -1;
}

/*
 * Fills in the levels before @level, down to @limit, with the inlined call sites of @scope. Returns
 * the outermost level, or NULL if a function has no name or the chain is too deep.
 */
static struct line_level *add_callers(struct line_lookup *lookup, u32 scope, Dwarf_Files *files,
				      struct line_level *level, const struct line_level *limit)
{
	for (; lookup->scopes.items[scope].parent; scope = lookup->scopes.items[scope].parent) {
		Dwarf_Die *die = &lookup->scopes.items[scope].die;
		Dwarf_Word file = get_unsigned_attribute(die, DW_AT_call_file, SIZE_MAX);

		level->function = get_string_attribute(die, DW_AT_linkage_name)		     ?:
					  get_string_attribute(die, DW_AT_MIPS_linkage_name) ?:
					  get_string_attribute(die, DW_AT_name);
		if (!level->function || level == limit)
			return NULL;
		level--;
		*level = (struct line_level){ NULL, level[1].directory,
					      dwarf_filesrc(files, file, NULL, NULL),
					      get_unsigned_attribute(die, DW_AT_call_line, 0) };
	}
	return level;
}

/* Calls @callback with the inline chain of each unambiguous hit in @unit that has one. */
static void report_unit(struct line_lookup *lookup, struct dwarf_unit *unit,
			line_lookup_fn *callback, void *context)
{
	struct line_level levels[MAX_INLINE_DEPTH], *last = &levels[MAX_INLINE_DEPTH - 1];
	const char *directory = get_string_attribute(&unit->die, DW_AT_comp_dir);
	Dwarf_Files *files = NULL;

	if (dwarf_getsrcfiles(&unit->die, &files, NULL))
		lookup->result = fail("%s", dwarf_errmsg(-1));
	for (size_t i = unit->first_hit; i; i = lookup->hits[i - 1].next) {
		const struct line_row *row =
			line_table_find_row(&lookup->lines, lookup->addresses[i - 1]);
		const char *file = row ? dwarf_filesrc(files, row->file, NULL, NULL) : NULL;
		const struct line_level *first;

		if (lookup->hits[i - 1].is_ambiguous)
			continue;
		*last = (struct line_level){ NULL, directory, file, file ? row->line : 0 };
		first = add_callers(lookup, lookup->hits[i - 1].scope, files, last, levels);
		if (!first) {
			last->function = NULL;
			first = last;
		}
		if (file || first != last)
			callback(context, i - 1, first, last + 1 - first);
	}
}

int lookup_lines(const struct dwarf_file *dwarf_file, const u64 *addresses, size_t count,
		 line_lookup_fn *callback, void *context)
{
	__cleanup_free struct hit *hits = XCNEWVEC(struct hit, count);
	struct line_lookup lookup = { dwarf_file, addresses, count, hits, count };

	collect_units(&lookup);
	assign_from_aranges(&lookup);
	assign_from_unit_ranges(&lookup);
	array_for_each(unit, &lookup.units) {
		if (!unit->first_hit)
			continue;
		dwarf_file_release_pages(dwarf_file);
		read_line_table(&lookup, unit);
		find_scopes(&lookup, unit);
		report_unit(&lookup, unit, callback, context);
	}
	line_table_deinit(&lookup.lines);
	array_deinit(&lookup.scopes);
	array_deinit(&lookup.units);
	if (dwarf_file->missing_alt_path)
		return fail("its dwz supplementary file, %s, is missing",
			    dwarf_file->missing_alt_path);
	return lookup.result;
}

/* libdw has already prepended the directory if the line table lists it. */
char *line_level_get_path(const struct line_level *level)
{
	const char *file = level->file ?: "", *directory = level->directory ?: "";
	size_t length = strlen(directory);

	if (!*file || *file == '/' || !length ||
	    (!strncmp(file, directory, length) && file[length] == '/'))
		return xstrdup(file);
	return concat(directory, "/", file, NULL);
}
