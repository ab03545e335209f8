// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Unwinding of kernel stacks with cached ORC rules.
 *
 * The ORC tables are not exported and their format changes, so a rule is derived by stepping the
 * kernel's unwinder over a scratch stack in which each word encodes its own offset. A step that is
 * not a simple offset from SP or BP goes through that unwinder on the real stack.
 */
#include <linux/magic.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <asm/switch_to.h>

#include "arch.h"
#include "kernel_stack.h"
#include "ksym/kernel_text.h"
#include "unwind/kernel.h"

#define MAX_CONTEXT_SWITCH_FRAMES 8
#define SCRATCH_WORDS 1024
#define SCRATCH_TAG 0x5c7a000000000000UL /* not a canonical address */

static unsigned long scratch_stack[SCRATCH_WORDS] __ro_after_init;

void __init kf_kernel_walk_init(void)
{
	unsigned int i;

	for (i = 0; i < SCRATCH_WORDS; i++)
		scratch_stack[i] = SCRATCH_TAG + i * sizeof(long);
}

/* Return the address of the scratch word that holds @value, assuming that one does. */
static unsigned long get_scratch_address(unsigned long value)
{
	return (unsigned long)scratch_stack + value - SCRATCH_TAG;
}

/* Return a task other than the current one, for which the unwinder logs no warnings. */
static struct task_struct *get_other_task(void)
{
	return current == &init_task ? READ_ONCE(init_pid_ns.child_reaper) : &init_task;
}

/*
 * Run one ORC step from @pc, with SP and BP at the words @sp_index and @bp_index of the scratch
 * stack. Returns the observed rule, whose offset is relative to the start of the scratch stack.
 */
static struct kf_cached_rule probe_orc_step(unsigned long pc, unsigned int sp_index,
					    unsigned int bp_index)
{
	struct kf_cached_rule rule = { .step = KF_STEP_SLOW };
	unsigned long bp = (unsigned long)&scratch_stack[bp_index];
	struct unwind_state state = {
		.stack_info = { STACK_TYPE_TASK, scratch_stack, scratch_stack + SCRATCH_WORDS },
		.task = get_other_task(),
		.signal = true,
		.ip = pc,
		.sp = (unsigned long)&scratch_stack[sp_index],
		.bp = bp,
	};

	unwind_next_frame(&state);
	if (state.error)
		return rule;
	if (unwind_done(&state)) {
		rule.step = KF_STEP_ROOT;
	} else if (state.regs && state.full_regs) {
		rule.step = KF_STEP_REGS;
		rule.offset = (void *)state.regs - (void *)scratch_stack;
	} else if (!state.regs && !state.signal &&
		   get_scratch_address(state.ip) == state.sp - sizeof(long) &&
		   (state.bp == bp || get_scratch_address(state.bp) - (unsigned long)scratch_stack <
					      state.sp - (unsigned long)scratch_stack)) {
		rule.step = KF_STEP_SP;
		rule.offset = state.sp - (unsigned long)scratch_stack;
		rule.fp_offset = state.bp == bp ? 0 : get_scratch_address(state.bp) - state.sp;
	}
	return rule;
}

/*
 * Derive the rule at @pc from two probe steps. SP and BP shift by different amounts between them,
 * so the shift of the result identifies the base register.
 */
static struct kf_cached_rule derive_orc_rule(unsigned long pc)
{
	const unsigned int sp = 16, bp = SCRATCH_WORDS / 2;
	struct kf_cached_rule rule = probe_orc_step(pc, sp, bp),
			      shifted = probe_orc_step(pc, sp + 1, bp + 3);
	bool is_same_step = rule.step == shifted.step && rule.fp_offset == shifted.fp_offset;

	if (is_same_step && shifted.offset - rule.offset == 8) {
		rule.offset -= 8 * sp;
		if (rule.step == KF_STEP_SP && rule.offset < 8)
			rule.step = KF_STEP_SLOW;
	} else if (is_same_step && shifted.offset - rule.offset == 24 && rule.step == KF_STEP_SP) {
		rule.step = KF_STEP_FP;
		rule.offset -= 8 * bp;
	} else if (!is_same_step || rule.step != KF_STEP_ROOT) {
		rule.step = KF_STEP_SLOW;
	}
	return rule;
}

/*
 * Derive the rule of @state's frame in @rule_buffer, and cache it under @key if it is cacheable.
 * Returns @rule_buffer.
 */
