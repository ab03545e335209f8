// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests function name lookup with each linker and in stripped files, and demangling. */

#include "elf_fixture.h"
#include "symbols/demangle.h"
#include "symbols/symbol_set.h"

#define SHARED_LIBRARY_FLAGS "-shared -fPIC -fno-toplevel-reorder -fno-reorder-functions "

static struct image image; /* the fixture as built, which provides the expected offsets */
static struct object object; /* the fixture under test, which may have been stripped */

static void build_fixture(const char *flags)
{
	fixture_build("symbols_and_cfi", flags);
	image_init(&image, fixture_path);
	object_init_from_path(&object, fixture_path);
}

static void reopen_fixture(void)
{
	object_deinit(&object);
	object_init_from_path(&object, fixture_path);
}

static int release_fixture(void **state)
{
	object_deinit(&object);
	image_deinit(&image);
	object = (struct object){};
	image = (struct image){};
	return 0;
}

/*
 * Asserts that the byte at @offset_in_function from @function_offset belongs to a symbol
 * @expected_name that starts at @function_offset, or to no symbol if @expected_name is "".
 */
static void check_name(u64 function_offset, u64 offset_in_function, const char *expected_name)
{
	u64 start = 0;

	assert_string_equal(
		symtab_find(object.symtab, function_offset + offset_in_function, &start) ?: "",
		expected_name);
	if (*expected_name)
		assert_int_equal(start, function_offset);
}

static void check_symbol(const char *symbol, u64 offset_in_function, const char *expected_name)
{
	check_name(image_get_symbol_offset(&image, symbol), offset_in_function, expected_name);
}

/* Asserts the name of the PLT stub that the 5-byte jump at the label @jump_label targets. */
static void check_stub(const char *jump_label, const char *expected_name)
{
	u64 offset = image_get_symbol_offset(&image, jump_label);
	s32 displacement;

	memcpy(&displacement, image.bytes + offset + 1, sizeof(displacement));
	check_name(offset + 5 + displacement, 0, expected_name);
	check_name(offset + 5 + displacement, 5, expected_name);
}

static void test_functions_and_plt_stubs_are_named(void **state)
{
	build_fixture(*state);
	check_symbol("main", 1, "main");
	check_symbol("static_function", 1, "static_function");
	check_stub("jump_to_strlen", "strlen@plt");
	check_stub("jump_to_ifunc", "ifunc_symbol@plt");
	if (!strstr(*state, "-static"))
		check_stub("jump_to_getpid", "getpid@plt");
}

static void test_aliased_nested_and_unsized_symbols_resolve(void **state)
{
	build_fixture("");
	check_symbol("local", 3, "global");
	check_symbol("local", 4, "");
	check_symbol("versioned@VERSION_1", 0, "versioned");
	check_symbol("unsized_label", 39, "unsized_label");
	check_symbol("inner", 1, "inner");
	check_symbol("outer", 4, "outer");
	check_symbol("outer", 11, "outer");
	check_symbol("outer", 12, "");
	check_symbol("last_in_section", 2, "last_in_section");
	check_symbol("last_in_section", 3, "");
}

static void check_stripped_symbols(void)
{
	u64 static_offset = image_get_symbol_offset(&image, "static_function"), start;

	reopen_fixture();
	check_symbol("exported_function", 1, "exported_function");
	check_symbol("main", 1, "main");
	check_symbol("local", 0, "global");
	check_symbol("jump_thunk", 0, "jump_thunk");
	check_symbol("jump_thunk", 5, "");
	check_name(static_offset, 1, "");
	assert_true(cfi_find_function(object.cfi, static_offset + 1, &start));
	assert_int_equal(start, static_offset);
	assert_string_equal(symtab_get_build_id(object.symtab), "00c0ffee");
}

