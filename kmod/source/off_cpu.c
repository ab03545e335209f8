// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The off-CPU source. A task's stack can be unwound only when it switches out, and the length of
 * its wait is known only when it switches in, possibly on another CPU. So both switches are
 * samples, and userspace matches them.
 */
#include <linux/nospec.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "arch.h"
#include "source/lib/task_state.h"
#include "unwind/off_cpu_task.h"

struct off_cpu_task {
	struct task_struct *task;
	union kflame_switch switch_info;
};

/* The targets that were off-CPU at START. STOP replaces them with those off-CPU at STOP. */
struct off_cpu_list {
	u64 time; /* when the list was made, in nanoseconds */
	size_t count;
	struct off_cpu_task *entries;
};

/*
 * Return the switch record of @task in @role. The scheduler counts a switch just before its
 * tracepoint, so both ends of a wait get the same wait_id.
 */
static union kflame_switch get_switch_info(const struct task_struct *task,
					   enum kflame_switch_role role)
{
	u32 nr_switches = READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);

	return (union kflame_switch){ .wait_id = (u64)task->pid << 32 | nr_switches, .role = role };
}

static bool is_on_cpu(const struct task_struct *task)
{
#ifdef CONFIG_SMP
	return READ_ONCE(task->on_cpu);
#else
	return task == current;
#endif
}

static bool is_off_cpu_target(const struct kf_event *event, const struct task_struct *task)
{
	const struct kf_tracker *tracker = &event->session->tracker;

	return kf_tracker_is_target(tracker, task) && !is_idle_task(task) &&
	       !kf_tracker_is_owner(tracker, task);
}

static __always_inline void record_caller_stack(struct kf_event *event,
						union kflame_switch switch_info)
{
	struct pt_regs regs;
	struct kf_sample_data sample_data = { .regs = &regs,
					      .weight = switch_info.weight,
					      .any_task = true };

	kf_init_caller_regs(&regs, __builtin_frame_address(0), _RET_IP_);
	kf_record_event(event, &sample_data);
}

static __always_inline void off_cpu_handle_switch(void *data, bool preempt,
						  struct task_struct *prev,
						  struct task_struct *next, unsigned int prev_state)
{
	struct kf_event *event = data;
	union kflame_switch switch_info;

	if (is_off_cpu_target(event, prev)) {
		switch_info = get_switch_info(prev, KFLAME_SWITCH_OUT);
		switch_info.state = kf_get_task_state(prev, preempt ? TASK_RUNNING : prev_state);
		if (switch_info.state != KFLAME_EXITED)
			record_caller_stack(event, switch_info);
	}
	if (is_off_cpu_target(event, next)) {
		switch_info = get_switch_info(next, KFLAME_SWITCH_IN);
		/* A new task has no wait to end. */
		if (next->nvcsw || next->nivcsw)
			kf_record_event(event,
					&(struct kf_sample_data){ .weight = switch_info.weight,
								  .any_task = true });
	}
}

KF_DEFINE_SWITCH_PROBE(off_cpu_on_switch, off_cpu_handle_switch)

/*
 * Record the waker's stack. A task that is woken before it has switched out has no wait yet, and
 * usually does not get one.
 */
static void off_cpu_on_waking(void *data, struct task_struct *task)
{
	if (is_off_cpu_target(data, task) && !is_on_cpu(task))
		record_caller_stack(data, get_switch_info(task, KFLAME_SWITCH_WAKE));
}

static void clear_off_cpu_list(struct off_cpu_list *list)
{
	while (list->count)
		put_task_struct(list->entries[--list->count].task);
	kvfree(list->entries);
	list->entries = NULL;
}

/* Replace the list of @event by the targets that are off-CPU. Returns 0 or -ENOMEM. */
static int build_off_cpu_list(struct kf_event *event, enum kflame_switch_role role)
{
	struct task_struct **tasks = kf_targets_get_tasks(&event->session->tracker), **task;
	struct off_cpu_list *list = event->data;
	size_t count = 0;

	clear_off_cpu_list(list);
	if (!tasks)
		return -ENOMEM;
	while (tasks[count])
		count++;
	list->entries = kvcalloc(count, sizeof(*list->entries), GFP_KERNEL_ACCOUNT);
	list->time = ktime_get_ns();
	for (task = tasks; *task && list->entries; task++) {
		union kflame_switch switch_info = get_switch_info(*task, role);

		switch_info.state = kf_get_task_state(*task, kf_read_task_state(*task));
		if (!is_on_cpu(*task) && switch_info.state != KFLAME_EXITED &&
		    !kf_tracker_is_owner(&event->session->tracker, *task))
			list->entries[list->count++] =
				(struct off_cpu_task){ get_task_struct(*task), switch_info };
	}
	kf_targets_put_tasks(tasks);
	return list->entries ? 0 : -ENOMEM;
}

