// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tests symbol lookup and unwinding on randomly corrupted ELF files and unwind tables. The
 * sanitizers detect any out-of-bounds access.
 */
#include "elf_fixture.h"
#include "common/unwind_walk.h"

#define NR_FILES 4000
#define NR_TABLES 20000
#define NR_LOOKUPS 32
#define NR_STEPS 8

/* Makes 1 to 8 random changes to @bytes. Each flips a bit, or sets up to 8 bytes to 0 or 0xff. */
static void corrupt_bytes(char *bytes, size_t size, u64 *rng)
{
	for (u64 count = 1 + get_random_u64(rng) % 8; count; count--) {
		size_t offset = get_random_u64(rng) % size,
		       length = MIN(size - offset, 1U << *rng % 4);
		u64 mutation = get_random_u64(rng) % 4;

		if (mutation < 2)
			memset(bytes + offset, -(int)mutation, length);
		else
			bytes[offset] = (char)(bytes[offset] ^ 1 << get_random_u64(rng) % 8);
	}
}

/*
 * Corrupts one region of @bytes, a copy of @image: the ELF and program headers, a section, or the
 * section headers. Choosing the region first keeps small sections from being missed.
 */
static void corrupt_elf_region(char *bytes, const struct image *image, u64 *rng)
{
	const GElf_Ehdr *header = &image->file.header;
	GElf_Shdr section;

	if (!gelf_getshdr(elf_getscn(image->file.elf, get_random_u64(rng) % (header->e_shnum + 4)),
			  &section))
		corrupt_bytes(bytes, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr), rng);
	else if (section.sh_size && section.sh_type != SHT_NOBITS)
		corrupt_bytes(bytes + section.sh_offset, section.sh_size, rng);
	else
		corrupt_bytes(bytes + header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), rng);
}

/* Looks up random file offsets near @code_offset. Returns how many of them have a symbol name. */
static size_t look_up_random_offsets(const struct object *object, u64 code_offset, u64 *rng)
{
	size_t named_count = 0;
	u64 start;

	for (int i = 0; i < NR_LOOKUPS; i++) {
		u64 offset = code_offset - 256 + get_random_u64(rng) % 512;
		const char *name = symtab_find(object->symtab, offset, &start);

		assert_true(!name || start <= offset);
		named_count += name && strlen(name) > 0;
		assert_int_equal(object_get_rule(object, offset).kind != KFLAME_RULE_NONE,
				 cfi_find_function(object->cfi, offset, &start));
	}
	return named_count;
}

static void test_corrupt_file_is_read_safely(void **state)
{
	struct object object;
	struct image image;
	u64 rng = 1, code_offset;
	size_t named_count = 0;

	fixture_build("symbols_and_cfi", *state);
	image_init(&image, fixture_path);
	code_offset = image_get_symbol_offset(&image, "exported_function");
	for (int i = 0; i < NR_FILES; i++) {
		char *bytes __cleanup_free = xmemdup(image.bytes, image.size, image.size);
		size_t size = i % 16 ? image.size : 1 + get_random_u64(&rng) % image.size;

		corrupt_elf_region(bytes, &image, &rng);
		corrupt_elf_region(bytes, &image, &rng);
		if (i % 4 == 1)
			memset(bytes + offsetof(Elf64_Ehdr, e_shoff), 0, sizeof(Elf64_Off));
		bytes = xrealloc(bytes, size);
		object_init(&object, elf_memory(bytes, size));
		named_count += look_up_random_offsets(&object, code_offset, &rng);
		object_deinit(&object);
	}
	assert_true(named_count > NR_FILES);
	image_deinit(&image);
}

/* A mock process whose memory reads return random data, and whose code @table covers. */
struct mock_process {
	const struct kflame_table *table;
	u64 rng;
};

static int read_random_word(void *context, __u64 address, __u64 *word)
{
	*word = get_random_u64(&((struct mock_process *)context)->rng);
	return *word % 16 != 1;
}

static enum kflame_unwind_status find_rule_in_table(void *context, __u64 address,
						    struct kflame_frame_rule *frame_rule)
{
	const struct kflame_table *table = ((struct mock_process *)context)->table;
	u64 offset = table->start + address % 1024 - 16;
	const struct kflame_rule *rule = kflame_table_find_rule(table, offset);

	frame_rule->frame = kflame_encode_frame(KFLAME_FIRST_ID, kflame_get_frame_offset(offset));
	frame_rule->rule = rule ? *rule : (struct kflame_rule){};
	return KFLAME_UNWIND_CONTINUE;
}

static void walk_random_stack(struct mock_process *process)
{
	static const struct kflame_unwind_ops unwind_ops = { read_random_word, read_random_word,
							     find_rule_in_table };
	struct kflame_regs regs = { .valid_mask = KFLAME_ALL_REGS, .interrupted = 1 };
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	struct kflame_frame_rule frame_rule;

	for (size_t i = 0; i < KFLAME_NR_REGS; i++)
		regs.r[i] = get_random_u64(&process->rng);
	for (int i = 0; i < NR_STEPS && !status; i++) {
		find_rule_in_table(process, kflame_get_lookup_pc(&regs), &frame_rule);
		status = kflame_unwind_frame(&unwind_ops, process, &regs, &frame_rule, 0);
		assert_true(status < KFLAME_NR_UNWIND_STATUSES);
	}
}

static void test_corrupt_table_is_rejected_or_unwinds_safely(void **state)
{
	struct mock_process process = { .rng = 1 };
	size_t size, accepted_count = 0;
	struct object object;

	fixture_build("symbols_and_cfi", "");
	object_init_from_path(&object, fixture_path);
	size = kflame_table_get_size(object.table);
	for (int i = 0; i < NR_TABLES; i++) {
		void *table __cleanup_free = xmemdup(object.table, size, size);

		corrupt_bytes(table, size, &process.rng);
		if (!kflame_table_is_valid(table, size))
			continue;
		accepted_count++;
		process.table = table;
		for (int walk_index = 0; walk_index < NR_LOOKUPS; walk_index++)
			walk_random_stack(&process);
	}
	assert_in_range(accepted_count, NR_TABLES / 50, NR_TABLES / 2);
	for (size_t truncated_size = 0; truncated_size < size; truncated_size++)
		assert_false(kflame_table_is_valid(object.table, truncated_size));
	object_deinit(&object);
}

#define CORRUPT_FILE_TEST(title, flags)                                                            \
	{ "test_corrupt_file_is_read_safely " title, test_corrupt_file_is_read_safely, NULL, NULL, \
	  flags }

int main(void)
{
	const struct CMUnitTest tests[] = {
		CORRUPT_FILE_TEST("vDSO",
				  "-shared -fPIC -Wl,-soname,linux-vdso.so.1,-z,noseparate-code"),
		CORRUPT_FILE_TEST(".debug_frame", "-g -fno-asynchronous-unwind-tables"),
		CORRUPT_FILE_TEST("compressed .debug_frame, lld",
				  "-g -gz -fno-asynchronous-unwind-tables -fuse-ld=lld"),
		cmocka_unit_test(test_corrupt_table_is_rejected_or_unwinds_safely),
	};

	return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
