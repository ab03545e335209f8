/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds and opens ELF files for the tests, which run from the top of the source tree. */
#ifndef TESTS_ELF_FIXTURE_H
#define TESTS_ELF_FIXTURE_H

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "elf/elf_file.h"
#include "symbols/symtab.h"
#include "unwind/cfi.h"

#include <cmocka.h>

#define FIXTURE_SOURCE_DIRECTORY "tests/unit/fixtures/"

static char fixture_directory[32] = "/tmp/kflame-test-XXXXXX";
static char fixture_path[sizeof(fixture_directory) + 8];

/* Runs a shell command, in which $OUT is the fixture's path. Returns whether it succeeded. */
static inline __printf(1, 2) bool run_shell_command(const char *format, ...)
{
	char *command __cleanup_free = NULL;
	va_list arguments;

	va_start(arguments, format);
	command = xvasprintf(format, arguments);
	va_end(arguments);
	return !system(command);
}

static inline int fixture_setup(void **state)
{
	elf_version(EV_CURRENT);
	if (!mkdtemp(fixture_directory))
		return -1;
	snprintf(fixture_path, sizeof(fixture_path), "%s/out", fixture_directory);
	return setenv("OUT", fixture_path, 1);
}

static inline int fixture_teardown(void **state)
{
	return run_shell_command("rm -r %s", fixture_directory) ? 0 : -1;
}

/*
 * Builds the fixture from @name.c and @name.S in fixtures/, with the extra compiler @flags. Skips
 * the test if @flags select a linker that is not installed.
 */
static inline void fixture_build(const char *name, const char *flags)
{
	const char *linker_flag = strstr(flags, "-fuse-ld=");
	char linker_name[16];

	if (linker_flag && sscanf(linker_flag, "-fuse-ld=%15s", linker_name) == 1 &&
	    !run_shell_command("command -v ld.%s >/dev/null", linker_name))
		skip();
	assert_true(run_shell_command(
		"gcc -O2 -fPIE -pie -Wl,--build-id -D_GNU_SOURCE -o $OUT " FIXTURE_SOURCE_DIRECTORY
		"%s.c " FIXTURE_SOURCE_DIRECTORY "%s.S %s",
		name, name, flags));
}

static inline void fixture_drop_section_headers(void)
{
	int fd __cleanup_close = open(fixture_path, O_RDWR);
	Elf64_Ehdr header;

	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.e_shoff = 0;
	header.e_shnum = 0;
	header.e_shstrndx = 0;
	assert_int_equal(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
}

/* An ELF file that is loaded in memory, in which tests look up their expected values. */
struct image {
	char *bytes;
	size_t size;
	struct elf_file file;
};

static inline void image_init(struct image *image, const char *path)
{
	int fd __cleanup_close = open(path, O_RDONLY);

	assert_true(fd >= 0);
	image->size = lseek(fd, 0, SEEK_END);
	image->bytes = xmalloc(image->size);
	assert_int_equal(pread(fd, image->bytes, image->size, 0), image->size);
	assert_true(elf_file_init(&image->file, elf_memory(image->bytes, image->size)));
}

static inline void image_deinit(struct image *image)
{
	elf_end(image->file.elf);
	free(image->bytes);
}

/* Returns the file offset of the code symbol @name in .symtab. Fails the test if there is none. */
static inline u64 image_get_symbol_offset(const struct image *image, const char *name)
{
	Elf_Scn *section = elf_file_find_section_by_type(&image->file, SHT_SYMTAB);
	GElf_Shdr header;
	GElf_Sym symbol;
	u64 offset;

	assert_non_null(gelf_getshdr(section, &header));
	for (int i = 1; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
		if (!strcmp(elf_strptr(image->file.elf, header.sh_link, symbol.st_name), name) &&
		    elf_file_get_offset(&image->file, symbol.st_value, PF_X, &offset))
			return offset;
	fail_msg("symbol '%s' not found in .symtab", name);
	return 0;
}

/* The unwind data and symbols that the tool retains after it closes an ELF file. */
struct object {
	struct cfi *cfi;
	struct kflame_table *table;
	struct symtab *symtab;
};

/* Reads @object from @elf, which may be NULL, and then releases @elf with elf_end(). */
static inline void object_init(struct object *object, Elf *elf)
{
	object->cfi = cfi_open(elf);
	object->symtab = symtab_open(elf);
	elf_end(elf);
	object->table = cfi_compile(object->cfi);
	assert_true(kflame_table_is_valid(object->table, kflame_table_get_size(object->table)));
}

static inline void object_init_from_path(struct object *object, const char *path)
{
	int fd __cleanup_close = open(path, O_RDONLY);

	assert_true(fd >= 0);
	object_init(object, elf_begin(fd, ELF_C_READ, NULL));
}

static inline void object_deinit(struct object *object)
{
	symtab_destroy(object->symtab);
	free(object->table);
	cfi_destroy(object->cfi);
}

/* Returns the rule at file offset @offset. Asserts that the table and cfi_find_rule() agree. */
static inline struct kflame_rule object_get_rule(const struct object *object, u64 offset)
{
	static const struct kflame_rule no_rule = { .kind = KFLAME_RULE_NONE };
	const struct kflame_rule *table_rule =
		kflame_table_find_rule(object->table, offset) ?: &no_rule;
	struct kflame_rule rule;

	cfi_find_rule(object->cfi, offset, &rule);
	assert_memory_equal(&rule, table_rule, sizeof(rule));
	return rule;
}

/* Advances the xorshift generator @rng, which must be nonzero, and returns its new value. */
static inline u64 get_random_u64(u64 *rng)
{
	*rng ^= *rng << 13;
	*rng ^= *rng >> 7;
	*rng ^= *rng << 17;
	return *rng;
}

#endif
