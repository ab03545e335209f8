// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The user stack unwinder.
 *
 * Most frames have a cached rule that needs only the stack and frame pointers, and the loop in
 * user_loop.h unwinds those. Other frames take the slow path, which looks up the unwind table and
 * tracks every known register.
 */
#include <common/unwind_walk.h>

#include "arch.h"
#include "unwind/uprobes.h"
#include "unwind/user.h"
#include "unwind/work_limit.h"
#include "user_loop.h"

/* The work, in the units of unwind/work_limit.h, from which a walk counts as slow. */
#define SLOW_WALK_WORK 1024

#define LOOP_REGS_MASK (BIT(KFLAME_REG_IP) | BIT(KFLAME_REG_SP) | BIT(KFLAME_REG_FP))

struct user_walk {
	struct kf_walk *walk;
	struct kf_tracker *tracker;
	const struct kf_mapping_set *mappings;
	unsigned long work; /* work done, in the units of unwind/work_limit.h */
	struct kflame_regs regs;
};

static int read_user_word(void *context, u64 address, u64 *word)
{
	return kf_read_user_word(address, word);
}

/* Count one lookup that costs @work. Returns false if the walk has exceeded its work limit. */
static __always_inline bool charge_lookup(struct user_walk *state, unsigned long work)
{
	state->walk->nr_cache_misses++;
	state->work += work;
	if (likely(state->work < SLOW_WALK_WORK))
		return true;
	state->walk->was_slow = true;
	return state->work <= kf_get_work_limit();
}

/*
 * Find the frame and the unwind rule of @address. Returns KFLAME_UNWIND_CONTINUE, or the status
 * that ends the walk.
 */
static enum kflame_unwind_status find_frame_rule(void *context, u64 address,
						 struct kflame_frame_rule *frame_rule)
{
	struct user_walk *state = context;
	const struct kf_mapping *mapping;
	const struct kflame_rule *rule = NULL;
	const struct kf_table *table;

	if (!charge_lookup(state, state->mappings ? kf_get_lookup_work(state->mappings) :
						    SLOW_WALK_WORK)) {
		frame_rule->frame = kflame_encode_frame(KFLAME_ID_UNKNOWN, 0);
		return KFLAME_UNWIND_NO_TABLE;
	}
	mapping = kf_mapping_set_find(state->mappings, address, address + 1);
	if (!mapping)
		return KFLAME_UNWIND_NO_MAPPING;
	frame_rule->frame = address + mapping->bias;
	if (unlikely(kf_mapping_is_uprobes(mapping)))
		return KFLAME_UNWIND_UPROBE;
	state->walk->needs_wakeup |= kf_file_mark_sampled(mapping->file);
	if (state->tracker->flags & KFLAME_FRAME_POINTERS) {
		rule = kf_get_frame_pointer_rule(address, state->regs.interrupted);
	} else if (mapping->file) {
		table = rcu_dereference_sched(mapping->file->table);
		if (!table)
			return KFLAME_UNWIND_NO_TABLE;
		rule = kflame_table_find_rule(kf_table_get_data(table),
					      kflame_get_frame_offset(frame_rule->frame));
	}
	frame_rule->rule = rule ? *rule : (struct kflame_rule){ .kind = KFLAME_RULE_NONE };
	return KFLAME_UNWIND_CONTINUE;
}

static const struct kflame_unwind_ops unwind_ops = { read_user_word, read_user_word,
						     find_frame_rule };

/*
 * Cache the @frame and @rule of @ip if the cached loop supports that rule. Returns whether they
 * were cached.
 */
static __always_inline bool cache_rule(struct user_walk *state, u64 ip, bool interrupted, u64 frame,
				       const struct kflame_rule *rule)
{
	struct kf_cached_rule entry = {
		kf_rule_cache_make_key(ip, interrupted, state->mappings->generation_tag), frame
	};

	if (state->walk->nested || !kf_convert_to_cached_rule(&entry, rule, interrupted))
		return false;
	kf_rule_cache_add(state->walk->cache, &entry);
	return true;
}

/*
 * Set the walk's last_range to addresses that include @address. Returns false if @address has no
 * unwind table.
 */
static noinline bool find_table_range(struct user_walk *state, u64 address)
{
	const struct kf_mapping_set *mappings = state->mappings;
	const struct kf_mapping *mapping = kf_mapping_set_find(mappings, address, address + 1);
	struct kf_table_range *range = &state->walk->last_range;
	const struct kf_table *table;

	if (!mapping || !mapping->file)
		return false;
	table = rcu_dereference_sched(mapping->file->table);
	if (!table)
		return false;
	state->walk->needs_wakeup |= kf_file_mark_sampled(mapping->file);
	*range = (struct kf_table_range){ mappings->generation_tag, address, 1, mapping->bias,
					  kf_table_get_data(table) };
	/* A newer mapping may replace a part of this one. */
	if (!mappings->parent ||
	    kf_mapping_set_find(mappings, mapping->start, mapping->end) == mapping) {
		range->start = mapping->start;
		range->size = mapping->end - mapping->start;
	}
	return true;
}

