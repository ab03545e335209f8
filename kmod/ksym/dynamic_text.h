/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Frames for code that the kernel generates: BPF programs and trampolines. Such code is created and
 * freed without notification and its addresses are soon reused, so it is symbolized at sample time.
 * The frame holds a hash of the symbol name and the offset in the symbol.
 */
#ifndef KF_KSYM_DYNAMIC_TEXT_H
#define KF_KSYM_DYNAMIC_TEXT_H

#include "ksym/kernel_text.h"

/*
 * Return the frame of @address and cache its symbol name. An address without a usable symbol gives
 * a frame that has no name. Does not sleep.
 */
u64 kf_dynamic_text_get_frame(unsigned long address);
/* Fill in @symbol for @frame. The name is empty if it is no longer cached. */
void kf_dynamic_text_get_symbol(u64 frame, struct kf_symbol *symbol);

#endif
