/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Functions for call_stacks.c, which each architecture defines in assembly. */
#ifndef ASSEMBLY_FUNCTIONS_H
#define ASSEMBLY_FUNCTIONS_H

#include <signal.h>

/* Spins until *@stop is nonzero, with no CFI and with @frame_pointer in that register. */
void spin_without_cfi(sig_atomic_t *stop, void *frame_pointer);

/* Runs only a prologue and an epilogue. */
void run_leaf(void);

/* Runs only a prologue and an epilogue, with no CFI. Only arm64 defines it. */
void run_leaf_without_cfi(void);

#endif
