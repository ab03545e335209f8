// SPDX-License-Identifier: GPL-2.0-or-later
/* The sampling path: reserves a record in the current CPU's ring, and unwinds the stack into it. */
#include "arch.h"
#include "sample.h"
#include "stage_timing.h"
#include "ksym/kernel_text.h"
#include "unwind/kernel.h"
#include "unwind/user.h"

#define HIDDEN_FRAME (KFLAME_FRAME_KERNEL | kflame_encode_frame(KFLAME_ID_HIDDEN, 0))

static u8 get_kernel_mode_context(const struct pt_regs *regs, bool from_interrupt)
{
	u8 flags = from_interrupt && kf_irqs_were_off(regs) ? KFLAME_CONTEXT_IRQS_OFF : 0;

	/* The sampling interrupt or NMI itself accounts for one level. */
	if (hardirq_count() > (from_interrupt || in_nmi() ? HARDIRQ_OFFSET : 0))
		return KFLAME_CONTEXT_HARDIRQ | flags;
	if (in_serving_softirq())
		return KFLAME_CONTEXT_SOFTIRQ | flags;
	return (is_idle_task(current) ? KFLAME_CONTEXT_IDLE : KFLAME_CONTEXT_KERNEL) | flags;
}

/*
 * Unwind again without the rule cache, into the free space after @frames, and count a mismatch if
 * the frames or the @status differ.
 */
static noinline void check_kernel_stack(struct kf_ring *ring, const struct kf_walk *walk,
					const u64 *frames, enum kflame_unwind_status status,
					struct pt_regs *regs)
{
	size_t nr_frames = walk->next - frames;
	struct kf_walk uncached = *walk;

	if (walk->end - walk->next <= nr_frames)
		return;
	kf_ring_inc_counter(&ring->shared->nr_checked);
	if (kf_kernel_walk_uncached(&uncached, regs) != status ||
	    uncached.next - walk->next != nr_frames ||
	    memcmp(frames, walk->next, nr_frames * sizeof(*frames)))
		kf_ring_inc_counter(&ring->shared->nr_mismatched);
}

/* Continue a walk that stopped at the frame interrupted at @regs, from that frame's caller. */
static noinline enum kflame_unwind_status walk_from_caller(struct kf_walk *walk,
							   struct pt_regs *regs)
{
	struct pt_regs caller;

	if (walk->next == walk->end)
		return KFLAME_UNWIND_KERNEL_ERROR;
	if (!kf_kernel_step_context_switch(walk, regs, &caller) &&
	    !kf_kernel_step_leaf(regs, &caller))
		return KFLAME_UNWIND_KERNEL_ERROR;
	return kf_kernel_walk(walk, &caller);
}

static noinline enum kflame_unwind_status walk_kernel_stack(const struct kf_session *session,
							    struct kf_ring *ring,
							    struct kf_walk *walk,
							    struct pt_regs *regs)
{
	enum kflame_unwind_status status;
	unsigned long return_address;
	struct pt_regs *nested_regs;
	u64 *frames;

	if (session->flags & KFLAME_HIDE_KERNEL) {
		*walk->next++ = HIDDEN_FRAME;
		return KFLAME_UNWIND_COMPLETE;
	}
	nested_regs = kf_find_nested_regs(regs, &return_address);
	if (unlikely(nested_regs) && walk->end - walk->next > 2) {
		*walk->next++ = kf_text_get_frame(instruction_pointer(regs));
		if (return_address)
			*walk->next++ = kf_text_get_frame(return_address - 1);
		regs = nested_regs;
	}
	frames = walk->next;
	walk->stop_regs = NULL;
	status = kf_kernel_walk(walk, regs);
	if (unlikely(session->flags & KFLAME_CHECK_UNWINDER))
		check_kernel_stack(ring, walk, frames, status, regs);
	/* Linux 6.1 marks code without unwind data, such as a thunk, as the root of the stack. */
	if (likely(status != KFLAME_UNWIND_KERNEL_ERROR && !walk->stop_regs))
		return status;
	if (in_nmi() && kf_is_in_entry_code(regs)) {
		walk->next = frames + 1;
		return KFLAME_UNWIND_COMPLETE;
	}
	if (walk->next == frames + 1)
		return walk_from_caller(walk, regs);
	return walk->stop_regs ? walk_from_caller(walk, walk->stop_regs) :
				 KFLAME_UNWIND_KERNEL_ERROR;
}

