// SPDX-License-Identifier: GPL-2.0-or-later
/* The life cycle of a session: configuration, events, start, stop and CPU hotplug. */
#include <linux/cpu.h>
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/kernel.h"
#include "compat/lock.h"
#include "netlink.h"
#include "sample.h"
#include "source/source.h"
#include "unwind/user.h"

static const struct kf_source *const sources[KFLAME_NR_SOURCES] = {
	[KFLAME_SOURCE_TIMER] = &kf_timer_source,
	[KFLAME_SOURCE_NMI] = PTR_IF(IS_ENABLED(CONFIG_X86_LOCAL_APIC), &kf_nmi_source),
	[KFLAME_SOURCE_COUNTER] = PTR_IF(IS_ENABLED(CONFIG_PERF_EVENTS), &kf_counter_source),
	[KFLAME_SOURCE_KPROBE] = PTR_IF(IS_ENABLED(CONFIG_KPROBES), &kf_kprobe_source),
	[KFLAME_SOURCE_UPROBE] = PTR_IF(IS_ENABLED(CONFIG_UPROBES), &kf_uprobe_source),
	[KFLAME_SOURCE_OFF_CPU] = &kf_off_cpu_source,
	[KFLAME_SOURCE_SCHED_SLICE] = PTR_IF(IS_ENABLED(CONFIG_SCHED_INFO), &kf_sched_slice_source),
	[KFLAME_SOURCE_SYSCALLS] = &kf_syscall_source,
	[KFLAME_SOURCE_LOCKS] = PTR_IF(KF_HAS_LOCK_TRACEPOINTS, &kf_lock_source),
	[KFLAME_SOURCE_BLOCK] = PTR_IF(IS_ENABLED(CONFIG_BLOCK), &kf_block_source),
	[KFLAME_SOURCE_SLAB] = &kf_slab_source,
	[KFLAME_SOURCE_PAGES] = &kf_pages_source,
	[KFLAME_SOURCE_MALLOC] = PTR_IF(IS_ENABLED(CONFIG_UPROBES), &kf_malloc_source),
};

static atomic_t nr_sessions;
static int hotplug_state;

/* Set @extack to name the kernel option without which @source is NULL in sources[]. */
static void report_missing_source(struct netlink_ext_ack *extack, enum kflame_source source)
{
	if (source == KFLAME_SOURCE_COUNTER)
		NL_SET_ERR_MSG(extack, "this event requires a kernel with CONFIG_PERF_EVENTS");
	else if (source == KFLAME_SOURCE_KPROBE)
		NL_SET_ERR_MSG(extack, "this event requires a kernel with CONFIG_KPROBES");
	else if (source == KFLAME_SOURCE_UPROBE || source == KFLAME_SOURCE_MALLOC)
		NL_SET_ERR_MSG(extack, "this event requires a kernel with CONFIG_UPROBES");
	else if (source == KFLAME_SOURCE_SCHED_SLICE)
		NL_SET_ERR_MSG(extack, "this event requires a kernel with CONFIG_SCHED_INFO");
	else if (source == KFLAME_SOURCE_BLOCK)
		NL_SET_ERR_MSG(extack, "this event requires a kernel with CONFIG_BLOCK");
	else
		NL_SET_ERR_MSG(extack,
			       "this kernel or processor does not support the event's SOURCE");
}

static void wake_readers(struct irq_work *work)
{
	struct kf_session *session = container_of(work, struct kf_session, wakeup);

	wake_up_interruptible_poll(&session->readers, EPOLLIN);
}

struct kf_session *kf_session_create(void)
{
	struct kf_session *session;

	if (!atomic_add_unless(&nr_sessions, 1, KFLAME_MAX_SESSIONS))
		return ERR_PTR(-EUSERS);
	session = kvzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session) {
		atomic_dec(&nr_sessions);
		return ERR_PTR(-ENOMEM);
	}
	session->sender_cpu = -1;
	mutex_init(&session->lock);
	init_irq_work(&session->wakeup, wake_readers);
	init_waitqueue_head(&session->readers);
	return session;
}

