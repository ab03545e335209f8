/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Joins the address of a precise event to the stack of its interrupt. */
#ifndef CAPTURE_DECODE_PRECISE_IP_H
#define CAPTURE_DECODE_PRECISE_IP_H

#include "capture/decode/stack_trie.h"

/*
 * Returns the stack for a precise sample. The innermost frame of @stack is the event's address, and
 * its callers are the stack at the interrupt. The event's frame replaces the frame of the same
 * function and its callees. If there is no such frame, the result is a truncated stack with only
 * the event's frame.
 */
u32 precise_join_stack(struct stack_trie *trie, u32 stack);

#endif
