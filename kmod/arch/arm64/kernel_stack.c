// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Unwinding of kernel stacks on arm64.
 *
 * The kernel keeps a chain of frame records, through exceptions and from the interrupt stack to the
 * task's. Its unwinder follows only that chain, and so misses the caller of a function that was
 * interrupted without a record. This unwinder also reads the link register, or the top of the
 * shadow call stack.
 */
#include <linux/stacktrace.h>

#include <common/arm64/insn_scan.h>

#include "arch.h"
#include "ksym/kernel_text.h"
#include "unwind/kernel.h"

/*
 * The cached rule of an interrupted address holds its enum kflame_frame_state in @flags. A return
 * address with an exception's registers above it is cached with this bit of its key flipped, so
 * that run_cached_kernel_loop() misses it.
 */
#define EXCEPTION_KEY_BIT 1

#define MOV_X9_LR 0xaa1e03e9

struct kernel_frame_record {
	unsigned long fp;
	unsigned long lr;
};

struct interrupted_regs {
	unsigned long pc;
	unsigned long fp;
	unsigned long lr;
	/* Address of the saved x18, read only for KFLAME_FRAME_STATE_SHADOW_RETURN. */
	const u64 *shadow_sp;
};

struct frame_chain {
	struct kf_walk *walk;
	bool use_cache;
	u64 generation_tag;
	unsigned long fp; /* address of the next frame record */
	unsigned long lower_bound; /* exclusive bounds for the next record on this stack */
	unsigned long upper_bound;
};

/* Read the frame record at @fp. Its return address is 0 if the read faults. */
static __always_inline struct kernel_frame_record read_frame_record(unsigned long fp)
{
	struct kernel_frame_record record;

	/* clang-format off */
	asm volatile("1: ldp %[fp], %[lr], [%[address]]\n"
		     "2:\n" KF_KERNEL_FAULT_CLEARS(%[lr])
		     : [fp] "=r" (record.fp), [lr] "=r" (record.lr)
		     : [address] "r" (fp));
	/* clang-format on */
	return record;
}

static unsigned long read_kernel_word(const void *address)
{
	return read_frame_record((unsigned long)address - sizeof(long)).lr;
}

static u32 read_insn(void *context, u64 address)
{
	u32 insn;

	__get_kernel_nofault(&insn, address, u32, fault);
	return insn;

fault:
	return 0;
}

static __always_inline unsigned long strip_pac(unsigned long lr)
{
	return lr | kf_get_pac_mask();
}

/* Return the instruction before @address if it is in the kernel image or a module, or else 0. */
static u32 read_previous_insn(unsigned long address)
{
	return address & 3 || kf_text_get_frame(address - 4) & KFLAME_FRAME_ADDRESS ?
		       0 :
		       read_insn(NULL, address - 4);
}

/* Return the address of the frame record that terminates the current task's kernel stack. */
static unsigned long get_final_record(void)
{
	return (unsigned long)&task_pt_regs(current)->stackframe;
}

/*
 * Return whether the record at @fp is part of an exception's pt_regs, and if so fill in
 * @interrupted. Such a record repeats the saved FP and PC, or holds 0 since Linux 6.13.
 */
static bool read_exception_regs(unsigned long fp, struct interrupted_regs *interrupted)
{
	const struct pt_regs *regs = (void *)fp - offsetof(struct pt_regs, stackframe);
	struct kernel_frame_record record = read_frame_record(fp);

	if (fp == get_final_record() || read_kernel_word(&regs->sp) != (unsigned long)(regs + 1))
		return false;
	*interrupted =
		(struct interrupted_regs){ read_kernel_word(&regs->pc),
					   read_kernel_word(&regs->regs[29]),
					   read_kernel_word(&regs->regs[30]), &regs->regs[18] };
	return !record.lr || (record.lr == interrupted->pc && record.fp == interrupted->fp);
}