/* Unwind the stack of @entry's task into @sample, and discard it if the task has run since. */
static void add_off_cpu_stack(struct kf_event *event, const struct off_cpu_task *entry,
			      struct kflame_sample *sample)
{
	kf_unwind_off_cpu_task(event->session, entry->task, sample, KFLAME_MAX_OFF_CPU_SAMPLE_SIZE);
	smp_rmb(); /* read the stack before checking that the task has not run */
	if (!is_on_cpu(entry->task) &&
	    get_switch_info(entry->task, KFLAME_SWITCH_OUT).wait_id == entry->switch_info.wait_id)
		return;
	sample->size = sizeof(*sample);
	sample->type = KFLAME_RECORD_SAMPLE;
	sample->unwind_status = KFLAME_UNWIND_TASK_RAN;
	sample->nr_frames = 0;
	sample->nr_kernel = 0;
}

int kf_off_cpu_get_task_sample(struct kf_event *event, u64 index, struct kf_request *request)
{
	struct off_cpu_list *list = event->data;
	struct kflame_sample *sample;
	const struct off_cpu_task *entry;
	int err;

	if (index >= list->count) {
		clear_off_cpu_list(list);
		return -ENOENT;
	}
	entry = &list->entries[array_index_nospec(index, list->count)];
	sample = kvmalloc(KFLAME_MAX_OFF_CPU_SAMPLE_SIZE, GFP_KERNEL);
	if (!sample)
		return -ENOMEM;
	*sample = (struct kflame_sample){
		.size = sizeof(*sample),
		.event = event->index,
		.context = KFLAME_CONTEXT_KERNEL,
		.unwind_status = KFLAME_UNWIND_COMPLETE,
		.time = list->time,
		.weight = entry->switch_info.weight,
	};
	rcu_read_lock();
	kf_fill_thread_info(event->session, entry->task, &sample->thread);
	rcu_read_unlock();
	if (entry->switch_info.role == KFLAME_SWITCH_OUT)
		add_off_cpu_stack(event, entry, sample);
	err = nla_put(request->reply, KFLAME_ATTR_DATA, sample->size, sample) ?:
		      nla_put_u32(request->reply, KFLAME_ATTR_CPU, task_cpu(entry->task));
	kvfree(sample);
	return err;
}

static int off_cpu_create(struct kf_event *event, const struct kf_request *request)
{
	event->data = kzalloc(sizeof(struct off_cpu_list), GFP_KERNEL_ACCOUNT);
	return event->data ? 0 : -ENOMEM;
}

static void off_cpu_destroy(struct kf_event *event)
{
	clear_off_cpu_list(event->data);
	kfree(event->data);
}

static void detach_off_cpu_probes(struct kf_event *event)
{
	if (event->flags & KFLAME_WITH_WAKERS)
		kf_tracepoint_detach(sched_waking, off_cpu_on_waking, event);
	kf_tracepoint_detach(sched_switch, off_cpu_on_switch, event);
}

/* The list is made while the probes are attached, so that every wait has a begin and an end. */
static int off_cpu_attach(struct kf_event *event)
{
	int err = kf_tracepoint_attach(sched_switch, off_cpu_on_switch, event);

	if (err)
		return err;
	if (event->flags & KFLAME_WITH_WAKERS)
		err = kf_tracepoint_attach(sched_waking, off_cpu_on_waking, event);
	if (err) {
		kf_tracepoint_detach(sched_switch, off_cpu_on_switch, event);
		return err;
	}
	err = build_off_cpu_list(event, KFLAME_SWITCH_OUT);
	if (err)
		detach_off_cpu_probes(event);
	return err;
}

static void off_cpu_detach(struct kf_event *event)
{
	if (build_off_cpu_list(event, KFLAME_SWITCH_IN))
		atomic_long_inc(&event->session->tracker.nr_missed);
	detach_off_cpu_probes(event);
}

const struct kf_source kf_off_cpu_source = {
	.create = off_cpu_create,
	.attach = off_cpu_attach,
	.detach = off_cpu_detach,
	.destroy = off_cpu_destroy,
	.needs_grace_period = true,
};
