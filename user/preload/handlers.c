// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The handlers of hooked functions, which count allocated bytes. Only a sampled block enters the
 * kernel: when it is allocated, so that the module records the stack, and when it is freed. When an
 * allocator calls itself or another allocator, only the outermost call counts.
 */
#include <unwind.h>

#include "preload/blocks.h"
#include "preload/hook.h"
#include "common/byte_sampler.h"

/* Per-thread state. TLS models other than initial-exec may allocate memory. */
static __thread struct {
	struct kflame_byte_sampler sampler;
	u64 slow_path_count;
	bool in_allocator;
} thread __attribute__((tls_model("initial-exec")));

static u64 sample_period;
static bool reported_missed_free, reported_inlining;

void set_sample_period(u64 period)
{
	sample_period = period;
}

/*
 * Clears thread.in_allocator when operator new throws an exception through a handler. This is the
 * personality routine of the handlers.
 */
static __attribute__((used)) _Unwind_Reason_Code handle_unwind(int version, _Unwind_Action actions)
{
	if (actions & _UA_CLEANUP_PHASE)
		thread.in_allocator = false;
	return _URC_CONTINUE_UNWIND;
}

/* Calls the original function with thread.in_allocator set, so that nested calls do not count. */
static __always_inline uintptr_t call_outermost_allocator(HOOK_PARAMETERS, const struct hook *hook)
{
	uintptr_t result;

	/* 0x1b is DW_EH_PE_pcrel | DW_EH_PE_sdata4. A cleanup attribute would need libgcc_s. */
	__asm__ volatile(".cfi_personality 0x1b, handle_unwind");
	thread.in_allocator = true;
	result = hook->original(HOOK_ARGUMENTS);
	thread.in_allocator = false;
	return result;
}

static void report_status_once(bool *reported, enum kflame_heap_state state,
			       const struct hook *hook)
{
	if (!__atomic_exchange_n(reported, true, __ATOMIC_RELAXED))
		report_status(state, hook->path, hook->type->name);
}

static void end_block_span(uintptr_t *slot)
{
	call_module(KFLAME_HEAP_FREE, (uintptr_t)slot, 0);
	remove_block(slot);
}

static void begin_block_span(uintptr_t block, u64 weight, const struct hook *hook)
{
	uintptr_t *slot = may_be_sampled(block) ? find_block(block) : NULL;

	if (slot) {
		report_status_once(&reported_missed_free, KFLAME_HEAP_MISSED_FREE, hook);
		end_block_span(slot);
	}
	slot = add_block(block);
	if (!slot) {
		call_module(KFLAME_HEAP_OVERFLOW, 0, 0);
		return;
	}
	call_module(KFLAME_HEAP_ALLOCATE, (uintptr_t)slot, weight);
	if (!hook->misses_frees)
		return;
	end_block_span(slot);
	if (hook->may_forward)
		report_status_once(&reported_inlining, KFLAME_HEAP_INLINED, hook);
}

static __attribute__((noinline)) uintptr_t sample_block(uintptr_t block, size_t size,
							const struct hook *hook)
{
	u64 weight;

	thread.slow_path_count++;
	if (!thread.sampler.rng_state)
		thread.sampler.rng_state = call_module(KFLAME_HEAP_GET_SEED, 0, 0) | 1;
	weight = kflame_byte_sampler_get_weight(&thread.sampler, size, sample_period);
	if (weight)
		begin_block_span(block, weight, hook);
	return block;
}

/* Counts a new @block of @size bytes, unless it is NULL, and may sample it. Returns @block. */
static __always_inline uintptr_t count_block(uintptr_t block, size_t size, const struct hook *hook)
{
	if (unlikely(!block) ||
	    likely(kflame_byte_sampler_try_skip(&thread.sampler, size, sample_period)))
		return block;
	return sample_block(block, size, hook);
}

/* Handles malloc() and operator new, whose first argument is the size. This is the fast path. */
static uintptr_t handle_malloc(HOOK_PARAMETERS, struct hook *hook)
{
	if (unlikely(thread.in_allocator))
		return hook->original(HOOK_ARGUMENTS);
	return count_block(call_outermost_allocator(HOOK_ARGUMENTS, hook), a0, hook);
}

/*
 * Ends the span of the block in @a0, if it has one, and frees it. The span must end first, because
 * after the free another thread may get the same address.
 */
static __attribute__((noinline)) uintptr_t free_sampled_block(HOOK_PARAMETERS, struct hook *hook)
{
	uintptr_t *slot = find_block(a0);

	if (slot)
		end_block_span(slot);
	return hook->original(HOOK_ARGUMENTS);
}

static uintptr_t handle_free(HOOK_PARAMETERS, struct hook *hook)
{
	if (unlikely(may_be_sampled(a0)))
		return free_sampled_block(HOOK_ARGUMENTS, hook);
	return hook->original(HOOK_ARGUMENTS);
}

static uintptr_t handle_free_heap(HOOK_PARAMETERS, struct hook *hook)
{
	report_status_once(&reported_missed_free, KFLAME_HEAP_BULK_FREE, hook);
	return hook->original(HOOK_ARGUMENTS);
}