/* Return the return address of the record at @target according to the kernel's unwinder, or 0. */
static noinline unsigned long query_kernel_unwinder(unsigned long target)
{
	unsigned long address = 0;
#ifdef CONFIG_STACKTRACE
	unsigned long fp = (unsigned long)__builtin_frame_address(0);
	struct interrupted_regs interrupted;
	unsigned int skip;

	for (skip = 1; fp != target; skip++) {
		if (!fp || fp == get_final_record() || skip > THREAD_SIZE / sizeof(long))
			return 0;
		fp = read_exception_regs(fp, &interrupted) ? interrupted.fp :
							     read_frame_record(fp).fp;
	}
	stack_trace_save(&address, 1, skip);
#endif
	return address;
}

/*
 * Return whether the return @address may be a trampoline that a tracer has substituted. Those start
 * with sub sp, sp, #n.
 */
static bool may_be_trampoline(unsigned long address)
{
	return !kflame_is_call(read_insn(NULL, address - 4)) ||
	       (read_insn(NULL, address) & 0xffc003ff) == 0xd10003ff;
}

static void cache_kernel_rule(const struct frame_chain *chain, const struct kf_cached_rule *rule)
{
	if (chain->use_cache && !chain->walk->nested)
		kf_rule_cache_add(chain->walk->cache, rule);
}

/*
 * Return whether @chain->fp is aligned and within bounds, after switching the bounds to the task
 * stack if it points there. A chain leaves the interrupt stack at most once.
 */
static bool validate_next_record(struct frame_chain *chain)
{
	unsigned long stack = (unsigned long)task_stack_page(current);

	if (chain->upper_bound != get_final_record() && chain->fp - stack < THREAD_SIZE) {
		chain->lower_bound = stack;
		chain->upper_bound = get_final_record();
	}
	return !(chain->fp & 7) && chain->fp > chain->lower_bound && chain->fp < chain->upper_bound;
}

static enum kflame_frame_state infer_frame_state(struct frame_chain *chain,
						 const struct interrupted_regs *interrupted)
{
	unsigned long lr = strip_pac(interrupted->lr), saved_lr;

	saved_lr =
		validate_next_record(chain) ? strip_pac(read_frame_record(interrupted->fp).lr) : 0;
	if (lr == saved_lr)
		return KFLAME_FRAME_STATE_FRAMED;
	return kflame_infer_state_from_calls(
		interrupted->pc, kflame_decode_callee(read_previous_insn(lr), lr),
		kflame_decode_callee(read_previous_insn(saved_lr), saved_lr));
}

static noinline const struct kf_cached_rule *
scan_and_cache_frame_state(const struct frame_chain *chain, unsigned long pc,
			   struct kf_cached_rule *rule)
{
	struct kflame_insn_scan scan = { .ip = pc, .uses_records = true };

	chain->walk->nr_cache_misses++;
	*rule = (struct kf_cached_rule){
		.key = kf_rule_cache_make_key(pc, true, chain->generation_tag),
		.frame = kf_text_get_frame(pc),
		.flags = kflame_scan_frame_state(&scan, read_insn, NULL),
	};
	/* Generated code is created and freed without a new generation tag. */
	if (!(rule->frame & KFLAME_FRAME_ADDRESS))
		cache_kernel_rule(chain, rule);
	return rule;
}

/*
 * Return whether a tracer has changed the link register @lr. A tracer moves it to x9 before calling
 * its handler, or points it at a trampoline.
 */
static bool is_being_traced(unsigned long lr)
{
	return !kflame_is_call(read_insn(NULL, lr - 4)) || read_insn(NULL, lr - 8) == MOV_X9_LR;
}

/* Return the return address on top of the @interrupted shadow call stack, or 0 on a fault. */
static unsigned long read_shadow_return_address(const struct interrupted_regs *interrupted)
{
	unsigned long address;

	__get_kernel_nofault(&address, read_kernel_word(interrupted->shadow_sp) - sizeof(long),
			     unsigned long, fault);
	return address;

fault:
	return 0;
}

