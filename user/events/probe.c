// SPDX-License-Identifier: GPL-2.0-or-later
/* Parser for kprobe and uprobe events, and lookup of uprobe functions in ELF files. */
#include "events/probe.h"

#include <errno.h>
#include <fcntl.h>

#include "elf/elf_file.h"

#define KPROBE_PREFIX "kprobe:"
#define UPROBE_PREFIX "uprobe:"
#define VERSION_HIDDEN 0x8000

static int parse_offset(const char *text, u64 *offset)
{
	char *end;

	errno = 0;
	*offset = strtoull(text, &end, 0);
	return *text < '0' || *text > '9' || *end || errno ?
		       fail("'%s' is not a valid offset", text) :
		       0;
}

/*
 * Parses "FUNCTION[+OFFSET]", and sets @offset. Returns the allocated function name, or NULL with
 * an error set.
 */
static char *parse_location(const char *text, u64 *offset)
{
	const char *plus = strchrnul(text, '+');

	*offset = 0;
	if (plus == text) {
		error_set("a probe requires the name of a function");
		return NULL;
	}
	return *plus && parse_offset(plus + 1, offset) ? NULL : xstrndup(text, plus - text);
}

/*
 * Finds the definition of @name in the symbol table of @section_type, and sets @symbol. Skips
 * hidden symbol versions, because programs link against the default one.
 */
static bool find_function(const struct elf_file *file, u32 section_type, const char *name,
			  GElf_Sym *symbol)
{
	Elf_Scn *section = elf_file_find_section_by_type(file, section_type);
	Elf_Scn *version_section = elf_file_find_section_by_type(file, SHT_GNU_versym);
	Elf_Data *symbols = elf_getdata(section, NULL);
	Elf_Data *versions = section_type == SHT_DYNSYM ? elf_getdata(version_section, NULL) : NULL;
	GElf_Shdr header;

	for (int i = 0; gelf_getshdr(section, &header) && gelf_getsym(symbols, i, symbol); i++) {
		const char *symbol_name = elf_strptr(file->elf, header.sh_link, symbol->st_name);
		GElf_Versym version = 0;

		gelf_getversym(versions, i, &version);
		if (symbol_name && !strcmp(symbol_name, name) && symbol->st_shndx != SHN_UNDEF &&
		    !(version & VERSION_HIDDEN))
			return true;
	}
	return false;
}

/* Converts @spec->offset from an offset in @function to a file offset in @elf. */
static int resolve_uprobe_offset(Elf *elf, struct event_spec *spec, const char *function)
{
	struct elf_file file;
	GElf_Sym symbol;

	if (!elf_file_init(&file, elf))
		return fail("%s is not an ELF file", spec->path);
	if (!find_function(&file, SHT_DYNSYM, function, &symbol) &&
	    !find_function(&file, SHT_SYMTAB, function, &symbol))
		return fail("%s has no function '%s'; C++ names must be mangled", spec->path,
			    function);
	if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
		return fail(
			"'%s' is an IFUNC resolver, which only selects an implementation at load time: probe one of the implementations",
			function);
	if ((spec->offset && spec->offset >= symbol.st_size) ||
	    !elf_file_get_offset(&file, symbol.st_value + spec->offset, PF_X, &spec->offset))
		return fail("the probe offset is outside the code of '%s'", function);
	return 0;
}

static int parse_uprobe(struct event_spec *spec, const char *text)
{
	const char *colon = strrchr(text, ':');
	__cleanup_free char *function = NULL;
	__cleanup_close int fd = -1;
	int result;
	Elf *elf;

	if (!colon)
		return fail("a uprobe is of the form uprobe:PATH:FUNCTION");
	spec->path = xstrndup(text, colon - text);
	if (!strncmp(colon + 1, "0x", 2))
		return parse_offset(colon + 1, &spec->offset);
	function = parse_location(colon + 1, &spec->offset);
	if (!function)
		return -1;
	fd = open(spec->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail("cannot open %s: %m", spec->path);
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	result = resolve_uprobe_offset(elf, spec, function);
	elf_end(elf);
	return result;
}

int probe_parse(struct event_list *list, const char *name)
{
	bool is_kprobe = !strncmp(name, KPROBE_PREFIX, strlen(KPROBE_PREFIX));
	struct event_spec *spec;

	if (!is_kprobe && strncmp(name, UPROBE_PREFIX, strlen(UPROBE_PREFIX)) != 0)
		return 1;
	spec = event_list_add(list, name, is_kprobe ? KFLAME_SOURCE_KPROBE : KFLAME_SOURCE_UPROBE);
	if (!spec)
		return -1;
	spec->samples_every_hit = true;
	if (!is_kprobe)
		return parse_uprobe(spec, name + strlen(UPROBE_PREFIX));
	spec->function = parse_location(name + strlen(KPROBE_PREFIX), &spec->offset);
	return spec->function ? 0 : -1;
}