static void test_stripped_file_uses_dynamic_symbols(void **state)
{
	char *flags __cleanup_free =
		xasprintf(SHARED_LIBRARY_FLAGS "-Wl,--build-id=0x00c0ffee,--hash-style=%s",
			  (const char *)*state);

	build_fixture(flags);
	assert_true(run_shell_command("strip $OUT"));
	check_stripped_symbols();
	fixture_drop_section_headers();
	check_stripped_symbols();
}

static void test_vdso_jump_target_gets_the_thunk_name(void **state)
{
	u64 target;

	build_fixture(SHARED_LIBRARY_FLAGS "-Wl,-soname,linux-vdso.so.1,-z,noseparate-code");
	target = image_get_symbol_offset(&image, "jump_thunk") + 5;
	check_name(target, 19, "jump_thunk");
	check_name(target, 20, "");
}

static void check_demangled_name(const char *symbol, const char *expected_name)
{
	char *demangled __cleanup_free = demangle_symbol(symbol);

	assert_string_equal(demangled, expected_name);
}

static void test_cxx_and_rust_names_are_demangled(void **state)
{
	check_demangled_name("", "");
	check_demangled_name("main", "main");
	check_demangled_name("i", "i");
	check_demangled_name("_Z", "_Z");
	check_demangled_name("strlen@plt", "strlen@plt");
	check_demangled_name("_Znwm@plt", "operator new@plt");
	check_demangled_name("_ZN12_GLOBAL__N_14spinEi", "(anonymous namespace)::spin");
	check_demangled_name("_ZN3Box3putIiEEvT_.cold", "Box::put<int>");
	check_demangled_name("_ZN5shape13Box$LT$u8$GT$4area17h0123456789abcdefE",
			     "shape::Box<u8>::area");
	check_demangled_name("_ZN5shape4area17h0123456789abcdefE.llvm.42", "shape::area");
	check_demangled_name("_RINvCs1234_5shape4areaAhj4_EB2_", "shape::area::<[u8; 4]>");
}

/* Each type is a pair of the previous type, so the demangled name would have 2^36 components. */
static void test_oversized_name_stays_mangled(void **state)
{
	char symbol[512] = "_Z1fI1pIiiE", *end = symbol + strlen(symbol);

	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		end += sprintf(end, "S0_IS%c_S%c_E", *id, *id);
	memcpy(end, "Evv", 4);
	check_demangled_name(symbol, symbol);
}

#define PARAMETERIZED_TEST(test, argument) \
	{ #test " " argument, test, NULL, release_fixture, argument }

static void test_last_label_covers_its_section_in_every_lookup(void **state)
{
	struct symbol_set set __cleanup(symbol_set_deinit) = {};
	u64 start;

	symbol_set_add(&set, 100, (struct symbol){ "function", 20 });
	symbol_set_add(&set, 120, (struct symbol){ "label", 30, .is_label = true });
	for (u64 offset = 120; offset < 150; offset++) {
		const struct symbol *symbol = symbol_set_find(&set, offset, &start);

		assert_string_equal(symbol ? symbol->name : "", "label");
	}
	assert_null(symbol_set_find(&set, 150, &start));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-pie"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-no-pie -Wl,-z,ibtplt"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-static"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-static-pie"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-fuse-ld=gold"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-fuse-ld=lld"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-fuse-ld=lld -static"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-fuse-ld=mold"),
		PARAMETERIZED_TEST(test_functions_and_plt_stubs_are_named, "-fuse-ld=mold -static"),
		PARAMETERIZED_TEST(test_stripped_file_uses_dynamic_symbols, "gnu"),
		PARAMETERIZED_TEST(test_stripped_file_uses_dynamic_symbols, "sysv"),
		cmocka_unit_test_teardown(test_aliased_nested_and_unsized_symbols_resolve,
					  release_fixture),
		cmocka_unit_test_teardown(test_vdso_jump_target_gets_the_thunk_name,
					  release_fixture),
		cmocka_unit_test(test_last_label_covers_its_section_in_every_lookup),
		cmocka_unit_test(test_cxx_and_rust_names_are_demangled),
		cmocka_unit_test(test_oversized_name_stays_mangled),
	};

	return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
