// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests unwind rules and tables against libdw, and on call frame information in assembly. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/syscall.h>

#include "elf_fixture.h"
#include "common/unwind_step.h"

#define NR_LOOKUPS 20000

/* Asserts that @rule and libdw's @frame agree on where saved register number @index is. */
static void check_saved_register(Dwarf_Frame *frame, const struct kflame_rule *rule,
				 unsigned int index)
{
	Dwarf_Op ops_buffer[3], *ops;
	size_t op_count;
	s64 offset;

	assert_int_equal(dwarf_frame_register(frame, (int)kflame_get_saved_reg(index), ops_buffer,
					      &ops, &op_count),
			 0);
	if (rule->from_fp >> index & 1) {
		assert_int_equal(ops[op_count - 1].atom, DW_OP_breg0 + KFLAME_REG_FP);
		assert_int_equal(ops[op_count - 1].number, 8LL * rule->saved[index]);
		return;
	}
	if (op_count != 2 || ops[1].atom != DW_OP_plus_uconst) {
		assert_true(rule->saved[index] == KFLAME_SAVED_LOST ||
			    (!op_count && !rule->saved[index]));
		return;
	}
	offset = (s64)ops[1].number;
	if (!rule->saved[index])
		assert_true(rule->base_reg == KFLAME_REG_SP && -offset > rule->offset);
	else if (rule->saved[index] == KFLAME_SAVED_LOST)
		assert_true(llabs(offset) > 8LL * INT8_MAX);
	else
		assert_int_equal(offset, 8LL * rule->saved[index]);
}

static void check_rule(Dwarf_Frame *frame, const struct kflame_rule *rule)
{
	Dwarf_Op ops_buffer[3], *ops;
	bool is_signal;
	size_t op_count;

	dwarf_frame_info(frame, NULL, NULL, &is_signal);
	assert_int_equal(rule->kind == KFLAME_RULE_SIGNAL, is_signal);
	assert_int_equal(dwarf_frame_register(frame, KFLAME_REG_IP, ops_buffer, &ops, &op_count),
			 0);
	assert_int_equal(rule->kind == KFLAME_RULE_ROOT, !op_count);
	if (is_signal || !op_count || rule->kind == KFLAME_RULE_UNSUPPORTED ||
	    rule->kind == KFLAME_RULE_IN_REG)
		return;

	assert_int_equal(dwarf_frame_cfa(frame, &ops, &op_count), 0);
	assert_int_equal(rule->kind == KFLAME_RULE_REG_OFFSET ||
				 rule->kind == KFLAME_RULE_EH_RETURN,
			 op_count == 1);
	if (ops->atom == DW_OP_bregx) {
		assert_int_equal(rule->base_reg, ops->number);
		assert_int_equal((s64)rule->offset, ops->number2);
	} else {
		assert_int_equal(rule->base_reg, ops->atom - DW_OP_breg0);
		assert_int_equal((s64)rule->offset, ops->number);
	}
	for (unsigned int i = 0; i < KFLAME_NR_SAVED; i++)
		check_saved_register(frame, rule, i);
}

static bool is_in_section(const struct image *image, const char *name, u64 address)
{
	struct elf_span span = elf_section_read(elf_file_find_section(&image->file, name));

	return address - span.address < span.size;
}

/*
 * Compares the rule of @object at file offset @offset with that of @reference at the corresponding
 * virtual @address. Returns whether @reference has a rule there.
 */
static bool check_address(const struct object *object, const struct image *image,
			  Dwarf_CFI *reference, u64 address, u64 offset)
{
	Dwarf_Frame *frame __cleanup_free = NULL;
	struct kflame_rule rule = object_get_rule(object, offset);
	u64 function_start;

	if (dwarf_cfi_addrframe(reference, address, &frame)) {
		/* Rules are synthesized only for clone(), rt_sigreturn, _init, _fini and PLTs. */
		assert_true(
			rule.kind == KFLAME_RULE_NONE || rule.kind == KFLAME_RULE_CLONE ||
			rule.kind == KFLAME_RULE_SIGNAL || is_in_section(image, ".init", address) ||
			is_in_section(image, ".fini", address) ||
			strstr(symtab_find(object->symtab, offset, &function_start) ?: "", "@plt"));
		return false;
	}
	check_rule(frame, &rule);
	assert_true(cfi_find_function(object->cfi, offset, &function_start));
	assert_in_range(offset, function_start,
			function_start + cfi_get_function_size(object->cfi, function_start) - 1);
	return true;
}