/*
 * Replace the user frames of @sample by a stack copy, which userspace unwinds. The copy ends at or
 * before @limit. Returns the new size of @sample in bytes.
 */
static noinline u32 write_stack_copy(struct kf_session *session, struct kflame_sample *sample,
				     const struct kf_walk *walk, void *limit)
{
	struct kf_mm *tracked_mm = kf_mm_table_find(&session->tracker.mms, current->mm);
	struct kf_stack_copy_source source = { current, walk->user_regs,
					       kf_mm_get_mappings(tracked_mm),
					       current->mm->start_stack };
	void *end =
		kf_copy_user_stack(&source, (void *)(sample->frames + sample->nr_kernel), limit);

	/*
	 * A copy looks up most of its stack slots, which is much faster in a snapshot than in a
	 * chain of mapping sets.
	 */
	if (source.mappings && source.mappings->depth > 4)
		kf_mm_request_rescan(&session->tracker, tracked_mm);
	sample->type = KFLAME_RECORD_STACK_COPY_SAMPLE;
	sample->nr_frames = sample->nr_kernel;
	return end - (void *)sample;
}

/*
 * Add KFLAME_FRAME_PROFILER in place of the user stack of the session's owner. Userspace removes
 * this frame together with the interrupted ones.
 */
static enum kflame_unwind_status add_profiler_frame(struct kf_walk *walk)
{
	if (walk->next == walk->end)
		return KFLAME_UNWIND_MAX_STACK;
	*walk->next++ = KFLAME_FRAME_PROFILER;
	return KFLAME_UNWIND_COMPLETE;
}

/*
 * Start the stack of @sample with the frame of @sample_data->precise_ip. Returns
 * KFLAME_UNWIND_COMPLETE if the walk may continue from @sample_data->regs.
 */
static noinline enum kflame_unwind_status
add_precise_frame(struct kf_session *session, struct kf_walk *walk, struct kflame_sample *sample,
		  const struct kf_sample_data *sample_data)
{
	unsigned long ip = sample_data->precise_ip;

	if (ip < TASK_SIZE_MAX)
		*walk->next++ = kf_user_get_frame(&session->tracker, ip);
	else
		*walk->next++ =
			session->flags & KFLAME_HIDE_KERNEL ? HIDDEN_FRAME : kf_text_get_frame(ip);
	sample->nr_kernel = 1;
	return walk->next == walk->end ? KFLAME_UNWIND_MAX_STACK : KFLAME_UNWIND_COMPLETE;
}

/* Mark @sample, whose first frame is that of @ip, as precise, and set its context from @ip. */
static noinline void mark_sample_precise(struct kflame_sample *sample, unsigned long ip)
{
	sample->unwind_status |= KFLAME_SAMPLE_PRECISE;
	if (ip < TASK_SIZE_MAX)
		sample->context = KFLAME_CONTEXT_USER;
	else if (sample->context == KFLAME_CONTEXT_USER)
		sample->context = KFLAME_CONTEXT_KERNEL;
}

/* Unwind the kernel and user stacks into @reservation. Returns the sample's size in bytes. */
static __always_inline u32 write_stack(struct kf_session *session, struct kf_cpu *cpu,
				       struct kf_walk *walk,
				       const struct kf_ring_reservation *reservation,
				       const struct kf_sample_data *sample_data, bool in_profiler,
				       struct kf_stopwatch *stopwatch)
{
	struct kflame_sample *sample = reservation->data;
	enum kflame_unwind_status status = KFLAME_UNWIND_COMPLETE;
	struct pt_regs *regs = sample_data->regs;
	u32 size, nr_user_frames;

