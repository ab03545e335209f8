// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The scheduler slice source: one sample each time that a task leaves its CPU, with its run time
 * and its preceding run queue delay. The scheduler keeps each task's total delay, so wakeups need
 * no probe: only the total at the task's previous slice has to be cached.
 */
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "source/lib/task_state.h"

#define DELAY_CACHE_SIZE 16384

/*
 * A task's total run queue delay at its previous slice, indexed by PID. Tasks whose PIDs collide
 * overwrite each other's entry. @tag detects that, even in a race.
 */
struct delay_cache_entry {
	u64 total_delay;
	u64 tag;
};

struct slice_cpu {
	u64 start_time; /* start of the current slice, or 0 while the CPU is not sampled */
	u64 queue_delay; /* the current task's delay since it last changed run queues */
};

struct slice_source {
	struct slice_cpu __percpu *cpus;
	struct delay_cache_entry delay_cache[DELAY_CACHE_SIZE];
};

static u64 compute_delay_tag(const struct task_struct *task, u64 total_delay,
			     unsigned long nr_slices)
{
	return total_delay ^ (u64)task->pid << 40 ^ nr_slices;
}

/*
 * Return the run queue delay of @task before its current slice, in nanoseconds, and update the
 * cache. Returns @estimate if the previous total is not cached.
 */
static u64 update_run_delay(struct slice_source *source, const struct task_struct *task,
			    u64 estimate)
{
	struct delay_cache_entry *entry = &source->delay_cache[task->pid % DELAY_CACHE_SIZE];
	u64 total_delay = task->sched_info.run_delay,
	    previous_total = READ_ONCE(entry->total_delay);
	unsigned long nr_slices = task->sched_info.pcount;
	bool is_cached =
		READ_ONCE(entry->tag) == compute_delay_tag(task, previous_total, nr_slices - 1);

	WRITE_ONCE(entry->total_delay, total_delay);
	WRITE_ONCE(entry->tag, compute_delay_tag(task, total_delay, nr_slices));
	return is_cached ? total_delay - previous_total : nr_slices == 1 ? total_delay : estimate;
}

/* Record the slice of the current task, which ends at @now in @state. */
static void record_slice(struct kf_event *event, const struct slice_cpu *cpu, u64 now,
			 enum kflame_task_state state)
{
	struct kflame_slice slice = { .type = KFLAME_SLICE_TYPE, .state = state };

	if (is_idle_task(current))
		return;
	slice.delay = update_run_delay(event->data, current, cpu->queue_delay);
	kf_record_event(event, &(struct kf_sample_data){ .weight = now - cpu->start_time,
							 .fields = &slice,
							 .fields_size = sizeof(slice) });
}

static void slice_handle_switch(void *data, bool preempt, struct task_struct *prev,
				struct task_struct *next, unsigned int prev_state)
{
	struct kf_event *event = data;
	struct slice_source *source = event->data;
	struct slice_cpu *cpu = this_cpu_ptr(source->cpus);
	u64 now = local_clock(), queued_time = next->sched_info.last_queued;

	if (!cpu->start_time)
		return;
	record_slice(event, cpu, now, kf_get_task_state(prev, preempt ? TASK_RUNNING : prev_state));
	cpu->start_time = now;
	cpu->queue_delay = queued_time && queued_time < now ? now - queued_time : 0;
}

KF_DEFINE_SWITCH_PROBE(slice_on_switch, slice_handle_switch)

static int slice_source_create(struct kf_event *event, const struct kf_request *request)
{
	struct slice_source *source = kvzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);

	if (source)
		source->cpus = alloc_percpu(struct slice_cpu);
	if (!source || !source->cpus) {
		kvfree(source);
		return -ENOMEM;
	}
	event->data = source;
	return 0;
}

static void slice_source_destroy(struct kf_event *event)
{
	struct slice_source *source = event->data;

	free_percpu(source->cpus);
	kvfree(source);
}

/* A slice that is in progress at START or STOP is clipped to the recording. */
static void slice_source_set_enabled_on_cpu(struct kf_event *event, unsigned int cpu, bool enable)
{
	struct slice_cpu *state = this_cpu_ptr(((struct slice_source *)event->data)->cpus);
	u64 now = local_clock();

	if (!enable)
		record_slice(event, state, now, KFLAME_PREEMPTED);
	*state = (struct slice_cpu){ .start_time = enable ? now : 0 };
}

static int slice_source_attach(struct kf_event *event)
{
	return kf_tracepoint_attach(sched_switch, slice_on_switch, event);
}

static void slice_source_detach(struct kf_event *event)
{
	kf_tracepoint_detach(sched_switch, slice_on_switch, event);
}

const struct kf_source kf_sched_slice_source = {
	.create = slice_source_create,
	.attach = slice_source_attach,
	.set_enabled_on_cpu = slice_source_set_enabled_on_cpu,
	.detach = slice_source_detach,
	.destroy = slice_source_destroy,
	.needs_grace_period = true,
};
