// SPDX-License-Identifier: GPL-2.0-or-later
/* Prepares the debug sections of an image for libdw, and opens them. */
#include "debuginfo/dwarf_file.h"

#include <sys/mman.h>

#include "arch/arch.h"
#include "base/error.h"

/* A section's decompressed size may be up to the larger of these two limits. */
#define MAX_COMPRESSION_RATIO 64
#define MIN_DECOMPRESSION_LIMIT (256ULL << 20)

struct relocation_context {
	Elf_Data *data;
	const struct relocation_types *types;
};

static bool is_section_needed(const char *name)
{
	static const char *const suffixes[] = { "info",	    "abbrev",  "aranges",     "line",
						"line_str", "str",     "str_offsets", "addr",
						"ranges",   "rnglists" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (!strcmp(strchr(name, '_') + 1, suffixes[i]))
			return true;
	return false;
}

/*
 * Marks @section as SHT_NOBITS, so that libdw skips it. libdw otherwise decompresses every section
 * that it recognizes.
 */
static void hide_section(Elf_Scn *section)
{
	GElf_Shdr header;

	if (gelf_getshdr(section, &header)) {
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
}

static bool is_decompression_bomb(Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
	u64 size = 0;
	GElf_Chdr compression_header;

	if (header->sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression_header)) {
		size = compression_header.ch_size;
	} else if (name[1] == 'z') {
		struct elf_span span = elf_section_read(section);

		if (span.size >= strlen("ZLIB") + sizeof(size))
			memcpy(&size, (const u8 *)span.data + strlen("ZLIB"), sizeof(size));
		size = be64toh(size);
	}
	return size > MAX(header->sh_size * MAX_COMPRESSION_RATIO, MIN_DECOMPRESSION_LIMIT);
}

/* Returns the bytes that relocation @type writes, or 0 unless it is an absolute one of @types. */
static size_t get_relocation_size(const struct relocation_types *types, u32 type)
{
	return type == types->absolute_64 ? 8 : type == types->absolute_32 ? 4 : 0;
}

static void apply_relocation(void *context, const struct relocation *relocation)
{
	const struct relocation_context *patch = context;
	size_t size = get_relocation_size(patch->types, relocation->type);
	u64 value = relocation->target + relocation->addend;
	const Elf_Data *data = patch->data;

	if (size <= data->d_size && relocation->offset <= data->d_size - size)
		memcpy((u8 *)data->d_buf + relocation->offset, &value, size);
}

static void relocate_section(const struct image *image, Elf_Scn *section)
{
	const struct arch_ops *arch = arch_find_by_file(&image->file);
	struct relocation_context patch;

	if (!arch)
		return;
	patch = (struct relocation_context){ elf_getdata(section, NULL), &arch->relocations };
	if (patch.data && patch.data->d_buf)
		image_visit_relocations(image, section, apply_relocation, &patch);
}

static Dwarf *open_dwarf(struct image *image)
{
	const struct elf_file *file = &image->file;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name =
			elf_strptr(file->elf, file->shstrtab_index, header.sh_name) ?: "";

		if (strncmp(name, ".debug_", 7) != 0 && strncmp(name, ".zdebug_", 8) != 0)
			continue;
		if (!is_section_needed(name) || is_decompression_bomb(section, &header, name) ||
		    (header.sh_flags & SHF_COMPRESSED && !image_decompress_section(image, section)))
			hide_section(section);
		else if (file->header.e_type == ET_REL)
			relocate_section(image, section);
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

/* Moves @image into @context. A supplementary file may have only strings, and no .debug_info. */
static bool accept_any_image(void *context, struct image *image)
{
	*(struct image *)context = *image;
	return true;
}

/*
 * Opens the supplementary file that the .gnu_debugaltlink of @image names, by build ID, and hides
 * that section. libdw would accept a file of any build at that path.
 */
static void open_alt_file(struct dwarf_file *dwarf_file, const struct image *image,
			  const struct file_search *search)
{
	Elf_Scn *section = elf_file_find_present_section(&image->file, ".gnu_debugaltlink");
	struct elf_span alt_link = elf_section_read(section);
	size_t length = strnlen(alt_link.data, alt_link.size);
	__cleanup_free char *real_path = NULL;
	__cleanup_free char *path = NULL;
	struct debug_file_query query = { .fd = -1 };
	const char *name = alt_link.data;
	struct build_id id;

	if (length + 2 >= alt_link.size)
		return;
	id = build_id_from_bytes(name + length + 1, alt_link.size - length - 1);
	real_path = lrealpath(image->path);
	path = name[0] == '/' ? xstrdup(name) :
				xasprintf("%.*s%s", (int)(lbasename(real_path) - real_path),
					  real_path, name);
	query.path = path;
	query.build_id = id.text;
	if (file_search_run(search, &query, accept_any_image, &dwarf_file->alt_image))
		dwarf_file->alt_dwarf = open_dwarf(&dwarf_file->alt_image);
	if (!dwarf_file->alt_dwarf)
		dwarf_file->missing_alt_path = xstrdup(name);
	debug_file_query_deinit(&query);
	hide_section(section);
}

/*
 * Sets @dwarf_file->map to the part of the mapping of @image that is never modified. This excludes
 * the section headers, and all of a module, whose sections are relocated.
 */
static void find_clean_pages(struct dwarf_file *dwarf_file, const struct image *image)
{
	const GElf_Ehdr *header = &image->file.header;
	GElf_Shdr info;
	size_t size;

	if (header->e_type == ET_REL ||
	    !gelf_getshdr(elf_file_find_present_section(&image->file, ".debug_info"), &info) ||
	    info.sh_offset > header->e_shoff)
		return;
	dwarf_file->map = elf_rawfile(image->file.elf, &size);
	dwarf_file->map_size = MIN(size, header->e_shoff) & -(size_t)getpagesize();
	/* An unaligned address means that libelf could not map the file, and used the heap. */
	if ((uintptr_t)dwarf_file->map % getpagesize())
		dwarf_file->map = NULL;
}

/* Returns .debug_line as libdw reads it. Call after open_dwarf(), which decompresses it. */
static struct elf_span get_line_section(const struct elf_file *file)
{
	Elf_Scn *section = elf_file_find_section(file, ".debug_line") ?:
				   elf_file_find_section(file, ".zdebug_line");
	const Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? (struct elf_span){ data->d_buf, data->d_size } :
				     (struct elf_span){ "" };
}

int dwarf_file_init(struct dwarf_file *dwarf_file, struct image *image,
		    const struct file_search *search)
{
	*dwarf_file = (struct dwarf_file){ .alt_image.fd = -1 };
	open_alt_file(dwarf_file, image, search);
	dwarf_file->dwarf = open_dwarf(image);
	if (!dwarf_file->dwarf)
		return fail("%s", dwarf_errmsg(-1));
	if (dwarf_file->alt_dwarf)
		dwarf_setalt(dwarf_file->dwarf, dwarf_file->alt_dwarf);
	dwarf_file->line_section = get_line_section(&image->file);
	find_clean_pages(dwarf_file, image);
	return 0;
}

void dwarf_file_deinit(struct dwarf_file *dwarf_file)
{
	dwarf_end(dwarf_file->dwarf);
	dwarf_end(dwarf_file->alt_dwarf);
	image_deinit(&dwarf_file->alt_image);
	free(dwarf_file->missing_alt_path);
}

void dwarf_file_release_pages(const struct dwarf_file *dwarf_file)
{
	if (dwarf_file->map)
		madvise(dwarf_file->map, dwarf_file->map_size, MADV_DONTNEED);
}