/* Append the @interrupted function, and its caller if the frame records omit that. */
static __always_inline enum kflame_unwind_status
add_interrupted_frame(struct frame_chain *chain, const struct interrupted_regs *interrupted)
{
	u64 key = kf_rule_cache_make_key(interrupted->pc, true, chain->generation_tag);
	struct kf_walk *walk = chain->walk;
	const struct kf_cached_rule *rule;
	enum kflame_frame_state frame_state;
	unsigned long lr = interrupted->lr;
	struct kf_cached_rule rule_buffer;

	if (walk->next == walk->end)
		return KFLAME_UNWIND_MAX_STACK;
	if (!chain->use_cache || unlikely(!kf_rule_cache_find(walk->cache, key, &rule)))
		rule = scan_and_cache_frame_state(chain, interrupted->pc, &rule_buffer);
	*walk->next++ = rule->frame;
	chain->fp = interrupted->fp;
	frame_state = unlikely(rule->flags == KFLAME_FRAME_STATE_UNKNOWN) ?
			      infer_frame_state(chain, interrupted) :
			      rule->flags;
	if (IS_ENABLED(CONFIG_SHADOW_CALL_STACK) &&
	    frame_state == KFLAME_FRAME_STATE_SHADOW_RETURN) {
		lr = read_shadow_return_address(interrupted);
		if (!lr)
			return KFLAME_UNWIND_KERNEL_ERROR;
	} else if (frame_state != KFLAME_FRAME_STATE_FRAMELESS || !lr) {
		return KFLAME_UNWIND_CONTINUE;
	}
	if (walk->next == walk->end)
		return KFLAME_UNWIND_MAX_STACK;
	if (is_being_traced(strip_pac(lr)))
		return KFLAME_UNWIND_KERNEL_ERROR;
	*walk->next++ = kf_text_get_frame(strip_pac(lr) - 1);
	return KFLAME_UNWIND_CONTINUE;
}

/* Append callers while their return addresses are cached, and so known to be valid. */
static __always_inline void run_cached_kernel_loop(struct frame_chain *chain)
{
	unsigned long fp = chain->fp, lower_bound = chain->lower_bound,
		      upper_bound = chain->upper_bound;
	u64 *next = chain->walk->next, *frames_end = chain->walk->end,
	    generation_tag = chain->generation_tag;
	struct kf_rule_cache *cache = chain->walk->cache;

	while (likely(next != frames_end)) {
		struct kernel_frame_record record = read_frame_record(fp);
		u64 key = strip_pac(record.lr) + generation_tag, frame;
		const struct kf_cached_rule *rule = kf_rule_cache_get_set(cache, key);

		if (unlikely(!kf_cache_set_find(&rule, key, &frame)))
			break;
		*next++ = frame;
		lower_bound = fp;
		fp = record.fp;
		if (unlikely(fp <= lower_bound || fp >= upper_bound))
			break;
	}
	chain->walk->next = next;
	chain->fp = fp;
	chain->lower_bound = lower_bound;
}

/*
 * Append one caller on the slow path. Fills in @interrupted if the step reaches an exception, and
 * otherwise clears its PC.
 */
static noinline enum kflame_unwind_status add_caller_frame(struct frame_chain *chain,
							   struct interrupted_regs *interrupted)
{
	struct kernel_frame_record record = read_frame_record(chain->fp);
	unsigned long lr = strip_pac(record.lr), original_lr = lr;
	struct kf_cached_rule rule = { .key = lr + chain->generation_tag };
	struct kf_walk *walk = chain->walk;
	const struct kf_cached_rule *cached_rule;
	bool is_cached =
		chain->use_cache &&
		kf_rule_cache_find(walk->cache, rule.key ^ EXCEPTION_KEY_BIT, &cached_rule);

	if (!record.lr)
		return KFLAME_UNWIND_KERNEL_ERROR;
	if (!chain->use_cache || (!is_cached && may_be_trampoline(lr))) {
		original_lr = query_kernel_unwinder(chain->fp);
		walk->was_slow = true;
		if (!original_lr)
			return KFLAME_UNWIND_KERNEL_ERROR;
	}
	walk->nr_cache_misses += !is_cached;
	rule.frame = kf_text_get_frame(original_lr - 1);
	*walk->next++ = rule.frame;
	chain->lower_bound = chain->fp;
	chain->fp = record.fp;
	if (validate_next_record(chain) && read_exception_regs(chain->fp, interrupted)) {
		chain->lower_bound = chain->fp;
		rule.key ^= EXCEPTION_KEY_BIT;
	} else {
		interrupted->pc = 0;
	}
	/* Entry from userspace has separate code, so an address always has the same kind of key. */
	if (!is_cached && original_lr == lr)
		cache_kernel_rule(chain, &rule);
	return KFLAME_UNWIND_CONTINUE;
}