static noinline const struct kf_cached_rule *
derive_and_cache_rule(struct kf_walk *walk, const struct unwind_state *state, u64 key,
		      struct kf_cached_rule *rule_buffer)
{
	unsigned long pc = state->ip - !state->signal;
	u64 frame = kf_text_get_frame(pc);
	/* Tracers replace return addresses with trampolines, which the kernel must resolve. */
	bool is_cacheable = !walk->nested && !(frame & KFLAME_FRAME_ADDRESS) &&
			    (state->signal || kf_is_after_call(state->ip));

	walk->nr_cache_misses++;
	*rule_buffer = is_cacheable ? derive_orc_rule(pc) :
				      (struct kf_cached_rule){ .step = KF_STEP_SLOW };
	rule_buffer->key = key;
	rule_buffer->frame = frame;
	if (is_cacheable)
		kf_rule_cache_add(walk->cache, rule_buffer);
	return rule_buffer;
}

static __always_inline unsigned long read_stack_word(unsigned long address)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)address);
}

/*
 * Append the callers of the frame with @rule while their return addresses are cached, and so known
 * to be valid. Advances @state, and returns the rule of the last frame recorded.
 */
static __always_inline const struct kf_cached_rule *
run_cached_kernel_loop(struct kf_walk *walk, struct unwind_state *state,
		       const struct kf_cached_rule *rule, u64 generation_tag)
{
	unsigned long stack_begin = (unsigned long)state->stack_info.begin, sp = state->sp,
		      bp = state->bp;
	unsigned long stack_end = (unsigned long)state->stack_info.end, cfa;
	struct kf_rule_cache *cache = walk->cache;
	const struct kf_cached_rule *caller_rule;
	u64 *frames_end = walk->end;
	long i = walk->next - frames_end;

	if (sp < stack_begin || sp > stack_end)
		return rule;
	for (; likely(i); i++) {
		if (likely(rule->step == KF_STEP_SP)) {
			cfa = sp + rule->offset;
		} else {
			cfa = bp + rule->offset;
			if (rule->step != KF_STEP_FP || cfa < sp + sizeof(long))
				break;
		}
		if (unlikely(cfa > stack_end ||
			     !kf_rule_cache_find(
				     cache, read_stack_word(cfa - sizeof(long)) + generation_tag,
				     &caller_rule)))
			break;
		if (rule->fp_offset) {
			if (unlikely(cfa + rule->fp_offset < stack_begin))
				break;
			bp = read_stack_word(cfa + rule->fp_offset);
		}
		sp = cfa;
		rule = caller_rule;
		frames_end[i] = rule->frame;
	}
	if (frames_end + i != walk->next) {
		walk->next = frames_end + i;
		state->ip = rule->key - generation_tag;
		state->sp = sp;
		state->bp = bp;
		state->signal = false;
		state->regs = NULL;
		state->prev_regs = NULL;
	}
	return rule;
}

/* Return whether the step by @rule arrives at the current task's user registers. */
static bool is_last_kernel_frame(const struct unwind_state *state,
				 const struct kf_cached_rule *rule)
{
	struct pt_regs *entry = task_pt_regs(current);

	return rule->step == KF_STEP_REGS && state->sp + rule->offset == (unsigned long)entry &&
	       user_mode(entry);
}

/*
 * Return whether @state is in the return thunk at the end of a retpoline. The top of the stack is
 * then the target of the indirect call, and the return address is the next word.
 */
static bool is_in_retpoline_return(const struct unwind_state *state)
{
	return state->signal && kf_is_return_thunk(state->ip) &&
	       !kf_is_after_call(kf_read_kernel_word(state->sp)) &&
	       kf_is_after_call(kf_read_kernel_word(state->sp + sizeof(long)));
}

/*
 * Some of the kernel's ORC rules are wrong at a few instructions, and the unwinder logs a warning
 * there unless @state->error is set. So the step runs with that flag set. Only a step that made no
 * progress is repeated without it, to distinguish an error from the end of the stack.
 */
void kf_orc_step(struct unwind_state *state)
{
	unsigned long pc = state->ip - !state->signal;
	struct unwind_state saved_state;

	if (is_in_retpoline_return(state))
		state->sp += sizeof(long);
	saved_state = *state;
	/*
	 * An interrupted IP of pc selects the same rule. The IP then differs from pc after a step
	 * even if that step yields the same return address.
	 */
	state->ip = pc;
	state->signal = true;
	state->error = true;
	if (unwind_next_frame(state) || state->ip != pc || state->sp != saved_state.sp)
		return;
	*state = saved_state;
	state->error = false;
	unwind_next_frame(state);
}

/*
 * Set the bounds of the stack that contains @state->sp. The kernel finds them only as part of a
 * step, and its rule for address 0 is harmless.
 */