static void free_cpu_state(struct kf_session *session)
{
	unsigned int cpu;

	if (session->cpus) {
		for_each_possible_cpu(cpu) {
			struct kf_cpu *state = per_cpu_ptr(session->cpus, cpu);

			kf_ring_deinit(&state->ring);
			kvfree(state->walks[0].cache);
		}
	}
	free_percpu(session->cpus);
	vfree(session->cursors);
	free_cpumask_var(session->cpumask);
}

static int init_cpu_state(struct kf_session *session, unsigned int cpu, unsigned long ring_size)
{
	struct kf_cpu *state = per_cpu_ptr(session->cpus, cpu);
	int node = cpu_to_node(cpu);
	struct kf_rule_cache *cache = kvzalloc_node(sizeof(*cache), GFP_KERNEL_ACCOUNT, node);
	unsigned int i;

	if (!cache)
		return -ENOMEM;
	for (i = 0; i < KF_MAX_NESTING; i++)
		state->walks[i] = (struct kf_walk){ .cache = cache, .nested = i };
	return kf_ring_init(&state->ring, ring_size, node, &session->cursors[cpu].tail,
			    &session->wakeup);
}

static int alloc_cpu_state(struct kf_session *session, const struct kf_session_config *config)
{
	unsigned int cpu;

	if (!zalloc_cpumask_var(&session->cpumask, GFP_KERNEL))
		return -ENOMEM;
	cpumask_copy(session->cpumask, config->cpus);
	session->cursors = vmalloc_user(nr_cpu_ids * sizeof(*session->cursors));
	session->cpus = alloc_percpu(struct kf_cpu);
	if (!session->cursors || !session->cpus)
		goto err;

	for_each_cpu(cpu, session->cpumask) {
		if (config->ring_size && init_cpu_state(session, cpu, config->ring_size))
			goto err;
	}
	return 0;

err:
	free_cpu_state(session);
	return -ENOMEM;
}

void kf_session_destroy(struct kf_session *session)
{
	unsigned int i;

	/* No other reference to the session remains, but its sources and probes may still run. */
	if (session->state == KF_SESSION_RUNNING)
		kf_session_stop(session);
	if (session->state != KF_SESSION_NEW) {
		kf_tracker_stop(&session->tracker);
		/* Wait for the probes that found the session before it was stopped. */
		synchronize_rcu();
		for (i = 0; i < session->nr_events; i++)
			session->events[i].source->destroy(&session->events[i]);
		irq_work_sync(&session->wakeup);
		kf_tracker_deinit(&session->tracker);
		free_cpu_state(session);
		put_pid_ns(session->pid_ns);
	}
	mutex_destroy(&session->lock);
	kvfree(session);
	atomic_dec(&nr_sessions);
}

static int check_session_config(const struct kf_session_config *config,
				struct netlink_ext_ack *extack)
{
	if (cpumask_empty(config->cpus))
		NL_SET_ERR_MSG(extack, "none of the requested CPUs (CPUS) is present");
	else if (!config->ring_size)
		return 0;
	else if (!is_power_of_2(config->ring_size) || config->ring_size < KFLAME_MIN_RING_SIZE ||
		 config->ring_size > KFLAME_MAX_RING_PAGES * PAGE_SIZE)
		NL_SET_ERR_MSG(extack,
			       "RING_SIZE must be a power of two from 256 KiB to 65536 pages");
	else if (config->max_stack * sizeof(u64) > config->ring_size / 4)
		NL_SET_ERR_MSG(extack,
			       "a stack of MAX_STACK frames needs more than 1/4 of RING_SIZE");
	else
		return 0;
	return -EINVAL;
}