static __always_inline enum kflame_unwind_status
unwind_frame_chain(struct kf_walk *walk, const struct pt_regs *regs, bool use_cache)
{
	struct interrupted_regs interrupted = { regs->pc, regs->regs[29], regs->regs[30],
						&regs->regs[18] };
	struct frame_chain chain = {
		.walk = walk,
		.use_cache = use_cache,
		/* Pairs with on_module_event(). */
		.generation_tag = smp_load_acquire(&kf_text_generation_tag),
		/* The interrupt stack's address is not exported, but a sampler may be on it. */
		.lower_bound = current_stack_pointer,
		.upper_bound = current_stack_pointer + IRQ_STACK_SIZE,
	};
	enum kflame_unwind_status status = add_interrupted_frame(&chain, &interrupted);

	while (!status) {
		const u64 *old_next = walk->next;

		if (chain.fp == get_final_record())
			return KFLAME_UNWIND_COMPLETE;
		if (!validate_next_record(&chain))
			return KFLAME_UNWIND_KERNEL_ERROR;
		if (walk->next == walk->end)
			return KFLAME_UNWIND_MAX_STACK;
		if (use_cache)
			run_cached_kernel_loop(&chain);
		if (walk->next != old_next)
			continue;
		status = add_caller_frame(&chain, &interrupted);
		if (!status && interrupted.pc)
			status = add_interrupted_frame(&chain, &interrupted);
	}
	return status;
}

void kf_kernel_walk_init(void)
{
}

enum kflame_unwind_status kf_kernel_walk(struct kf_walk *walk, struct pt_regs *regs)
{
	return unwind_frame_chain(walk, regs, true);
}

enum kflame_unwind_status kf_kernel_walk_uncached(struct kf_walk *walk, struct pt_regs *regs)
{
	return unwind_frame_chain(walk, regs, false);
}

enum kflame_unwind_status kf_kernel_walk_task(struct kf_walk *walk, struct task_struct *task)
{
	unsigned long final_record = (unsigned long)&task_pt_regs(task)->stackframe;
	unsigned long fp = thread_saved_fp(task), lower_bound = final_record - THREAD_SIZE;

	while (fp != final_record) {
		struct kernel_frame_record record =
			fp > lower_bound && fp < final_record && !(fp & 7) ?
				read_frame_record(fp) :
				(struct kernel_frame_record){};

		if (!record.lr || !kflame_is_call(read_previous_insn(strip_pac(record.lr))))
			return KFLAME_UNWIND_KERNEL_ERROR;
		if (walk->next == walk->end)
			return KFLAME_UNWIND_MAX_STACK;
		*walk->next++ = kf_text_get_frame(strip_pac(record.lr) - 1);
		lower_bound = fp;
		fp = record.fp;
	}
	return KFLAME_UNWIND_COMPLETE;
}

/* add_interrupted_frame() has already tried the link register. */
bool kf_kernel_step_leaf(const struct pt_regs *regs, struct pt_regs *caller_regs)
{
	return false;
}

/* perf passes the frame record of the function that raised the event, and its return address. */
bool kf_kernel_get_call_site_regs(const struct pt_regs *regs, struct pt_regs *site_regs)
{
	/* An exception saves the registers just below the interrupted stack pointer. */
	if (user_mode(regs) || regs->sp == (unsigned long)(regs + 1))
		return false;
	site_regs->pc = strip_pac(regs->pc) - AARCH64_INSN_SIZE;
	site_regs->sp = regs->sp;
	site_regs->regs[29] = read_frame_record(regs->regs[29]).fp;
	site_regs->regs[30] = 0;
	site_regs->pstate = PSR_MODE_EL1h;
	return true;
}

bool kf_kernel_enables_irqs(unsigned long address)
{
	u32 insn = read_previous_insn(address);

	/* msr daifclr with the I bit; msr daif; msr icc_pmr_el1 */
	return (insn & ~0xd00) == 0xd50342ff || (insn & ~31) == 0xd51b4220 ||
	       (insn & ~31) == 0xd5184600;
}
