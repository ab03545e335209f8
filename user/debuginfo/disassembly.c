// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds a function's code, disassembles it, and adds branch target names and source lines. */
#include "debuginfo/disassembly.h"

#include "arch/arch.h"
#include "arch/disassembler.h"
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/line_lookup.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"
#include "unwind/cfi.h"

#define MAX_FUNCTION_SIZE (16 << 20)
#define MAX_END_SEARCH_SIZE 256 /* bytes after the last sample to search for the end */

struct disassembly_builder {
	const struct disassembly_request *request;
	struct disassembly *disassembly;
	struct image code;
	struct image debug; /* the file with DWARF; may be the same file as @code */
	struct symtab *symtabs[2]; /* the symbols of @code and of @debug */
	u64 address; /* virtual address of the function */
	u64 section_address; /* address of the function's section in a module; otherwise 0 */
	struct elf_span bytes;
	ARRAY(struct relocation) relocations; /* the relocations that apply to the function */
};

static bool accept_code_image(void *context, struct image *image)
{
	if (!image_has_code(image))
		return false;
	*(struct image *)context = *image;
	return true;
}

static int fail_file_not_found(const struct debug_file_query *query)
{
	if (query->mismatched_path)
		return fail(
			"%s is not the build that was sampled (%s%s): specify that build with %s",
			query->mismatched_path,
			*query->build_id ? "build ID " : "its size or mtime differs",
			query->build_id, query->role == IMAGE_KERNEL ? "--vmlinux" : "--debug-dir");
	return fail("cannot find the ELF file for %s: specify its location with %s", query->path,
		    query->role == IMAGE_KERNEL ? "--vmlinux" : "--debug-dir");
}

static int find_images(struct disassembly_builder *builder)
{
	const struct disassembly_request *request = builder->request;
	const struct object *object = &request->profile->objects.items[request->object];
	struct debug_file_query query __cleanup(debug_file_query_deinit);

	if (!debug_file_query_init(&query, request->profile, object))
		return fail("no file is known to contain the code of %s",
			    profile_get_object_name(request->profile, object));
	query.needs_code = true;
	if (!file_search_run(request->search, &query, accept_code_image, &builder->code))
		return fail_file_not_found(&query);
	builder->symtabs[0] = symtab_open_file(&builder->code.layout);
	builder->disassembly->path = xstrdup(builder->code.path);
	builder->disassembly->build_time = MIN(builder->code.mtime, object->mtime ?: UINT64_MAX);

	query.needs_code = false;
	if (!file_search_run(request->search, &query, file_search_accept_dwarf, &builder->debug))
		builder->disassembly->line_error =
			xstrdup("no debug data was found, so source lines are unavailable");
	else if (strcmp(builder->debug.path, builder->code.path) != 0)
		builder->symtabs[1] = symtab_open_file(&builder->debug.layout);
	return 0;
}

/* Returns the size of the requested function from its symbol or else its CFI, or 0 if unknown. */
static u64 get_function_size(const struct disassembly_builder *builder)
{
	u64 start = builder->request->start, size = 0;
	struct cfi *cfi;

	for (size_t i = 0; i < ARRAY_SIZE(builder->symtabs) && !size; i++)
		size = builder->symtabs[i] ? symtab_get_symbol_size(builder->symtabs[i], start) : 0;
	if (size || builder->code.file.header.e_type == ET_REL)
		return size;
	cfi = cfi_open(builder->code.file.elf);
	size = cfi_get_function_size(cfi, start);
	cfi_destroy(cfi);
	return size;
}

static void collect_relocation(void *context, const struct relocation *relocation)
{
	struct disassembly_builder *builder = context;

	if (builder->section_address + relocation->offset - builder->address < builder->bytes.size)
		*array_push(&builder->relocations) = *relocation;
}

static void append_symbol_name(char **text, const char *name, s64 displacement)
{
	__cleanup_free char *demangled = demangle_symbol(name ?: "");

	text_append(text, displacement ? " <%s%c0x%llx>" : " <%s>", demangled,
		    displacement < 0 ? '-' : '+', llabs(displacement));
}

/* Appends " <symbol+offset>" for @address to @text, if a symbol contains @address. */
static void append_address_name(const struct disassembly_builder *builder, char **text, u64 address)
{
	u64 offset = address - builder->address + builder->request->start, start;

	for (size_t i = 0; i < ARRAY_SIZE(builder->symtabs) && builder->symtabs[i]; i++) {
		const char *name = symtab_find(builder->symtabs[i], offset, &start);

		if (name) {
			append_symbol_name(text, name, (s64)(offset - start));
			return;
		}
	}
}

/*
 * Appends the name of the target of @relocation to @text. @end is the end address of the relocated
 * instruction, and @is_branch is whether that is a direct jump or call.
 */
static void append_relocation_target(const struct disassembly_builder *builder, char **text,
				     const struct relocation *relocation, u64 end, bool is_branch)
{
	const struct arch_ops *arch = arch_find_by_file(&builder->code.file);
	s64 displacement = relocation->addend;
	const char *name = relocation->symbol;

	if (arch && arch->is_relative_to_next_instruction &&
	    arch->is_relative_to_next_instruction(relocation->type))
		displacement += (s64)(end - relocation->offset);
	if (!name && is_branch) {
		append_address_name(builder, text, relocation->target + displacement);
		return;
	}
	if (!name)
		name = image_get_data_name(&builder->code, relocation->symbol_section,
					   &displacement);
	append_symbol_name(text, name, displacement);
}

