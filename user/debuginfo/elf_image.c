// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens ELF images, including compressed modules and bzImage, and maps offsets to addresses. */
#include "debuginfo/elf_image.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "elf/decompress.h"
#include "uapi/kflame_unwind.h"

/* The base address of a module's code. Not 0, which in DWARF marks discarded code. */
#define MODULE_BASE 0x10000
#define BOOT_SETUP_SECTS_OFFSET 0x1f1
#define BOOT_MAGIC_OFFSET 0x202
#define BOOT_PAYLOAD_OFFSET 0x248
#define CODE_FLAGS (SHF_ALLOC | SHF_EXECINSTR)

/*
 * Returns the compressed kernel in @file if it is an x86 bzImage, or else all of @file. Excludes
 * the 4-byte size that follows the payload in every format but gzip.
 */
static struct cursor find_bzimage_payload(struct cursor file)
{
	struct cursor header = file;
	u64 sector_count, offset, size;

	if (cursor_get_remaining(&file) < BOOT_PAYLOAD_OFFSET + 8 ||
	    memcmp(file.position + BOOT_MAGIC_OFFSET, "HdrS", 4) != 0)
		return file;
	sector_count = file.position[BOOT_SETUP_SECTS_OFFSET] + 1;
	cursor_read_bytes(&header, BOOT_PAYLOAD_OFFSET);
	offset = cursor_read_fixed(&header, 4);
	size = cursor_read_fixed(&header, 4);
	cursor_read_bytes(&file, 512 * sector_count + offset);
	if (size > 4 && size <= cursor_get_remaining(&file))
		file.end = file.position + size - (*file.position == 0x1f ? 0 : 4);
	return file;
}

/* Decompresses the file @fd, of @size bytes. Returns a memfd with the result, or -1. */
static int decompress_file(int fd, size_t size)
{
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct cursor payload;
	int decompressed_fd;

	if (data == MAP_FAILED)
		return -1;
	payload = find_bzimage_payload(cursor_create(data, size));
	decompressed_fd = decompress_to_memfd(payload.position, cursor_get_remaining(&payload),
					      ELF_MAX_SPAN_SIZE);
	munmap(data, size);
	return decompressed_fd;
}

bool image_init(struct image *image, int fd, const char *path)
{
	char magic[SELFMAG];
	struct stat status;

	*image = (struct image){ .fd = fd, .path = xstrdup(path) };
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    pread(fd, magic, SELFMAG, 0) == SELFMAG) {
		image->size = status.st_size;
		image->mtime = status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec;
		if (memcmp(magic, ELFMAG, SELFMAG) != 0) {
			image->fd = decompress_file(fd, status.st_size);
			close(fd);
		}
		elf_version(EV_CURRENT);
		if (elf_file_init(&image->file,
				  elf_begin(image->fd, ELF_C_READ_MMAP_PRIVATE, NULL))) {
			image->build_id = build_id_from_file(&image->file);
			return true;
		}
	}
	image_deinit(image);
	return false;
}

/* Opens only regular files: paths come from recordings, and opening a device has side effects. */
bool image_open(struct image *image, const char *path)
{
	struct stat status;
	bool is_regular_file = !stat(path, &status) && S_ISREG(status.st_mode);

	return image_init(
		image, is_regular_file ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1, path);
}

void image_deinit(struct image *image)
{
	elf_end(image->file.elf);
	array_for_each(contents, &image->decompressed_sections)
		free(*contents);
	array_deinit(&image->decompressed_sections);
	close_pointee(&image->fd);
	free(image->path);
	*image = (struct image){ .fd = -1 };
}

/* libelf's elf_compress() takes 1.5 times as long, and may not support zstd. */
bool image_decompress_section(struct image *image, Elf_Scn *section)
{
	size_t header_size = gelf_fsize(image->file.elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	GElf_Shdr header;
	GElf_Chdr compression_header;
	void *contents;

	if (!data || !raw || !gelf_getshdr(section, &header) ||
	    !gelf_getchdr(section, &compression_header))
		return false;
	contents = *array_push(&image->decompressed_sections) = malloc(compression_header.ch_size);
	if (!contents ||
	    !decompress_section(compression_header.ch_type, contents, compression_header.ch_size,
				(const u8 *)raw->d_buf + header_size, raw->d_size - header_size))
		return false;
	/* libdw reads either @data or @raw, depending on its version. */
	data->d_buf = raw->d_buf = contents;
	data->d_size = raw->d_size = compression_header.ch_size;
	data->d_type = raw->d_type = ELF_T_BYTE;
	header.sh_flags &= ~(u64)SHF_COMPRESSED;
	return gelf_update_shdr(section, &header);
}

bool image_has_code(const struct image *image)
{
	return elf_file_find_present_section(&image->file, ".text") ||
	       !elf_file_find_section(&image->file, ".text");
}

/*
 * Assigns addresses to the code sections of the module @file as the kernel's loader does: in file
 * order, with the .init sections in a separate region.
 */
static void assign_module_addresses(const struct elf_file *file)
{
	u64 ends[] = { 0, KFLAME_INIT_OFFSET };
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(file->elf, file->shstrtab_index, header.sh_name);
		u64 *end = &ends[name && !strncmp(name, ".init", strlen(".init"))];

		if ((header.sh_flags & CODE_FLAGS) != CODE_FLAGS)
			continue;
		*end = roundup(*end, header.sh_addralign ?: 1);
		header.sh_addr = MODULE_BASE + *end;
		*end += header.sh_size;
		gelf_update_shdr(section, &header);
	}
}