static noinline void find_stack_bounds(struct unwind_state *state)
{
	struct pt_regs null_ip_regs = { .sp = state->sp };
	struct unwind_state probe_state;

	unwind_start(&probe_state, current, &null_ip_regs, NULL);
	state->stack_info = probe_state.stack_info;
	state->stack_mask = probe_state.stack_mask;
	state->error = probe_state.error;
}

static __always_inline void init_unwind_state(struct unwind_state *state, struct pt_regs *regs)
{
	void *stack = task_stack_page(current);

	*state = (struct unwind_state){
		.stack_info = { STACK_TYPE_TASK, stack, stack + THREAD_SIZE },
		.stack_mask = BIT(STACK_TYPE_TASK),
		.task = current,
		.signal = true,
		.full_regs = true,
		.ip = regs->ip,
		.sp = regs->sp,
		.bp = regs->bp,
		.regs = regs,
	};
	if (unlikely(regs->sp - (unsigned long)stack >= THREAD_SIZE))
		find_stack_bounds(state);
}

void kf_orc_start(struct unwind_state *state, struct pt_regs *regs)
{
	init_unwind_state(state, regs);
	if (!unwind_done(state))
		kf_orc_step(state);
}

/*
 * __switch_to_asm() loads the next task's stack pointer long before __switch_to() changes current.
 * Unless the next task is new, both have called it from __schedule(), so they have the same return
 * address.
 */
bool kf_kernel_step_context_switch(struct kf_walk *walk, struct pt_regs *regs,
				   struct pt_regs *caller_regs)
{
	struct inactive_task_frame *saved = (void *)current->thread.sp;
	void *stack = (void *)round_down(regs->sp, THREAD_SIZE);
	u64 *frame = walk->next, *end = min(walk->end, frame + MAX_CONTEXT_SWITCH_FRAMES);
	struct unwind_state state;

	init_unwind_state(&state, regs);
	/* The unwinder does not handle faults, so the unknown stack must be that of a task. */
	if (!unwind_done(&state) || kf_is_in_entry_code(regs) ||
	    kf_read_kernel_word((unsigned long)stack) != STACK_END_MAGIC ||
	    !object_is_on_stack(saved))
		return false;
	state.stack_info = (struct stack_info){ STACK_TYPE_TASK, stack, stack + THREAD_SIZE };
	for (; frame < end; frame++) {
		kf_orc_step(&state);
		if (unwind_done(&state) || state.signal)
			return false;
		if (state.ip == READ_ONCE_NOCHECK(saved->ret_addr)) {
			*caller_regs = (struct pt_regs){ .ip = state.ip - 1,
							 .sp = (unsigned long)(saved + 1),
							 .bp = READ_ONCE_NOCHECK(saved->bp),
							 .cs = __KERNEL_CS };
			walk->next = frame;
			return true;
		}
		*frame = kf_text_get_frame(state.ip - 1);
	}
	return false;
}

enum kflame_unwind_status kf_kernel_walk(struct kf_walk *walk, struct pt_regs *regs)
{
	/* Pairs with on_module_event(). */
	u64 generation_tag = smp_load_acquire(&kf_text_generation_tag);
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	const struct kf_cached_rule *rule;
	struct unwind_state state;
	struct pt_regs *interrupted_regs;
	struct kf_cached_rule rule_buffer;

	init_unwind_state(&state, regs);
	if (unlikely(unwind_done(&state)))
		return kf_kernel_walk_uncached(walk, regs);
	while (!status) {
		u64 key = kf_rule_cache_make_key(state.ip, state.signal, generation_tag);

		if (walk->next == walk->end)
			return KFLAME_UNWIND_MAX_STACK;
		if (unlikely(!kf_rule_cache_find(walk->cache, key, &rule)))
			rule = derive_and_cache_rule(walk, &state, key, &rule_buffer);
		*walk->next++ = rule->frame;
		rule = run_cached_kernel_loop(walk, &state, rule, generation_tag);
		if (likely(is_last_kernel_frame(&state, rule)))
			return KFLAME_UNWIND_COMPLETE;
		interrupted_regs = state.full_regs ? state.regs : NULL;
		status = rule->step == KF_STEP_ROOT ? KFLAME_UNWIND_COMPLETE :
						      kf_unwind_next_frame(&state);
	}
	if (status == KFLAME_UNWIND_KERNEL_ERROR || rule->step == KF_STEP_ROOT ||
	    unwind_done(&state))
		walk->stop_regs = interrupted_regs;
	return status;
}