int kf_session_configure(struct kf_session *session, const struct kf_session_config *config,
			 struct netlink_ext_ack *extack)
{
	unsigned long overflow_size = KFLAME_RING_OVERFLOW_SIZE(config->ring_size);
	int err;

	err = check_session_config(config, extack);
	if (err)
		return err;
	err = alloc_cpu_state(session, config);
	if (err) {
		NL_SET_ERR_MSG(
			extack,
			"no memory for the rings (RING_SIZE per CPU, at most 1/4 of RAM in total)");
		return err;
	}
	/* A session that only counts needs no mappings, so it does not probe for them. */
	session->flags = config->flags | (config->ring_size ? 0 : KFLAME_POLL_MAPPINGS);
	session->ring_size = config->ring_size;
	session->max_stack = config->max_stack;
	session->sample_size = sizeof(struct kflame_sample) + config->max_stack * sizeof(u64);
	session->stack_copy_size =
		min(overflow_size - session->sample_size - KF_MAX_FIELDS_RECORD_SIZE,
		    KF_STACK_COPY_SIZE);

	err = kf_tracker_init(&session->tracker, &session->flags);
	if (err) {
		NL_SET_ERR_MSG(extack, "task tracking requires a kernel with CONFIG_TRACEPOINTS");
		free_cpu_state(session);
		return err;
	}
	session->pid_ns = get_pid_ns(task_active_pid_ns(current));
	/* Pairs with kf_session_is_configured(), for mmap() and poll(). */
	smp_store_release(&session->state, KF_SESSION_CONFIGURED);
	return 0;
}

int kf_session_add_event(struct kf_session *session, enum kflame_source source, u64 period,
			 u32 flags, const struct kf_request *request)
{
	struct kf_event *event = session->events + session->nr_events;
	int err;

	lockdep_assert_held(&session->lock);
	if (session->nr_events == KFLAME_MAX_EVENTS) {
		NL_SET_ERR_MSG(request->extack,
			       "too many events: the limit is " __stringify(KFLAME_MAX_EVENTS));
		return -E2BIG;
	}
	*event = (struct kf_event){
		.session = session,
		.source = sources[array_index_nospec(source, KFLAME_NR_SOURCES)],
		.period = period,
		.seed = get_random_u64(),
		.flags = flags,
		.index = session->nr_events,
	};
	if (!event->source) {
		report_missing_source(request->extack, source);
		return -EOPNOTSUPP;
	}
	if (!session->ring_size && (period || source != KFLAME_SOURCE_COUNTER)) {
		NL_SET_ERR_MSG(request->extack,
			       "a session with RING_SIZE 0 supports only counters with PERIOD 0");
		return -EINVAL;
	}
	err = event->source->create(event, request);
	if (!err)
		session->nr_events++;
	return err;
}

static bool session_uses_cpu(int cpu, void *data)
{
	const struct kf_session *session = data;

	return cpumask_test_cpu(cpu, session->cpumask) || cpu == session->sender_cpu;
}

/* Enable or disable the sources on the current CPU. Interrupts must be disabled. */
static void set_local_sources_enabled(struct kf_session *session, bool enable)
{
	struct kf_event *event;

	for (event = session->events; event < session->events + session->nr_events; event++) {
		if (event->source->set_enabled_on_cpu)
			event->source->set_enabled_on_cpu(event, smp_processor_id(), enable);
	}
}

static void disable_local_sources(void *session)
{
	set_local_sources_enabled(session, false);
}

static void apply_cpus_active(void *session)
{
	set_local_sources_enabled(session, ((struct kf_session *)session)->cpus_active);
}

/*
 * Return the CPU that is to send NMIs if only one CPU with a ring is online, or -1. @dying_cpu
 * counts as offline. The lowest-numbered candidate is used, as the least likely to be isolated.
 */