/*
 * Cache the rule of @ip directly from its unwind table. Returns false if the frame requires the
 * slow path.
 */
static __always_inline bool cache_table_rule(struct user_walk *state, u64 ip, bool interrupted)
{
	const struct kf_table_range *range = &state->walk->last_range;
	u64 address = ip - !interrupted, frame;
	const struct kflame_rule *rule;

	if (kflame_may_return_to_function(ip, interrupted) ||
	    !charge_lookup(state, kf_get_lookup_work(state->mappings)))
		return false;
	if (unlikely(range->generation_tag != state->mappings->generation_tag ||
		     address - range->start >= range->size) &&
	    !find_table_range(state, address))
		return false;
	frame = address + range->bias;
	rule = kflame_table_find_rule(range->table, kflame_get_frame_offset(frame));
	return rule && cache_rule(state, ip, interrupted, frame, rule);
}

/* Record the @frame at which the walk ends with @status, and return @status. */
static enum kflame_unwind_status record_last_frame(struct user_walk *state,
						   enum kflame_unwind_status status, u64 frame)
{
	if (status == KFLAME_UNWIND_NO_MAPPING) {
		/* A return address may be invalid, but an interrupted IP is real code. */
		if (!state->regs.interrupted)
			return status;
		frame = kflame_encode_frame(KFLAME_ID_UNKNOWN, 0);
		kf_mm_request_rescan(state->tracker,
				     kf_mm_table_find(&state->tracker->mms, current->mm));
	}
	*state->walk->next++ = frame;
	return status;
}

static bool can_run_cached_loop(const struct kflame_regs *regs)
{
	return (regs->valid_mask & LOOP_REGS_MASK) == LOOP_REGS_MASK &&
	       kf_loop_accepts_sp(regs->r[KFLAME_REG_SP]);
}

static void set_regs_from_loop(struct kflame_regs *regs, struct kf_loop_regs loop_regs)
{
	regs->r[KFLAME_REG_IP] = loop_regs.ip;
	regs->r[KFLAME_REG_SP] = loop_regs.sp;
	regs->r[KFLAME_REG_FP] = loop_regs.fp;
	regs->valid_mask = LOOP_REGS_MASK;
	regs->pac_mask = kf_get_pac_mask();
	regs->interrupted = false;
}

/*
 * Run the cached loop from the frame at @loop_regs, which is not cached, and fill the cache as
 * long as cache_table_rule() can. Returns what kf_run_cached_loop() does.
 */
static noinline enum kflame_unwind_status
run_loop_after_miss(struct user_walk *state, struct kf_loop_regs *loop_regs, bool interrupted)
{
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	struct kf_loop_regs regs = *loop_regs;

	if (unlikely(state->walk->nested || state->tracker->flags & KFLAME_FRAME_POINTERS))
		return status;
	for (; !status && cache_table_rule(state, regs.ip, interrupted); interrupted = false) {
		const u64 *old_next = state->walk->next;

		status = kf_run_cached_loop(state->walk, &regs, interrupted,
					    state->mappings->generation_tag);
		if (unlikely(state->walk->next == old_next))
			break;
		*loop_regs = regs;
	}
	return status;
}

static noinline enum kflame_unwind_status resume_cached_loop(struct user_walk *state)
{
	struct kf_loop_regs loop_regs = kf_get_loop_regs(state->regs.r);
	const u64 *old_next = state->walk->next;
	enum kflame_unwind_status status = kf_run_cached_loop(
		state->walk, &loop_regs, state->regs.interrupted, state->mappings->generation_tag);

	if (state->walk->next == old_next)
		return status;
	if (!status)
		status = run_loop_after_miss(state, &loop_regs, false);
	if (!status)
		set_regs_from_loop(&state->regs, loop_regs);
	return status;
}

/*
 * Replace an IP in the uprobes area with the original address. Returns KFLAME_UNWIND_UPROBE if an
 * original return address cannot be found.
 */
static noinline enum kflame_unwind_status resolve_uprobe_ip(struct user_walk *state)
{
	struct kflame_regs *regs = &state->regs;
	u64 *ip = &regs->r[KFLAME_REG_IP];
	const struct kf_mapping *mapping = kf_mapping_set_find(state->mappings, *ip, *ip + 1);

	if (!mapping || !kf_mapping_is_uprobes(mapping))
		return KFLAME_UNWIND_CONTINUE;
	if (regs->interrupted) {
		*ip = kf_uprobes_get_probed_address(*ip);
		return KFLAME_UNWIND_CONTINUE;
	}
	*ip = kf_uprobes_get_return_address(current, regs->r[KFLAME_REG_SP] - KF_CALL_PUSH_SIZE);
	*ip &= ~regs->pac_mask;
	return *ip ? KFLAME_UNWIND_CONTINUE : KFLAME_UNWIND_UPROBE;
}