	walk->next = sample->frames;
	walk->end = reservation->data + session->sample_size;
	walk->was_slow = false;
	walk->needs_wakeup = false;
	if (unlikely(sample_data->precise_ip))
		status = add_precise_frame(session, walk, sample, sample_data);
	if (status == KFLAME_UNWIND_COMPLETE && !user_mode(regs)) {
		sample->context = get_kernel_mode_context(regs, sample_data->from_interrupt);
		kf_stopwatch_begin_walk(stopwatch, walk);
		status = walk_kernel_stack(session, &cpu->ring, walk, regs);
		sample->nr_kernel = walk->next - sample->frames;
		kf_stopwatch_end_walk(stopwatch, walk, KFLAME_STAGE_KERNEL_WALK, sample->nr_kernel);
	}
	kf_stopwatch_begin_walk(stopwatch, walk);
	if (likely(status == KFLAME_UNWIND_COMPLETE))
		status = unlikely(in_profiler) ? add_profiler_frame(walk) :
						 kf_user_walk(walk, &session->tracker, regs);
	sample->unwind_status = status;
	sample->nr_frames = walk->next - sample->frames;
	nr_user_frames = sample->nr_frames - sample->nr_kernel;
	size = (void *)walk->next - reservation->data;
	if (unlikely(status == KFLAME_UNWIND_NO_TABLE)) {
		walk->was_slow = true;
		if (reservation->size != session->sample_size)
			size = write_stack_copy(session, sample, walk,
						reservation->data + reservation->size);
	}
	if (nr_user_frames)
		kf_stopwatch_end_walk(stopwatch, walk, KFLAME_STAGE_USER_WALK, nr_user_frames);
	return size;
}

/* Write a fields record of @size bytes at the start of @reservation, and advance past it. */
static void write_fields(struct kf_ring *ring, struct kf_ring_reservation *reservation,
			 const struct kf_sample_data *sample_data, u8 event, u32 size)
{
	struct kflame_fields *fields = reservation->data;

	*(u64 *)(reservation->data + size - sizeof(u64)) = 0;
	*fields = (struct kflame_fields){ size, KFLAME_RECORD_FIELDS, event,
					  min_t(u32, sample_data->fields_size, KFLAME_MAX_FIELDS) };
	memcpy(fields->data, sample_data->fields, fields->length);
	kf_ring_advance(ring, reservation, size);
}

static __always_inline u32 get_fields_record_size(const struct kf_sample_data *sample_data)
{
	if (!sample_data->fields_size)
		return 0;
	return ALIGN(sizeof(struct kflame_fields) +
			     min_t(u32, sample_data->fields_size, KFLAME_MAX_FIELDS),
		     sizeof(u64));
}

/*
 * Return whether the current task belongs to the profiler: the session's owner, or its child during
 * exec, which still has the owner's comm for a short time after it has received a new mm.
 */
static __always_inline bool is_profiler_task(const struct kf_session *session)
{
	struct task_struct *task = current;

	return kf_tracker_is_owner(&session->tracker, task) ||
	       (unlikely(task->in_execve) && task->self_exec_id == task->parent_exec_id &&
		kf_tracker_is_owner(&session->tracker, rcu_dereference_sched(task->real_parent)));
}

/* Return whether @regs are those of hardirq or softirq code. See get_kernel_mode_context(). */
static noinline bool is_interrupt_code(struct pt_regs *regs, bool from_interrupt)
{
	u8 context;

	if (!regs || user_mode(regs))
		return false;
	context = get_kernel_mode_context(regs, from_interrupt) & ~KFLAME_CONTEXT_IRQS_OFF;
	return context == KFLAME_CONTEXT_HARDIRQ || context == KFLAME_CONTEXT_SOFTIRQ;
}

/*
 * Write one sample of @event to the current CPU's ring, and return its cost class. @stopwatch is
 * NULL unless the stages are timed. This is inlined so that the code that only other sources need
 * is compiled out of the path for clocks.
 */
static __always_inline enum kf_sample_cost record_sample(const struct kf_event *event,
							 const struct kf_sample_data *sample_data,
							 u64 time, bool has_stack,
							 struct kf_stopwatch *stopwatch)
{
	struct kf_session *session = event->session;
	struct kf_cpu *cpu = this_cpu_ptr(session->cpus);
	struct kflame_event_stats *stats = &cpu->ring.shared->events[event->index];
	u32 fields_record_size = get_fields_record_size(sample_data),
	    size = sizeof(struct kflame_sample);
	struct kflame_sample *sample;
	struct kf_walk *walk;
	struct kf_ring_reservation reservation;
	enum kf_sample_cost cost = KF_COST_FAST;
	/*
	 * Only clocks and counters can lower their rate, so only their stack copies may fill more
	 * than half of the ring.
	 */
	unsigned int stack_copy_limit_quarters = sample_data->from_interrupt ? 3 : 2;
	bool in_profiler;