/*
 * Makes the fixture a symlink to the library @name, which the compiler locates, or skips the test
 * if it is not installed. The shell expands @name, so /proc/$PPID/exe is this test program.
 */
static void create_library_symlink(const char *name)
{
	if (!run_shell_command(
		    "rm -f $OUT; path=$(gcc -print-file-name=%s); test -f $path && ln -s $(realpath $path) $OUT",
		    name))
		skip();
}

static int remove_library_symlink(void **state)
{
	unlink(fixture_path);
	return 0;
}

static void test_rules_match_libdw(void **state)
{
	size_t covered_count = 0, unsupported_count = 0;
	struct object object;
	struct image image;
	Dwarf_CFI *reference;
	const GElf_Phdr *text_segment;
	u64 rng = 1;

	create_library_symlink(*state);
	image_init(&image, fixture_path);
	object_init_from_path(&object, fixture_path);
	reference = dwarf_getcfi_elf(image.file.elf);
	for (text_segment = image.file.segments;
	     text_segment->p_type != PT_LOAD || !(text_segment->p_flags & PF_X);)
		text_segment++;
	for (int i = 0; i < NR_LOOKUPS; i++) {
		u64 segment_offset = get_random_u64(&rng) % text_segment->p_filesz;

		covered_count += check_address(&object, &image, reference,
					       text_segment->p_vaddr + segment_offset,
					       text_segment->p_offset + segment_offset);
		unsupported_count +=
			object_get_rule(&object, text_segment->p_offset + segment_offset).kind ==
			KFLAME_RULE_UNSUPPORTED;
	}
	assert_true(covered_count > NR_LOOKUPS / 2);
	assert_true(unsupported_count < NR_LOOKUPS / 1000);
	if (object.table->nr_rows > 2000)
		assert_true(kflame_table_get_size(object.table) <= 6ULL * object.table->nr_rows);
	dwarf_cfi_end(reference);
	object_deinit(&object);
	image_deinit(&image);
}

static int fail_stack_read(void *context, __u64 address, __u64 *word)
{
	return 0;
}

/* A new thread starts just after the clone system call, with RAX 0. The parent has another RAX. */
static void test_clone_child_is_a_root_frame(void **state)
{
	static const u8 clone_syscall[] = { 0xb8, SYS_clone, 0, 0, 0, 0x0f, 0x05 };
	const struct kflame_unwind_ops unwind_ops = { .read_stack = fail_stack_read };
	struct kflame_regs regs = { .valid_mask = KFLAME_ALL_REGS };
	struct kflame_rule rule = {};
	struct object object;
	struct image image;
	const char *position;

	create_library_symlink("libc.so.6");
	image_init(&image, fixture_path);
	object_init_from_path(&object, fixture_path);
	for (position = image.bytes; rule.kind != KFLAME_RULE_CLONE;) {
		position = memmem(position, image.bytes + image.size - position, clone_syscall,
				  sizeof(clone_syscall));
		assert_non_null(position);
		position += sizeof(clone_syscall);
		rule = object_get_rule(&object, position - image.bytes);
	}
	assert_int_equal(kflame_step_by_rule(&unwind_ops, NULL, &regs, &rule),
			 KFLAME_UNWIND_COMPLETE);
	regs.r[KFLAME_REG_AX] = 1;
	assert_int_equal(kflame_step_by_rule(&unwind_ops, NULL, &regs, &rule),
			 KFLAME_UNWIND_BAD_STACK);
	object_deinit(&object);
	image_deinit(&image);
}