void image_init_layout(struct image *image, enum image_role role, const GElf_Phdr *text)
{
	GElf_Phdr *load = image->layout.segments;
	GElf_Shdr section;

	image->layout = image->file;
	if (role == IMAGE_USER && image_has_code(image))
		return;
	image->layout.nr_segments = 1;
	*load = (GElf_Phdr){ .p_type = PT_LOAD, .p_flags = PF_X };
	if (role == IMAGE_USER) {
		load->p_offset = text->p_offset;
		load->p_vaddr = text->p_vaddr;
		load->p_filesz = text->p_filesz;
	} else if (role == IMAGE_MODULE) {
		assign_module_addresses(&image->file);
		load->p_vaddr = MODULE_BASE;
		load->p_filesz = 2 * KFLAME_INIT_OFFSET;
	} else if (gelf_getshdr(elf_file_find_section(&image->file, ".text"), &section)) {
		load->p_vaddr = section.sh_addr;
		load->p_filesz = MIN(-section.sh_addr, KFLAME_INIT_OFFSET);
	}
}

bool image_get_address(const struct image *image, u64 offset, u64 *address)
{
	for (size_t i = 0; i < image->layout.nr_segments; i++) {
		const GElf_Phdr *load = &image->layout.segments[i];

		if (load->p_type == PT_LOAD && load->p_flags & PF_X &&
		    offset - load->p_offset < load->p_filesz) {
			*address = offset - load->p_offset + load->p_vaddr;
			return true;
		}
	}
	return false;
}

Elf_Scn *image_find_section(const struct image *image, u64 address, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(image->file.elf, section)) && gelf_getshdr(section, header))
		if ((header->sh_flags & CODE_FLAGS) == CODE_FLAGS &&
		    address - header->sh_addr < header->sh_size)
			return section;
	return NULL;
}

struct elf_span image_read_code(const struct image *image, u64 address, u64 size)
{
	struct elf_span span;
	GElf_Shdr header;
	u64 section_offset;

	if (image->file.header.e_type != ET_REL)
		return elf_file_read(&image->file, address, size);
	span = elf_section_read(image_find_section(image, address, &header));
	section_offset = MIN(address - span.address, span.size);
	return (struct elf_span){ (const u8 *)span.data + section_offset,
				  MIN(size, span.size - section_offset), address };
}

static void read_relocations(Elf *elf, Elf_Scn *rela_section, size_t symbols_index,
			     relocation_fn *callback, void *context)
{
	Elf_Scn *symbols = elf_getscn(elf, symbols_index);
	Elf_Data *entries = elf_getdata(rela_section, NULL), *table = elf_getdata(symbols, NULL);
	GElf_Shdr table_header, section_header;
	GElf_Sym symbol;
	GElf_Rela entry;

	if (!gelf_getshdr(symbols, &table_header))
		return;
	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		struct relocation relocation = { entry.r_offset, GELF_R_TYPE(entry.r_info),
						 entry.r_addend };

		if (!gelf_getsym(table, (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;
		relocation.symbol = symbol.st_name ?
					    elf_strptr(elf, table_header.sh_link, symbol.st_name) :
					    NULL;
		relocation.symbol_section =
			symbol.st_shndx ? elf_getscn(elf, symbol.st_shndx) : NULL;
		if (gelf_getshdr(relocation.symbol_section, &section_header))
			relocation.target = section_header.sh_addr + symbol.st_value;
		callback(context, &relocation);
	}
}

void image_visit_relocations(const struct image *image, Elf_Scn *section, relocation_fn *callback,
			     void *context)
{
	Elf *elf = image->file.elf;
	Elf_Scn *rela_section = NULL;
	GElf_Shdr header;

	while (image->file.header.e_type == ET_REL &&
	       (rela_section = elf_nextscn(elf, rela_section)) &&
	       gelf_getshdr(rela_section, &header))
		if (header.sh_type == SHT_RELA && header.sh_info == elf_ndxscn(section))
			read_relocations(elf, rela_section, header.sh_link, callback, context);
}

const char *image_get_data_name(const struct image *image, Elf_Scn *section, s64 *offset)
{
	Elf_Scn *symbols = elf_file_find_section_by_type(&image->file, SHT_SYMTAB);
	Elf_Data *table = elf_getdata(symbols, NULL);
	GElf_Shdr header;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table, i, &symbol) && gelf_getshdr(symbols, &header); i++) {
		if (symbol.st_shndx == elf_ndxscn(section) &&
		    *offset - symbol.st_value < symbol.st_size) {
			*offset -= (s64)symbol.st_value;
			return elf_strptr(image->file.elf, header.sh_link, symbol.st_name);
		}
	}
	return gelf_getshdr(section, &header) ?
		       elf_strptr(image->file.elf, image->file.shstrtab_index, header.sh_name) :
		       NULL;
}