/*
 * Unwind from a frame that is not cached to the end of the stack. Without @use_cache every frame
 * takes the slow path, which preserves all known registers.
 */
static enum kflame_unwind_status continue_unwind(struct user_walk *state, bool use_cache)
{
	struct kflame_regs *regs = &state->regs;
	struct kf_walk *walk = state->walk;
	unsigned int nr_omitted_frames = 0;
	struct kflame_frame_rule frame_rule;
	enum kflame_unwind_status status;

	do {
		status = unlikely(kf_uprobes_get_task(current)) ? resolve_uprobe_ip(state) :
								  KFLAME_UNWIND_CONTINUE;
		if (status)
			return status;
		status = find_frame_rule(state, kflame_get_lookup_pc(regs), &frame_rule);
		if (status)
			return record_last_frame(state, status, frame_rule.frame);
		kflame_refine_rule(&unwind_ops, state, regs, &frame_rule);
		if (!use_cache || !can_run_cached_loop(regs) ||
		    !cache_rule(state, regs->r[KFLAME_REG_IP], regs->interrupted, frame_rule.frame,
				&frame_rule.rule)) {
			status = kflame_unwind_frame(&unwind_ops, state, regs, &frame_rule,
						     current->mm->start_stack);
			if (frame_rule.frame)
				*walk->next++ = frame_rule.frame;
			if (!status &&
			    (walk->next == walk->end ||
			     (!frame_rule.frame && ++nr_omitted_frames > KFLAME_MAX_STACK)))
				status = KFLAME_UNWIND_MAX_STACK;
		}
		if (!status && use_cache && can_run_cached_loop(regs))
			status = resume_cached_loop(state);
	} while (!status);
	return status;
}

/*
 * Restart a walk without the cache after KFLAME_UNWIND_LOST_REG, overwriting the frames from
 * @first_frame on.
 */
static noinline enum kflame_unwind_status
unwind_with_all_regs(struct kf_walk *walk, struct kf_tracker *tracker,
		     const struct kf_mapping_set *mappings, u64 *first_frame)
{
	struct user_walk state = { walk, tracker, mappings };

	walk->next = first_frame;
	kf_convert_user_regs(walk->user_regs, &state.regs);
	return continue_unwind(&state, false);
}

/*
 * Continue a walk that the cached loop stopped at @loop_regs. If it has recorded no frame at
 * @first_frame, all user registers are still valid.
 */
static noinline enum kflame_unwind_status
unwind_after_cache_miss(struct kf_walk *walk, struct kf_tracker *tracker,
			const struct kf_mapping_set *mappings, const u64 *first_frame,
			struct kf_loop_regs *loop_regs)
{
	struct user_walk state = { walk, tracker, mappings };
	enum kflame_unwind_status status;

	if (walk->next == first_frame)
		*loop_regs = kf_get_interrupted_loop_regs(walk->user_regs);
	status = run_loop_after_miss(&state, loop_regs, walk->next == first_frame);
	if (likely(status))
		return status;
	if (walk->next == first_frame)
		kf_convert_user_regs(walk->user_regs, &state.regs);
	else
		set_regs_from_loop(&state.regs, *loop_regs);
	return continue_unwind(&state, true);
}

/*
 * Record only the innermost frame of a stack that cannot be unwound. Returns @status, or
 * KFLAME_UNWIND_NO_MAPPING if no known mapping contains the IP.
 */
static noinline enum kflame_unwind_status record_leaf_frame(struct kf_walk *walk,
							    struct kf_tracker *tracker,
							    const struct kf_mapping_set *mappings,
							    enum kflame_unwind_status status)
{
	struct user_walk state = { walk, tracker, mappings };
	struct kflame_frame_rule frame_rule;

	kf_convert_user_regs(walk->user_regs, &state.regs);
	if (find_frame_rule(&state, kflame_get_lookup_pc(&state.regs), &frame_rule) ==
	    KFLAME_UNWIND_NO_MAPPING)
		return record_last_frame(&state, KFLAME_UNWIND_NO_MAPPING, 0);
	/* A 32-bit process has a different vDSO. */
	if (status == KFLAME_UNWIND_COMPAT &&
	    kflame_get_frame_id(frame_rule.frame) == KFLAME_ID_VDSO)
		frame_rule.frame = kflame_encode_frame(KFLAME_ID_UNKNOWN, 0);
	return record_last_frame(&state, status, frame_rule.frame);
}