static void test_unusual_cfi_gets_the_expected_rule_kind(void **state)
{
	static const char *const unsupported[] = {
		"nonstandard_ip_slot", "vector_cfa",	      "huge_cfa",
		"unknown_expression",  "unknown_instruction", "unmatched_restore_state"
	};
	struct kflame_rule rule;
	struct object object;
	struct image image;

	/* The linker warns about the invalid CFI, and writes no .eh_frame_hdr search table. */
	fixture_build("symbols_and_cfi", "-DUNPARSABLE 2>/dev/null");
	image_init(&image, fixture_path);
	object_init_from_path(&object, fixture_path);
	for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
		assert_int_equal(
			object_get_rule(&object, image_get_symbol_offset(&image, unsupported[i]))
				.kind,
			KFLAME_RULE_UNSUPPORTED);
	assert_int_equal(
		object_get_rule(&object, image_get_symbol_offset(&image, "unsized_label")).kind,
		KFLAME_RULE_NONE);
	assert_int_equal(
		object_get_rule(&object, image_get_symbol_offset(&image, "undefined_ip")).kind,
		KFLAME_RULE_ROOT);

	rule = object_get_rule(&object, image_get_symbol_offset(&image, "distant_save_slot"));
	assert_int_equal(rule.kind, KFLAME_RULE_REG_OFFSET);
	assert_true(rule.saved[1] == KFLAME_SAVED_LOST);

	/* Its CFI describes the target of the jump, which is not its caller. */
	rule = object_get_rule(&object, image_get_symbol_offset(&image, "nonlocal_jump"));
	assert_int_equal(rule.kind, KFLAME_RULE_UNSUPPORTED);
	object_deinit(&object);
	image_deinit(&image);
}

/* A rule that exceeds the table's limit is marked unsupported, but cfi_find_rule() finds it. */
static void test_rules_over_the_table_limit_need_direct_lookup(void **state)
{
	struct kflame_rule rule;
	struct object object;
	struct image image;
	u64 start;

	fixture_build("symbols_and_cfi", "-DMANY_RULES=70000");
	image_init(&image, fixture_path);
	object_init_from_path(&object, fixture_path);
	start = image_get_symbol_offset(&image, "many_rules");
	assert_int_equal(object_get_rule(&object, start + 60000).offset, 8 + 8 * 60000);
	assert_int_equal(kflame_table_find_rule(object.table, start + 69000)->kind,
			 KFLAME_RULE_UNSUPPORTED);
	cfi_find_rule(object.cfi, start + 69000, &rule);
	assert_int_equal(rule.offset, 8 + 8 * 69000);
	object_deinit(&object);
	image_deinit(&image);
}

static void test_missing_file_has_no_rules_or_symbols(void **state)
{
	struct object object;
	u64 start;

	object_init(&object, NULL);
	assert_int_equal(object.table->nr_rows, 0);
	assert_int_equal(object_get_rule(&object, 0).kind, KFLAME_RULE_NONE);
	assert_false(cfi_find_function(object.cfi, 0, &start));
	assert_null(symtab_find(object.symtab, 0, &start));
	assert_string_equal(symtab_get_build_id(object.symtab), "");
	object_deinit(&object);
}

#define LIBDW_TEST(library)                                                                        \
	{ "test_rules_match_libdw " library, test_rules_match_libdw, NULL, remove_library_symlink, \
	  library }

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIBDW_TEST("/proc/$PPID/exe"),
		LIBDW_TEST("libc.so.6"),
		LIBDW_TEST("ld-linux-x86-64.so.2"),
		LIBDW_TEST("libstdc++.so.6"),
		LIBDW_TEST("libcrypto.so.3"),
		cmocka_unit_test_teardown(test_clone_child_is_a_root_frame, remove_library_symlink),
		cmocka_unit_test(test_unusual_cfi_gets_the_expected_rule_kind),
		cmocka_unit_test(test_rules_over_the_table_limit_need_direct_lookup),
		cmocka_unit_test(test_missing_file_has_no_rules_or_symbols),
	};

	return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
