// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the stubs in PLT sections, .init and .fini, and generates their unwind rules. */
#include "unwind/plt.h"

#include "arch/native.h"

/* Adds @stub, whose code is at @address in @file, to @plt if that address is executable. */
static void add_stub(struct plt *plt, const struct elf_file *file, u64 address,
		     struct plt_stub stub)
{
	if (elf_file_get_offset(file, address, PF_X, &stub.offset))
		*array_push(&plt->stubs) = stub;
}

/* Decodes the PLT section @name of @file with @arch, and adds its stubs to @plt. */
static void add_section_stubs(struct plt *plt, const struct elf_file *file,
			      const struct arch_ops *arch, const char *name)
{
	struct elf_span code = elf_section_read(elf_file_find_section(file, name));

	while (code.size) {
		struct plt_stub stub = {};
		size_t size = arch->decode_plt_stub(code, &stub);

		if (stub.size)
			add_stub(plt, file, code.address, stub);
		code.data = (const u8 *)code.data + size;
		code.address += size;
		code.size -= size;
	}
}

void plt_add_init_fini(struct plt *plt, const struct elf_file *file)
{
	static const char *const section_names[] = { ".init", ".fini" };
	const struct arch_ops *arch = arch_find_by_file(file);

	if (!arch || !arch->decode_init_fini)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++) {
		struct elf_span code =
			elf_section_read(elf_file_find_section(file, section_names[i]));
		struct plt_stub stub;

		if (arch->decode_init_fini(code, &stub))
			add_stub(plt, file, code.address, stub);
	}
}

void plt_init(struct plt *plt, const struct elf_file *file)
{
	static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	const struct arch_ops *arch = arch_find_by_file(file);

	*plt = (struct plt){};
	if (!arch)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
		add_section_stubs(plt, file, arch, section_names[i]);
}

void plt_deinit(struct plt *plt)
{
	array_deinit(&plt->stubs);
}

void plt_stub_emit_rows(const struct plt_stub *stub, const struct row_sink *sink,
			struct kflame_rule *last_rule)
{
	*last_rule = (struct kflame_rule)NATIVE_ENTRY_RULE;
	last_rule->offset += NATIVE_PLT_PUSH_SIZE * stub->nr_inherited_pushes;
	sink->add_row(sink->context, sink->start, last_rule);
	for (u8 i = 0; i < stub->nr_pushes && sink->start + stub->push_ends[i] < sink->end; i++) {
		last_rule->offset += NATIVE_PLT_PUSH_SIZE;
		sink->add_row(sink->context, sink->start + stub->push_ends[i], last_rule);
	}
}