/* Returns the bytes that a call with @arguments requests, or SIZE_MAX if the product overflows. */
static __always_inline size_t get_requested_size(const uintptr_t *arguments,
						 const struct function_type *type)
{
	size_t size = arguments[type->size_index];

	if (type->count_index != NO_ARGUMENT &&
	    __builtin_mul_overflow(size, arguments[type->count_index], &size))
		return SIZE_MAX;
	return size;
}

static uintptr_t handle_allocate(HOOK_PARAMETERS, struct hook *hook)
{
	size_t size = get_requested_size((uintptr_t[]){ HOOK_ARGUMENTS }, hook->type);

	if (unlikely(thread.in_allocator))
		return hook->original(HOOK_ARGUMENTS);
	return count_block(call_outermost_allocator(HOOK_ARGUMENTS, hook), size, hook);
}

static uintptr_t handle_allocate_indirect(HOOK_PARAMETERS, struct hook *hook)
{
	size_t size = get_requested_size((uintptr_t[]){ HOOK_ARGUMENTS }, hook->type);
	uintptr_t error;

	if (unlikely(thread.in_allocator))
		return hook->original(HOOK_ARGUMENTS);
	error = call_outermost_allocator(HOOK_ARGUMENTS, hook);
	if (!(int)error)
		count_block(*(uintptr_t *)a0, size, hook);
	return error;
}

static uintptr_t handle_duplicate_string(HOOK_PARAMETERS, struct hook *hook)
{
	uintptr_t block;

	if (unlikely(thread.in_allocator))
		return hook->original(HOOK_ARGUMENTS);
	block = call_outermost_allocator(HOOK_ARGUMENTS, hook);
	return block ? count_block(block, get_string_length((char *)block) + 1, hook) : 0;
}

static uintptr_t handle_reallocate(HOOK_PARAMETERS, struct hook *hook)
{
	const uintptr_t arguments[] = { HOOK_ARGUMENTS };
	uintptr_t old_block = arguments[hook->type->block_index], block;
	uintptr_t *slot = unlikely(may_be_sampled(old_block)) ? find_block(old_block) : NULL;
	size_t size = get_requested_size(arguments, hook->type);
	bool is_nested = thread.in_allocator;

	if (slot)
		__atomic_store_n(slot, RESERVED_SLOT, __ATOMIC_RELAXED);
	block = is_nested ? hook->original(HOOK_ARGUMENTS) :
			    call_outermost_allocator(HOOK_ARGUMENTS, hook);
	/* With a size of 0, NULL means that the block was freed, and not that the call failed. */
	if (slot && !block && size)
		__atomic_store_n(slot, old_block, __ATOMIC_RELAXED);
	else if (slot)
		end_block_span(slot);
	return is_nested ? block : count_block(block, size, hook);
}

/*
 * Handles a replacement of operator new, and counts its block only if no inner allocator did. Most
 * replacements call malloc(), and the matching operator delete may be inlined into its callers. The
 * inner allocator must then count the block, because its free() is always intercepted.
 */
static uintptr_t handle_replaced_new(HOOK_PARAMETERS, struct hook *hook)
{
	u64 slow_path_count = thread.slow_path_count;
	s64 bytes_to_next = thread.sampler.bytes_to_next;
	uintptr_t block;

	if (thread.in_allocator || __atomic_load_n(&hook->forwards, __ATOMIC_RELAXED))
		return hook->original(HOOK_ARGUMENTS);
	block = hook->original(HOOK_ARGUMENTS);
	if (bytes_to_next == thread.sampler.bytes_to_next &&
	    slow_path_count == thread.slow_path_count)
		return count_block(block, a0, hook);
	__atomic_store_n(&hook->forwards, true, __ATOMIC_RELAXED);
	return block;
}

/*
 * Resets the sampler in the child. Children that shared an RNG state would all have the same
 * sampling error.
 */
static uintptr_t handle_fork(HOOK_PARAMETERS, struct hook *hook)
{
	uintptr_t pid = hook->original(HOOK_ARGUMENTS);

	if (!(pid_t)pid) {
		thread.sampler = (struct kflame_byte_sampler){};
		reported_missed_free = false;
	}
	return pid;
}

handler_fn *select_handler(const struct hook *hook)
{
	const struct function_type *type = hook->type;

	switch (type->kind) {
	case FUNCTION_ALLOCATE:
		if (hook->may_forward)
			return handle_replaced_new;
		if (!type->size_index && type->count_index == NO_ARGUMENT)
			return handle_malloc;
		return handle_allocate;
	case FUNCTION_ALLOCATE_INDIRECT:
		return handle_allocate_indirect;
	case FUNCTION_DUPLICATE_STRING:
		return handle_duplicate_string;
	case FUNCTION_REALLOCATE:
		return handle_reallocate;
	case FUNCTION_FREE:
		return handle_free;
	case FUNCTION_FREE_HEAP:
		return handle_free_heap;
	case FUNCTION_FORK:
		return handle_fork;
	case FUNCTION_EXEC:
		return handle_exec;
	default:
		return handle_loader_event;
	}
}

void dispatch_saved_call(const uintptr_t *arguments, uintptr_t *result, struct hook *hook)
{
	uintptr_t value = hook->handler(arguments[0], arguments[1], arguments[2], arguments[3],
					arguments[4], hook);
	u8 kind = hook->type->kind;

	if (kind != FUNCTION_FREE && kind != FUNCTION_FREE_HEAP && kind != FUNCTION_LOADER_EVENT)
		*result = value;
}