	kf_stopwatch_start(stopwatch, &cpu->ring);
	in_profiler = is_profiler_task(session);
	if (unlikely(in_profiler) && !sample_data->any_task) {
		if (!is_interrupt_code(sample_data->regs, sample_data->from_interrupt)) {
			kf_ring_inc_counter(&stats->nr_triggered);
			kf_ring_inc_counter(&stats->nr_in_profiler);
			return KF_COST_FAST;
		}
		if (!kf_tracker_covers_owner(&session->tracker))
			return KF_COST_FAST;
	}
	kf_ring_inc_counter(&stats->nr_triggered);
	if (unlikely(!kf_ring_reserve(
		    &cpu->ring, &reservation,
		    fields_record_size + (has_stack ? session->sample_size : size),
		    has_stack ? session->stack_copy_size : 0, stack_copy_limit_quarters))) {
		kf_ring_inc_counter(&stats->nr_lost);
		return KF_COST_FAST;
	}
	if (fields_record_size)
		write_fields(&cpu->ring, &reservation, sample_data, event->index,
			     fields_record_size);
	sample = reservation.data;
	sample->type = KFLAME_RECORD_SAMPLE;
	sample->event = event->index;
	sample->context = has_stack ? KFLAME_CONTEXT_USER : KFLAME_CONTEXT_KERNEL;
	sample->time = time;
	sample->weight = sample_data->weight;
	sample->nr_kernel = 0;
	kf_fill_thread_info(session, current, &sample->thread);
	if (!has_stack) {
		if (sample_data->thread)
			sample->thread = *sample_data->thread;
		sample->unwind_status = KFLAME_UNWIND_COMPLETE;
		sample->nr_frames = 0;
		kf_ring_commit(&cpu->ring, &reservation, size, false);
		return KF_COST_FAST;
	}
	walk = &cpu->walks[cpu->ring.nr_writers - 1];
	size = write_stack(session, cpu, walk, &reservation, sample_data, in_profiler, stopwatch);
	if (unlikely(walk->was_slow))
		cost = sample->unwind_status == KFLAME_UNWIND_NO_TABLE ? KF_COST_STACK_COPY :
									 KF_COST_SLOW;
	if (unlikely(sample_data->precise_ip))
		mark_sample_precise(sample, sample_data->precise_ip);
	kf_ring_commit(&cpu->ring, &reservation, size, walk->needs_wakeup);
	kf_stopwatch_stop(stopwatch);
	return cost;
}

static noinline enum kf_sample_cost record_sample_with_stopwatch(const struct kf_event *event,
								 struct kf_sample_data sample_data,
								 u64 time)
{
	struct kf_stopwatch stopwatch;

	return record_sample(event, &sample_data, time, sample_data.regs, &stopwatch);
}

enum kf_sample_cost kf_record_sample(const struct kf_event *event, struct pt_regs *regs, u64 time,
				     u64 weight)
{
	const struct kf_sample_data sample_data = { .regs = regs,
						    .weight = weight,
						    .from_interrupt = true };

	return record_sample(event, &sample_data, time, true, NULL);
}

enum kf_sample_cost kf_record_timed_sample(const struct kf_event *event, struct pt_regs *regs,
					   u64 time, u64 weight)
{
	if (likely(!(event->session->flags & KFLAME_TIME_STAGES)))
		return kf_record_sample(event, regs, time, weight);
	return record_sample_with_stopwatch(
		event, (struct kf_sample_data){ regs, weight, .from_interrupt = true }, time);
}

enum kf_sample_cost kf_record_event(const struct kf_event *event,
				    const struct kf_sample_data *sample_data)
{
	struct kf_session *session = event->session;
	enum kf_sample_cost cost = KF_COST_FAST;

	preempt_disable_notrace();
	if (this_cpu_ptr(session->cpus)->ring.shared &&
	    (sample_data->any_task || kf_tracker_is_target(&session->tracker, current))) {
		if (unlikely(session->flags & KFLAME_TIME_STAGES))
			cost = record_sample_with_stopwatch(event, *sample_data,
							    ktime_get_mono_fast_ns());
		else
			cost = record_sample(event, sample_data, ktime_get_mono_fast_ns(),
					     sample_data->regs, NULL);
	}
	preempt_enable_notrace();
	return cost;
}

void kf_record_past_event(const struct kf_event *event, struct kf_sample_data sample_data, u64 time)
{
	sample_data.any_task = true;
	if (this_cpu_ptr(event->session->cpus)->ring.shared)
		record_sample_with_stopwatch(event, sample_data, time);
}
