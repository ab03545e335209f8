// SPDX-License-Identifier: GPL-2.0-or-later
/* Names PLT stubs from their GOT relocations, and vDSO functions from the jumps to them. */
#include "arch/arch.h"
#include "base/cursor.h"
#include "symbols/stubs.h"
#include "unwind/cfi.h"
#include "unwind/plt.h"

#define MAX_RELOCATION_SECTIONS 4
#define VDSO_NAME "linux-vdso.so.1"

struct plt_resolver {
	const struct elf_file *file;
	const struct arch_ops *arch; /* NULL only if @plt is empty */
	const struct elf_symbols *dynamic;
	struct symbol_set *functions;
	struct plt plt;
	struct offset_index slots; /* maps the file offset of a GOT entry to a stub index */
	const char **names; /* the target name of each stub, or NULL */
};

static const char *get_relocation_target_name(struct plt_resolver *resolver,
					      const GElf_Rela *relocation)
{
	const struct symbol *ifunc_symbol;
	u64 offset, start;

	if (GELF_R_TYPE(relocation->r_info) != resolver->arch->relocations.irelative)
		return elf_symbols_get_name(resolver->dynamic, GELF_R_SYM(relocation->r_info));
	if (!elf_file_get_offset(resolver->file, relocation->r_addend, PF_X, &offset))
		return NULL;
	ifunc_symbol = symbol_set_find(resolver->functions, offset, &start);
	return ifunc_symbol && start == offset ? ifunc_symbol->name : NULL;
}

static void name_stub_from_relocation(struct plt_resolver *resolver, const GElf_Rela *relocation)
{
	const struct relocation_types *types = &resolver->arch->relocations;
	u32 type = GELF_R_TYPE(relocation->r_info);
	size_t upper_bound;
	u64 slot;

	if ((type != types->jump_slot && type != types->glob_dat && type != types->irelative) ||
	    !elf_file_get_offset(resolver->file, relocation->r_offset, 0, &slot))
		return;
	upper_bound = offset_index_upper_bound(&resolver->slots, slot);
	if (upper_bound && offset_index_get_offset(&resolver->slots, upper_bound - 1) == slot)
		resolver->names[offset_index_get_value(&resolver->slots, upper_bound - 1)] =
			get_relocation_target_name(resolver, relocation);
}

static void scan_relocation_section(struct plt_resolver *resolver, const GElf_Shdr *section)
{
	const struct elf_file *file = resolver->file;
	GElf_Rela relocation;
	Elf_Data *data;
	u64 skipped_size = 0;

	/* Skip the relative relocations, which come first and can occupy megabytes. */
	if (section->sh_addr == elf_file_get_dynamic_value(file, DT_RELA))
		skipped_size = elf_file_get_dynamic_value(file, DT_RELACOUNT) * sizeof(Elf64_Rela);
	data = elf_file_get_data(file, section->sh_offset + skipped_size,
				 section->sh_size - skipped_size, ELF_T_RELA);
	for (int i = 0; gelf_getrela(data, i, &relocation); i++)
		name_stub_from_relocation(resolver, &relocation);
}

static void scan_relocation_sections(struct plt_resolver *resolver)
{
	unsigned int sections_remaining = MAX_RELOCATION_SECTIONS;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while (sections_remaining && (section = elf_nextscn(resolver->file->elf, section)) &&
	       gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC)) {
			scan_relocation_section(resolver, &header);
			sections_remaining--;
		}
	}
}

void stubs_name_plt(struct symbol_set *stubs, const struct elf_file *file,
		    const struct elf_symbols *dynamic, struct symbol_set *functions)
{
	struct plt_resolver resolver = {
		.file = file,
		.arch = arch_find_by_file(file),
		.dynamic = dynamic,
		.functions = functions,
	};
	const struct plt_stub *stub;
	u64 slot;

	plt_init(&resolver.plt, file);
	stub = resolver.plt.stubs.items;
	resolver.names = XCNEWVEC(const char *, resolver.plt.stubs.count);
	for (size_t i = 0; i < resolver.plt.stubs.count; i++)
		if (stub[i].slot && elf_file_get_offset(file, stub[i].slot, 0, &slot))
			offset_index_add(&resolver.slots, slot, i);
	offset_index_sort(&resolver.slots);
	if (resolver.slots.keys.count)
		scan_relocation_sections(&resolver);

	for (size_t i = 0; i < resolver.plt.stubs.count; i++) {
		struct symbol symbol = { .name = resolver.names[i], .size = stub[i].size };

		if (symbol.name)
			symbol_set_add(stubs, stub[i].offset, symbol);
	}
	free(resolver.names);
	offset_index_deinit(&resolver.slots);
	plt_deinit(&resolver.plt);
}

static bool is_vdso(const struct elf_file *file, const struct elf_symbols *dynamic)
{
	u64 soname_offset = elf_file_get_dynamic_value(file, DT_SONAME);

	return elf_file_matches_machine(file, arch_get_native()->machine) &&
	       soname_offset < dynamic->names_size &&
	       !strcmp(dynamic->names + soname_offset, VDSO_NAME);
}

void stubs_name_vdso(struct symbol_set *functions, const struct elf_file *file,
		     const struct elf_symbols *dynamic)
{
	const struct arch_ops *arch = arch_get_native();
	const GElf_Phdr *load = elf_file_find_segment(file, PT_LOAD);
	struct symbol_set targets = {};
	struct elf_span image;
	struct cfi *cfi;

	if (!load || load->p_offset || !is_vdso(file, dynamic))
		return;
	image = elf_file_read(file, load->p_vaddr, load->p_filesz);
	cfi = cfi_open(file->elf);
	symbol_set_sort(functions);
	for (size_t i = 0; i < functions->index.keys.count; i++) {
		u64 offset = offset_index_get_offset(&functions->index, i), target, start;
		struct symbol symbol = *symbol_set_get_symbol(functions, i);

		if (!arch->decode_entry_jump(cursor_create(image.data, image.size), offset,
					     &target) ||
		    symbol_set_find(functions, target, &start))
			continue;
		symbol.size = MIN(cfi_get_function_size(cfi, target), UINT32_MAX);
		symbol_set_add(&targets, target, symbol);
	}
	for (size_t i = 0; i < targets.index.keys.count; i++)
		symbol_set_add(functions, offset_index_get_offset(&targets.index, i),
			       *symbol_set_get_symbol(&targets, i));
	symbol_set_deinit(&targets);
	cfi_destroy(cfi);
}
