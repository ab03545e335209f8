// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tests the frame state that the instruction scan finds at each instruction of arm64 functions,
 * most of which use the shadow call stack.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/base.h"
#include "common/arm64/insn_scan.h"

#include <cmocka.h>

#define BASE_ADDRESS 0x10000
#define FRAMED KFLAME_FRAME_STATE_FRAMED
#define FRAMELESS KFLAME_FRAME_STATE_FRAMELESS
#define SHADOW_RETURN KFLAME_FRAME_STATE_SHADOW_RETURN

struct instruction {
	u32 encoding;
	enum kflame_frame_state expected_state; /* state before the instruction executes */
};

struct function {
	const struct instruction *instructions;
	size_t instruction_count;
};

#define FUNCTION(instructions) (&(struct function){ instructions, ARRAY_SIZE(instructions) })

static __u32 read_instruction(void *context, __u64 address)
{
	const struct function *function = context;
	size_t index = (address - BASE_ADDRESS) / 4;

	return index < function->instruction_count ? function->instructions[index].encoding : 0;
}

/*
 * Asserts that each instruction of @function has its expected frame state, and that the frame size
 * found at each FRAMED one is @frame_size: bytes from the frame record to the CFA, or 0 if unknown.
 */
static void assert_frame_states(struct function *function, s64 frame_size)
{
	for (size_t i = 0; i < function->instruction_count; i++) {
		u64 address = BASE_ADDRESS + 4 * i;
		struct kflame_insn_scan scan = { .ip = address, .uses_records = true };
		enum kflame_frame_state expected = function->instructions[i].expected_state;
		enum kflame_frame_state actual =
			kflame_scan_frame_state(&scan, read_instruction, function);

		if (actual != expected)
			fail_msg("instruction %zu has frame state %d, expected %d", i, actual,
				 expected);
		if (expected == FRAMED)
			assert_int_equal(
				kflame_find_frame_size(address, read_instruction, function),
				frame_size);
	}
}

static void test_frame_ends_at_fp_load_with_writeback(void **state)
{
	static const struct instruction code[] = {
		{ 0xd503233f, FRAMELESS }, /* paciasp */
		{ 0xf800865e, FRAMELESS }, /* str x30, [x18], #8 */
		{ 0xa9bf7bfd, FRAMELESS }, /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, FRAMELESS }, /* mov x29, sp */
		{ 0x94000100, FRAMED }, /* bl */
		{ 0xf85f8e5e, FRAMED }, /* ldr x30, [x18, #-8]! */
		{ 0xf84107fd, FRAMED }, /* ldr x29, [sp], #16 */
		{ 0xd50323bf, FRAMELESS }, /* autiasp */
		{ 0xd65f03c0, FRAMELESS }, /* ret */
	};

	assert_frame_states(FUNCTION(code), 16);
}

static void test_frame_ends_at_fp_load_with_offset(void **state)
{
	static const struct instruction code[] = {
		{ 0xd10083ff, FRAMELESS }, /* sub sp, sp, #32 */
		{ 0xf800865e, FRAMELESS }, /* str x30, [x18], #8 */
		{ 0xa9017bfd, FRAMELESS }, /* stp x29, x30, [sp, #16] */
		{ 0x910043fd, FRAMELESS }, /* add x29, sp, #16 */
		{ 0x94000100, FRAMED }, /* bl */
		{ 0x8b000800, FRAMED }, /* add x0, x0, x0, lsl #2 */
		{ 0xf85f8e5e, FRAMED }, /* ldr x30, [x18, #-8]! */
		{ 0xf9400bfd, FRAMED }, /* ldr x29, [sp, #16] */
		{ 0x910083ff, FRAMELESS }, /* add sp, sp, #32 */
		{ 0xd65f03c0, FRAMELESS }, /* ret */
	};

	assert_frame_states(FUNCTION(code), 16);
}

static void test_return_address_is_on_shadow_stack_after_fp_load(void **state)
{
	static const struct instruction code[] = {
		{ 0x94000100, FRAMED }, /* bl */
		{ 0xf9400be0, FRAMED }, /* ldr x0, [sp, #16] */
		{ 0xf94003fd, FRAMED }, /* ldr x29, [sp] */
		{ 0x910a43ff, SHADOW_RETURN }, /* add sp, sp, #656 */
		{ 0xf85f8e5e, SHADOW_RETURN }, /* ldr x30, [x18, #-8]! */
		{ 0xd50323bf, FRAMELESS }, /* autiasp */
		{ 0xd65f03c0, FRAMELESS }, /* ret */
	};

	assert_frame_states(FUNCTION(code), 656);
}

/* The jump's target is unknown, so the scan cannot classify the code after the pop. */
static void test_state_is_unknown_at_indirect_tail_call(void **state)
{
	static const struct instruction code[] = {
		{ 0xf85f8e5e, SHADOW_RETURN }, /* ldr x30, [x18, #-8]! */
		{ 0xd61f0020, KFLAME_FRAME_STATE_UNKNOWN }, /* br x1 */
	};

	assert_frame_states(FUNCTION(code), 0);
}

/* This pattern is from __vmalloc(), which passes __builtin_return_address(0) on the stack. */
static void test_lr_spill_does_not_end_frame(void **state)
{
	static const struct instruction code[] = {
		{ 0xa9017bfd, FRAMELESS }, /* stp x29, x30, [sp, #16] */
		{ 0x910043fd, FRAMELESS }, /* add x29, sp, #16 */
		{ 0xd50320ff, FRAMED }, /* xpaclri */
		{ 0xf90003fe, FRAMED }, /* str x30, [sp] */
		{ 0x94000100, FRAMED }, /* bl */
	};

	assert_frame_states(FUNCTION(code), 0);
}

static void test_lr_save_without_frame_record_is_frameless(void **state)
{
	static const struct instruction push_code[] = {
		{ 0xf81f0ffe, FRAMELESS }, /* str x30, [sp, #-16]! */
		{ 0x94000100, FRAMED }, /* bl */
	};
	static const struct instruction store_code[] = {
		{ 0xf90003fe }, /* str x30, [sp] */
		{ 0x94000100 }, /* bl */
	};
	struct kflame_insn_scan scan = { .ip = BASE_ADDRESS, .uses_records = false };

	assert_frame_states(FUNCTION(push_code), 0);
	assert_int_equal(kflame_scan_frame_state(&scan, read_instruction, FUNCTION(store_code)),
			 FRAMELESS);
}

static void test_leaf_with_epilogue_like_loads_is_frameless(void **state)
{
	static const struct instruction code[] = {
		{ 0xf9400bfc, FRAMELESS }, /* ldr x28, [sp, #16] */
		{ 0xfd400bfd, FRAMELESS }, /* ldr d29, [sp, #16] */
		{ 0xf85f8e40, FRAMELESS }, /* ldr x0, [x18, #-8]! */
		{ 0xd65f03c0, FRAMELESS }, /* ret */
	};

	assert_frame_states(FUNCTION(code), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_frame_ends_at_fp_load_with_writeback),
		cmocka_unit_test(test_frame_ends_at_fp_load_with_offset),
		cmocka_unit_test(test_return_address_is_on_shadow_stack_after_fp_load),
		cmocka_unit_test(test_state_is_unknown_at_indirect_tail_call),
		cmocka_unit_test(test_lr_spill_does_not_end_frame),
		cmocka_unit_test(test_lr_save_without_frame_record_is_frameless),
		cmocka_unit_test(test_leaf_with_epilogue_like_loads_is_frameless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