/*
 * Return whether the task is in the trap of a breakpoint. On x86, a breakpoint traps with the IP
 * after it, although the probed instruction has not run. The saved registers do not identify the
 * trap. Linkers also pad with int3, but no unwind rule covers their padding.
 */
static noinline bool is_in_breakpoint(struct kf_walk *walk, struct kf_tracker *tracker,
				      const struct kf_mapping_set *mappings)
{
	unsigned long address = instruction_pointer((struct pt_regs *)walk->user_regs) - 1;
	struct user_walk state = { walk, tracker, mappings };
	struct kflame_frame_rule frame_rule;
	u8 byte;

	if (!IS_ENABLED(CONFIG_X86) || !kf_copy_from_user(&byte, address, 1) || byte != 0xcc)
		return false;
	return find_frame_rule(&state, address, &frame_rule) ||
	       frame_rule.rule.kind != KFLAME_RULE_NONE;
}

static __always_inline enum kflame_unwind_status
unwind_from_regs(struct kf_walk *walk, struct kf_tracker *tracker,
		 const struct kf_mapping_set *mappings, struct pt_regs *regs)
{
	struct kf_loop_regs loop_regs = kf_get_interrupted_loop_regs(regs);
	enum kflame_unwind_status status = KFLAME_UNWIND_LOST_REG;
	u64 *first_frame = walk->next;

	pagefault_disable();
	if (likely(kf_loop_accepts_sp(loop_regs.sp)))
		status = kf_run_cached_loop(walk, &loop_regs, true, mappings->generation_tag);
	if (unlikely(status == KFLAME_UNWIND_CONTINUE))
		status = unwind_after_cache_miss(walk, tracker, mappings, first_frame, &loop_regs);
	if (unlikely(status == KFLAME_UNWIND_LOST_REG))
		status = unwind_with_all_regs(walk, tracker, mappings, first_frame);
	pagefault_enable();
	return status;
}

u64 kf_user_get_frame(struct kf_tracker *tracker, unsigned long address)
{
	const struct kf_mapping_set *mappings =
		kf_mm_get_mappings(kf_mm_table_find(&tracker->mms, current->mm));
	const struct kf_mapping *mapping = kf_mapping_set_find(mappings, address, address + 1);

	if (!mapping)
		return kflame_encode_frame(KFLAME_ID_UNKNOWN, 0);
	kf_file_mark_sampled(mapping->file);
	return address + mapping->bias;
}

enum kflame_unwind_status kf_user_walk(struct kf_walk *walk, struct kf_tracker *tracker,
				       struct pt_regs *regs)
{
	struct task_struct *task = current;
	struct kf_mm *tracked_mm = kf_mm_table_find(&tracker->mms, task->mm);
	const struct kf_mapping_set *mappings = kf_mm_get_mappings(tracked_mm);
	struct pt_regs *adjusted;

	if (unlikely(tracker->flags & KFLAME_POLL_MAPPINGS) && tracked_mm &&
	    !kf_mm_poll_mappings(tracked_mm))
		mappings = NULL;
	walk->user_regs = regs;
	if (!user_mode(regs)) {
		if (!kf_has_user_stack(task))
			return KFLAME_UNWIND_COMPLETE;
		/* Once exec has switched the mm, the saved registers belong to the old program. */
		if (task->in_execve && (!tracked_mm || READ_ONCE(tracked_mm->in_exec)))
			return KFLAME_UNWIND_COMPLETE;
		if (walk->next == walk->end)
			return KFLAME_UNWIND_MAX_STACK;
		regs = kf_find_user_regs(regs, &walk->entry_regs);
		if (unlikely(!regs))
			return KFLAME_UNWIND_KERNEL_ERROR;
		walk->user_regs = regs;
		if (!kf_is_user_mm_loaded(regs))
			return record_leaf_frame(walk, tracker, mappings, KFLAME_UNWIND_BAD_STACK);
		if (unlikely(kf_uprobes_may_be_in_mm(task->mm)) &&
		    is_in_breakpoint(walk, tracker, mappings))
			return record_leaf_frame(walk, tracker, mappings, KFLAME_UNWIND_UPROBE);
	}
	if (unlikely(!mappings || kf_user_is_compat(regs)))
		return record_leaf_frame(walk, tracker, mappings, KFLAME_UNWIND_COMPAT);
	adjusted = kf_adjust_user_regs(regs, &walk->entry_regs);
	if (unlikely(adjusted != regs)) {
		if (!adjusted)
			return KFLAME_UNWIND_KERNEL_ERROR;
		walk->user_regs = adjusted;
	}
	return unwind_from_regs(walk, tracker, mappings, adjusted);
}
