// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses kallsyms and looks up the recorded kernel's addresses in it. */
#include "formats/perf_data/kernel.h"

#include <fcntl.h>

#define MAX_FUNCTION_SIZE (1U << 20)

char *perf_get_cache_path(const char *build_id, const char *name)
{
	const char *cache_directory = getenv("PERF_BUILDID_DIR");

	return xasprintf("%s%s/.build-id/%.2s/%s%s%s",
			 cache_directory	?:
				 getenv("HOME") ?:
						  "",
			 cache_directory ? "" : "/.debug", build_id,
			 build_id + strnlen(build_id, 2), name[0] ? "/" : "", name);
}

bool is_matching_build_id(const char *recorded, const char *found)
{
	size_t length = strnlen(found, 2 * PERF_BUILD_ID_SIZE);

	return length && !strncmp(recorded, found, length) &&
	       !recorded[length + strspn(recorded + length, "0")];
}

static bool has_build_id_note(const char *path, const char *build_id)
{
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	u32 notes[1024];
	ssize_t size = read(fd, notes, sizeof(notes));

	return size > 0 && is_matching_build_id(build_id, build_id_from_notes(notes, size).text);
}

void perf_kernel_deinit(struct perf_kernel *kernel)
{
	array_deinit(&kernel->symbols);
	input_deinit(&kernel->kallsyms);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?:
		       COMPARE(a->name_and_module.start, b->name_and_module.start);
}

/*
 * Parses a kallsyms line, "ADDRESS TYPE NAME", whose address has @address_width digits. Returns
 * false if it is malformed, has address 0, or is a '$' mapping symbol.
 */
static bool parse_symbol_line(struct substring line, size_t address_width,
			      struct kernel_symbol *symbol)
{
	symbol->name_and_module =
		(struct substring){ line.start + MIN(address_width + strlen(" T "),
						     substring_get_length(line)),
				    line.end };
	return substring_get_length(symbol->name_and_module) &&
	       *symbol->name_and_module.start != '$' &&
	       substring_parse_number((struct substring){ line.start, line.start + address_width },
				      16, &symbol->address) &&
	       symbol->address;
}

/*
 * Replaces the symbols of @kernel with the text symbols in the kallsyms file @path. Returns false,
 * and changes nothing, if the reference symbol is missing: the KASLR shift is then unknown.
 */
static bool read_symbols(struct perf_kernel *kernel, const char *path)
{
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct perf_kernel new_kernel = *kernel;
	bool has_ref_symbol = false, is_sorted = true;
	struct kernel_symbol symbol;
	struct cursor text;
	struct substring line;
	size_t address_width = 0;

	memset(&new_kernel.symbols, 0, sizeof(new_kernel.symbols));
	input_init(&new_kernel.kallsyms, fd);
	for (text = input_read_all(&new_kernel.kallsyms); read_head_line(&text, &line);) {
		address_width = address_width ?:
					substring_get_length(substring_pop_token(
						&(struct substring){ line.start, line.end }));
		if (!parse_symbol_line(line, address_width, &symbol))
			continue;
		if (!has_ref_symbol &&
		    substring_equals(symbol.name_and_module, kernel->ref_symbol)) {
			new_kernel.kaslr_shift = symbol.address - kernel->ref_address;
			has_ref_symbol = true;
		}
		if ((line.start[address_width + 1] | 0x20) != 't' &&
		    (line.start[address_width + 1] | 0x20) != 'w')
			continue;
		is_sorted &= !new_kernel.symbols.count ||
			     new_kernel.symbols.items[new_kernel.symbols.count - 1].address <=
				     symbol.address;
		*array_push(&new_kernel.symbols) = symbol;
	}
	if (!is_sorted)
		array_sort(&new_kernel.symbols, compare_symbols);
	perf_kernel_deinit(has_ref_symbol ? kernel : &new_kernel);
	if (has_ref_symbol)
		*kernel = new_kernel;
	return has_ref_symbol;
}

static void read_live_symbols(struct perf_kernel *kernel)
{
	if (kernel->can_read_live)
		kernel->is_live = read_symbols(kernel, "/proc/kallsyms");
	kernel->can_read_live = false;
}

/* Prefers perf's cached kallsyms, which is much faster to read but may list other modules. */
void perf_kernel_load(struct perf_kernel *kernel, const char *build_id, bool is_same_host)
{
	__cleanup_free char *cache_path = perf_get_cache_path(build_id, "kallsyms");

	if (kernel->is_loaded || !kernel->ref_address)
		return;
	kernel->is_loaded = true;
	kernel->can_read_live =
		build_id[0] ? has_build_id_note("/sys/kernel/notes", build_id) : is_same_host;
	if (!build_id[0] || !read_symbols(kernel, cache_path))
		read_live_symbols(kernel);
	if (!build_id[0] && kernel->kaslr_shift)
		kernel->symbols.count = 0;
}

/* Returns the last symbol at or before @address, if that is in @module. */
static const struct kernel_symbol *find_symbol(const struct perf_kernel *kernel, const char *module,
					       u64 address)
{
	size_t low = 0, high = kernel->symbols.count;
	struct substring name_and_module;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (kernel->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - kernel->symbols.items[low - 1].address > MAX_FUNCTION_SIZE)
		return NULL;
	name_and_module = kernel->symbols.items[low - 1].name_and_module;
	substring_pop_token(&name_and_module);
	return substring_equals(substring_trim(name_and_module), module) ?
		       &kernel->symbols.items[low - 1] :
		       NULL;
}

bool perf_kernel_has_module(struct perf_kernel *kernel, const char *module, const char *build_id,
			    u64 start)
{
	__cleanup_free char *notes_path = xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
						    (int)strcspn(module + 1, "]"), module + 1);
	const struct kernel_symbol *first_symbol;

	read_live_symbols(kernel);
	if (kernel->kaslr_shift || !kernel->is_live ||
	    (build_id[0] && !has_build_id_note(notes_path, build_id)))
		return false;
	first_symbol = find_symbol(kernel, module, start);
	return first_symbol && first_symbol->address == start;
}

/* If an address has several names, returns the last, as perf does. */
char *perf_kernel_find_symbol(const struct perf_kernel *kernel, const char *module, u64 address,
			      u64 *symbol_offset)
{
	const struct kernel_symbol *symbol =
		find_symbol(kernel, module, address + kernel->kaslr_shift);
	struct substring name_and_module, name;

	if (!symbol)
		return NULL;
	*symbol_offset = address + kernel->kaslr_shift - symbol->address;
	name_and_module = symbol->name_and_module;
	name = substring_pop_token(&name_and_module);
	return xstrndup(name.start, substring_get_length(name));
}