static int select_nmi_sender(const struct kf_session *session, int dying_cpu)
{
	int cpu, sender = -1, receiver_count = 0;

	for_each_online_cpu(cpu) {
		if (cpu == dying_cpu)
			continue;
		if (cpumask_test_cpu(cpu, session->cpumask))
			receiver_count++;
		else if (sender < 0)
			sender = cpu;
	}
	return session->needs_sender && receiver_count == 1 ? sender : -1;
}

/* Reselect the NMI sender after a CPU has come online, or while @dying_cpu is going offline. */
static void update_nmi_sender(struct kf_session *session, int dying_cpu)
{
	int sender = select_nmi_sender(session, dying_cpu);

	if (sender == session->sender_cpu)
		return;
	if (session->sender_cpu >= 0)
		smp_call_function_single(session->sender_cpu, disable_local_sources, session, true);
	WRITE_ONCE(session->sender_cpu, sender);
	if (sender >= 0)
		smp_call_function_single(sender, apply_cpus_active, session, true);
}

/*
 * Enable or disable the sources on the online CPUs that @session uses, with an IPI to each. The
 * hotplug core would run its callbacks in a thread on every online CPU and wait for each, and a
 * real-time task can delay such a thread indefinitely.
 */
static void set_cpus_active(struct kf_session *session, bool active)
{
	cpus_read_lock();
	session->cpus_active = active;
	if (active)
		session->sender_cpu = select_nmi_sender(session, -1);
	on_each_cpu_cond(session_uses_cpu, apply_cpus_active, session, true);
	cpus_read_unlock();
}

static int handle_cpu_hotplug(struct hlist_node *node, unsigned int cpu, bool online)
{
	struct kf_session *session = container_of(node, struct kf_session, hotplug);

	if (!session->cpus_active)
		return 0;
	if (cpumask_test_cpu(cpu, session->cpumask)) {
		local_irq_disable();
		set_local_sources_enabled(session, online);
		local_irq_enable();
	}
	update_nmi_sender(session, online ? -1 : cpu);
	return 0;
}

static int on_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	return handle_cpu_hotplug(node, cpu, true);
}

static int on_cpu_offline(unsigned int cpu, struct hlist_node *node)
{
	return handle_cpu_hotplug(node, cpu, false);
}

/* Detach the first @count events, and wait for any samples that are still in progress. */
static void detach_events(struct kf_session *session, unsigned int count)
{
	bool needs_grace_period = false;

	while (count--) {
		session->events[count].source->detach(&session->events[count]);
		needs_grace_period |= session->events[count].source->needs_grace_period;
	}
	if (needs_grace_period && session->ring_size)
		synchronize_rcu();
}

int kf_session_start(struct kf_session *session)
{
	unsigned int i;
	int err;

	lockdep_assert_held(&session->lock);
	if (session->ring_size)
		kf_tracker_scan(&session->tracker);
	session->state_change_time = ktime_get_ns();
	for (i = 0; i < session->nr_events; i++) {
		err = session->events[i].source->attach(&session->events[i]);
		if (err)
			goto err;
	}
	err = cpuhp_state_add_instance_nocalls(hotplug_state, &session->hotplug);
	if (err)
		goto err;
	set_cpus_active(session, true);
	WRITE_ONCE(session->state, KF_SESSION_RUNNING);
	return 0;

err:
	detach_events(session, i);
	return err;
}

void kf_session_stop(struct kf_session *session)
{
	set_cpus_active(session, false);
	cpuhp_state_remove_instance_nocalls(hotplug_state, &session->hotplug);
	session->state_change_time = ktime_get_ns();
	detach_events(session, session->nr_events);
	kf_tracker_stop(&session->tracker);
	WRITE_ONCE(session->state, KF_SESSION_STOPPED);
}

int kf_sessions_init(void)
{
	hotplug_state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "kflame:online", on_cpu_online,
						on_cpu_offline);
	return min(hotplug_state, 0);
}

void kf_sessions_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