/*
 * Returns the allocated text of @decoded, at @address, with the name of its target. In a module's
 * file, a relocated operand is only a placeholder, so the name comes from the relocation.
 */
static char *format_instruction(const struct disassembly_builder *builder,
				const struct decoded_instruction *decoded, u64 address)
{
	char *text = xstrdup(decoded->text);

	array_for_each(relocation, &builder->relocations) {
		if (relocation->offset - address >= decoded->size)
			continue;
		if (decoded->has_target)
			*strchrnul(text, ' ') = '\0';
		append_relocation_target(builder, &text, relocation, address + decoded->size,
					 decoded->has_target);
		return text;
	}
	if (decoded->has_target)
		append_address_name(builder, &text, builder->section_address + decoded->target);
	return text;
}

/*
 * Decodes @builder->bytes into instructions. Unless @has_known_size, stops at the first
 * instruction, from the last sampled one on, that does not fall through.
 */
static void add_instructions(struct disassembly_builder *builder, struct disassembler *disassembler,
			     bool has_known_size)
{
	const struct disassembly_request *request = builder->request;
	struct disassembly *disassembly = builder->disassembly;

	for (u64 offset = 0; offset < builder->bytes.size;) {
		u64 address = builder->address - builder->section_address + offset;
		struct decoded_instruction decoded = disassemble_instruction(
			disassembler, (const u8 *)builder->bytes.data + offset,
			builder->bytes.size - offset, address);
		__cleanup_free char *text = format_instruction(builder, &decoded, address);

		*array_push(&disassembly->instructions) =
			(struct instruction){ request->start + offset, address,
					      strtab_intern(&disassembly->strings, text) };
		offset += decoded.size;
		if (!has_known_size && decoded.ends_flow &&
		    request->start + offset > request->last_offset)
			break;
	}
}

static int disassemble_function(struct disassembly_builder *builder)
{
	const struct disassembly_request *request = builder->request;
	u64 size = get_function_size(builder), sampled_size = request->last_offset - request->start;
	bool has_known_size = size > sampled_size;
	struct disassembler *disassembler;
	Elf_Scn *section;
	GElf_Shdr header;

	if (image_get_address(&builder->code, request->start, &builder->address))
		builder->bytes = image_read_code(
			&builder->code, builder->address,
			MIN(has_known_size ? size : sampled_size + MAX_END_SEARCH_SIZE,
			    MAX_FUNCTION_SIZE));
	if (builder->bytes.size <= sampled_size)
		return fail("%s does not contain the code that was sampled", builder->code.path);
	section = image_find_section(&builder->code, builder->address, &header);
	if (section && builder->code.file.header.e_type == ET_REL) {
		builder->section_address = header.sh_addr;
		image_visit_relocations(&builder->code, section, collect_relocation, builder);
	}
	disassembler = disassembler_create(&builder->code.file.header, request->intel_syntax);
	if (!disassembler)
		return -1;
	add_instructions(builder, disassembler, has_known_size);
	disassembler_destroy(disassembler);
	return 0;
}

static void set_instruction_line(void *context, size_t index, const struct line_level *levels,
				 size_t depth)
{
	struct disassembly *disassembly = context;
	struct instruction *instruction = &disassembly->instructions.items[index];
	const struct line_level *level = &levels[depth - 1];
	__cleanup_free char *path = line_level_get_path(level);

	instruction->file = strtab_intern(&disassembly->strings, path);
	instruction->line = level->line;
	instruction->inlined_function =
		demangle_intern(&disassembly->strings, level->function ?: "");
}

static void add_lines(struct disassembly_builder *builder)
{
	struct disassembly *disassembly = builder->disassembly;
	size_t count = disassembly->instructions.count;
	__cleanup_free u64 *addresses = XNEWVEC(u64, count);
	struct dwarf_file dwarf_file __cleanup(dwarf_file_deinit);

	for (size_t i = 0; i < count; i++)
		addresses[i] =
			builder->section_address + disassembly->instructions.items[i].address;
	if (dwarf_file_init(&dwarf_file, &builder->debug, builder->request->search) ||
	    lookup_lines(&dwarf_file, addresses, count, set_instruction_line, disassembly))
		disassembly->line_error = xasprintf("cannot read all the debug data of %s: %s",
						    builder->debug.path, error_get_message());
}

int disassembly_init(struct disassembly *disassembly, const struct disassembly_request *request)
{
	struct disassembly_builder builder = { request, disassembly, .code.fd = -1,
					       .debug.fd = -1 };
	int result;

	*disassembly = (struct disassembly){};
	strtab_init(&disassembly->strings);
	result = find_images(&builder) ?: disassemble_function(&builder);
	if (!result && builder.debug.path)
		add_lines(&builder);
	array_deinit(&builder.relocations);
	symtab_destroy(builder.symtabs[1]);
	symtab_destroy(builder.symtabs[0]);
	image_deinit(&builder.debug);
	image_deinit(&builder.code);
	return result;
}

void disassembly_deinit(struct disassembly *disassembly)
{
	free(disassembly->line_error);
	free(disassembly->path);
	strtab_deinit(&disassembly->strings);
	array_deinit(&disassembly->instructions);
}
