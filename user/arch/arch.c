// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of supported architectures, and lookups in it. */
#include "arch/arch.h"

#include "arch/arm64/ops.h"
#include "arch/native.h"
#include "arch/x86/ops.h"

static const struct arch_ops *const architectures[] = { &x86_ops, &arm64_ops };

const struct arch_ops *arch_find_by_machine(u16 machine)
{
	if (machine == EM_NONE)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		const struct arch_ops *arch = architectures[i];

		if (arch->machine == machine || arch->compat_machine == machine)
			return arch;
	}
	return NULL;
}

const struct arch_ops *arch_find_by_file(const struct elf_file *file)
{
	const struct arch_ops *arch = arch_find_by_machine(file->header.e_machine);

	return arch && elf_file_matches_machine(file, arch->machine) ? arch : NULL;
}

const struct arch_ops *arch_get_native(void)
{
	return arch_find_by_machine(NATIVE_MACHINE);
}
