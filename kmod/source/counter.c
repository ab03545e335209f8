// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The counter source, which uses the kernel's perf core for PMU events, software events and
 * tracepoints. It creates one perf event per CPU, or else one per target and core type, which new
 * tasks inherit.
 */
#include <linux/perf_event.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat/cpu.h"
#include "sample.h"
#include "source/malloc.h"
#include "source/counter_overflow.h"
#include "source/source.h"
#include "track/task_hooks.h"
#include "ksym/kernel_text.h"
#include "unwind/kernel.h"

struct counter_instance {
	struct perf_event *perf;
	/* Offset added to the value of @perf, such as the count before a CPU hotplug. */
	struct kf_counter_value base_value;
	bool was_offline; /* its CPU has gone offline since @perf was created */
	bool was_opened; /* @perf exists, or has existed */
	bool is_frozen; /* @base_value is the final value */
	bool enable_on_exec; /* enabled when a child of the session's owner calls exec */
};

struct counter {
	struct kf_event *event;
	struct kf_overflows *overflows; /* NULL unless it samples a hardware event */
	struct perf_event_attr attrs[KFLAME_MAX_CORE_TYPES]; /* one per core type */
	unsigned int nr_core_types;
	u16 code_fields[KFLAME_MAX_CODE_FIELDS]; /* as in struct kflame_counter */
	bool is_per_cpu; /* the instances are per CPU, not per task */
	/* Gates samples: an exec enables an inherited event even while detached. */
	bool attached;
	struct work_struct hotplug_work;
	struct mutex lock; /* protects @instances once @hotplug_work can run */
	struct cpumask cpus;
	unsigned int nr_instances;
	struct counter_instance instances[]; /* indexed by CPU, or by task and then core type */
};

/*
 * Record a software event or tracepoint with the stack of its call site. This is not inlined, so
 * that only these events need the stack space for a struct pt_regs.
 */
static noinline void record_software_event(struct kf_event *event,
					   struct kf_sample_data sample_data)
{
	struct pt_regs site_regs;

	if (kf_kernel_get_call_site_regs(sample_data.regs, &site_regs))
		sample_data.regs = &site_regs;
	kf_record_event(event, &sample_data);
}

/*
 * Record a tracepoint with frames in place of the addresses in its code fields. The raw record
 * @data belongs to this context, but other perf events read it next, so it is restored.
 */
static noinline void record_with_code_fields(struct kf_event *event,
					     struct kf_sample_data sample_data, void *data)
{
	const u16 *offsets = ((struct counter *)event->data)->code_fields;
	u64 addresses[KFLAME_MAX_CODE_FIELDS], frame;
	unsigned int i;

	for (i = 0; i < KFLAME_MAX_CODE_FIELDS; i++) {
		if (!offsets[i] || offsets[i] + sizeof(u64) > sample_data.fields_size)
			break;
		memcpy(&addresses[i], data + offsets[i], sizeof(u64));
		if (addresses[i] < KFLAME_FRAME_KERNEL)
			continue;
		frame = kf_text_get_frame(addresses[i]);
		memcpy(data + offsets[i], &frame, sizeof(u64));
	}
	record_software_event(event, sample_data);
	while (i--)
		memcpy(data + offsets[i], &addresses[i], sizeof(u64));
}

/*
 * Return whether the event is a page fault in libkflame-malloc.so, such as those that the dynamic
 * loader causes during relocation.
 */
static bool is_malloc_library_fault(const struct perf_event *perf, struct kf_session *session,
				    const struct perf_sample_data *data)
{
	u64 config = perf->attr.config;

	return perf->attr.type == PERF_TYPE_SOFTWARE &&
	       (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		config == PERF_COUNT_SW_PAGE_FAULTS_MAJ) &&
	       kf_malloc_library_contains(session, data->addr);
}

/* Before 6.2, is_software_event() is correct only for events from perf_event_open(). */
static bool is_hardware_event(const struct perf_event *perf)
{
	return perf->pmu->task_ctx_nr != perf_sw_context;
}

static void on_counter_overflow(struct perf_event *perf, struct perf_sample_data *data,
				struct pt_regs *regs)
{
	struct kf_event *event = perf->overflow_handler_context;
	struct kf_sample_data sample_data = { .regs = regs, .weight = data->period };
	struct counter *counter = event->data;

	if (unlikely(!READ_ONCE(counter->attached)))
		return;
	/*
	 * The perf core silently throttles a counter that overflows too often, until the next tick.
	 */
	if (unlikely(perf->hw.interrupts == ~0ULL) &&
	    cpumask_test_cpu(smp_processor_id(), event->session->cpumask))
		kf_ring_inc_counter(&kf_event_get_stats(event)->nr_throttled);
	if (is_hardware_event(perf)) {
		kf_overflows_add(counter->overflows, perf, data->period, regs);
		return;
	}
	if (is_malloc_library_fault(perf, event->session, data))
		return;
	if (perf->attr.type == PERF_TYPE_TRACEPOINT && data->raw) {
		sample_data.fields = data->raw->frag.data;
		sample_data.fields_size = data->raw->frag.size;
		if (counter->code_fields[0]) {
			record_with_code_fields(event, sample_data, data->raw->frag.data);
			return;
		}
	}
	record_software_event(event, sample_data);
}

static void init_perf_attr(struct perf_event_attr *attr, const struct kf_event *event,
			   const struct kflame_counter *counter)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = counter->type,
		.config = counter->config[0],
		.config1 = counter->config[1],
		.config2 = counter->config[2],
		.sample_period = event->period,
		.freq = event->period && event->flags & KFLAME_FREQUENCY,
		.exclude_user = !!(event->flags & KFLAME_SKIP_USER),
		.exclude_kernel = !!(event->flags & KFLAME_SKIP_KERNEL),
		.exclude_hv = !!(event->flags & (KFLAME_SKIP_USER | KFLAME_SKIP_KERNEL)),
		.exclude_guest = !(event->flags & KFLAME_WITH_GUESTS),
		.precise_ip = counter->precise,
		/* Otherwise precise samples are batched, and bypass the handler. */
		.wakeup_events = 1,
	};
	/*
	 * With PERF_SAMPLE_PERIOD, each occurrence of a software event is one sample, whose weight
	 * is the increment.
	 */
	if (attr->sample_period == 1 && !attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (attr->type == PERF_TYPE_TRACEPOINT && event->period)
		attr->sample_type |= PERF_SAMPLE_RAW;
}

/* Apply the checks that the perf core makes only in perf_event_open(). */
static int check_perf_attr(const struct perf_event_attr *attr, const struct kflame_counter *counter,
			   const struct kf_request *request)
{
	struct netlink_ext_ack *extack = request->extack;

	if (attr->type == PERF_TYPE_BREAKPOINT || counter->precise > 3 ||
	    attr->sample_period >> 63) {
		NL_SET_ERR_MSG(
			extack,
			"unsupported counter: a breakpoint, precise level > 3, or PERIOD >= 2^63");
		return -EINVAL;
	}
	if (attr->freq && attr->sample_freq > NSEC_PER_SEC / KFLAME_MIN_PERIOD_NS) {
		NL_SET_ERR_MSG(extack, "the sampling frequency (PERIOD) must be at most 100000 Hz");
		return -ERANGE;
	}
	if (!attr->exclude_kernel && security_locked_down(LOCKDOWN_PERF)) {
		NL_SET_ERR_MSG(extack,
			       "the kernel is locked down, and permits only user-mode (:u) events");
		return -EPERM;
	}
	if (attr->sample_type & PERF_SAMPLE_RAW && request->session->flags & KFLAME_HIDE_KERNEL) {
		NL_SET_ERR_MSG(extack,
			       "tracepoints expose kernel data, so they require CAP_SYSLOG");
		return -EPERM;
	}
	return 0;
}

/* Validate the PMU of the new event @perf, and prepare @counter for its overflows. */
static int prepare_pmu(struct counter *counter, const struct perf_event *perf)
{
	const char *name = perf->pmu->name ?: "";
	struct kf_overflows *overflows;

	/*
	 * These PMUs read the probe's name from user memory, which inherited events would not have.
	 */
	if (!strcmp(name, "kprobe") || !strcmp(name, "uprobe"))
		return -EINVAL;
	if (!perf->attr.sample_period || !is_hardware_event(perf))
		return 0;
	if (perf->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT)
		return -EOPNOTSUPP;
	overflows = counter->overflows ?: kf_overflows_create(counter->event);
	if (IS_ERR(overflows))
		return PTR_ERR(overflows);
	counter->overflows = overflows;
	return 0;
}

static int open_counter_instance(struct counter *counter, struct counter_instance *instance,
				 struct perf_event_attr attr, int cpu, struct task_struct *task)
{
	perf_overflow_handler_t handler = attr.sample_period ? on_counter_overflow : NULL;
	struct perf_event *perf;
	int err;

	instance->enable_on_exec =
		task && kf_tracker_is_owner(&counter->event->session->tracker, task);
	attr.enable_on_exec = instance->enable_on_exec;
	attr.inherit = !!task;
	/*
	 * perf_event_enable() misses the events that new tasks have inherited in the meantime, and
	 * a context switch can even swap those with the parent's. So a target's event starts
	 * enabled.
	 */
	attr.disabled = !task || instance->enable_on_exec;
	perf = perf_event_create_kernel_counter(&attr, cpu, task, handler, counter->event);
	/* Uncore PMUs reject every exclude_* flag. */
	if (perf == ERR_PTR(-EINVAL) && attr.exclude_guest) {
		attr.exclude_guest = false;
		perf = perf_event_create_kernel_counter(&attr, cpu, task, handler, counter->event);
	}
	if (IS_ERR(perf))
		return PTR_ERR(perf);
	err = prepare_pmu(counter, perf);
	if (err) {
		perf_event_release_kernel(perf);
		return err;
	}
	instance->perf = perf;
	instance->was_opened = true;
	return 0;
}

/* Add the value of @instance to @sum. Its enabled time is added only if @with_enabled. */
static void add_counter_value(struct kf_counter_value *sum, const struct counter_instance *instance,
			      bool with_enabled)
{
	struct kf_counter_value value = {};

	if (instance->perf && !instance->is_frozen)
		value.count = perf_event_read_value(instance->perf, &value.enabled, &value.running);
	sum->count += instance->base_value.count + value.count;
	sum->running += instance->base_value.running + value.running;
	if (with_enabled)
		sum->enabled += instance->base_value.enabled + value.enabled;
}

/* Create the perf event of @cpu by trying each core type: a CPU rejects all but its own. */
static int open_cpu_counter(struct counter *counter, unsigned int cpu)
{
	unsigned int type;
	int err = -ENOENT;

	for (type = 0; type < counter->nr_core_types && err; type++)
		err = open_counter_instance(counter, &counter->instances[cpu], counter->attrs[type],
					    cpu, NULL);
	return err;
}

static int open_cpu_counters(struct counter *counter)
{
	unsigned int cpu, nr_opened = 0;
	int err = -ENODEV;

	for_each_cpu_and(cpu, &counter->cpus, cpu_online_mask) {
		err = open_cpu_counter(counter, cpu);
		nr_opened += !err;
		if (err && err != -ENOENT && err != -ENODEV)
			return err;
	}
	return nr_opened ? 0 : err;
}

static int open_task_counters(struct counter *counter, struct task_struct **tasks)
{
	unsigned int i, nr_unsupported = 0;

	for (i = 0; i < counter->nr_instances; i++) {
		int err = open_counter_instance(counter, &counter->instances[i],
						counter->attrs[i % counter->nr_core_types], -1,
						tasks[i / counter->nr_core_types]);

		/* Some core types may not support the event, but at least one must. */
		nr_unsupported =
			(i % counter->nr_core_types ? nr_unsupported : 0) + (err == -ENOENT);
		if (err && err != -ESRCH &&
		    (err != -ENOENT || nr_unsupported == counter->nr_core_types))
			return err;
	}
	return 0;
}

/*
 * Create the perf events of CPUs that have come online, since a CPU loses its events when it goes
 * offline. This is a work item because an event cannot be created under the hotplug lock.
 */
static void reopen_cpu_counters(struct work_struct *work)
{
	struct counter *counter = container_of(work, struct counter, hotplug_work);
	unsigned int cpu;

	kf_sync_cpu_dying();
	mutex_lock(&counter->lock);
	for_each_cpu_and(cpu, &counter->cpus, cpu_online_mask) {
		struct counter_instance *instance = &counter->instances[cpu];

		/*
		 * A dying CPU is still online after its teardown callback. Keep its was_offline
		 * flag for when it returns.
		 */
		if (cpu_dying(cpu))
			continue;
		if (READ_ONCE(instance->was_offline) && instance->perf) {
			struct kf_counter_value total = {};

			add_counter_value(&total, instance, true);
			perf_event_release_kernel(instance->perf);
			instance->perf = NULL;
			instance->base_value = total;
		}
		WRITE_ONCE(instance->was_offline, false);
		if (!instance->perf && !open_cpu_counter(counter, cpu))
			perf_event_enable(instance->perf);
	}
	mutex_unlock(&counter->lock);
}

static void counter_set_enabled_on_cpu(struct kf_event *event, unsigned int cpu, bool enable)
{
	struct counter *counter = event->data;

	if (!counter->is_per_cpu || !cpumask_test_cpu(cpu, &counter->cpus))
		return;
	if (enable)
		queue_work(kf_workqueue, &counter->hotplug_work);
	else if (cpu_dying(cpu))
		WRITE_ONCE(counter->instances[cpu].was_offline, true);
}

static void counter_destroy(struct kf_event *event)
{
	struct counter *counter = event->data;
	unsigned int i;

	for (i = 0; i < counter->nr_instances; i++) {
		if (counter->instances[i].perf)
			perf_event_release_kernel(counter->instances[i].perf);
	}
	/*
	 * An exec may have enabled an inherited event after detach, and its handler reads @counter.
	 */
	if (!counter->is_per_cpu && counter->event->period)
		synchronize_rcu();
	kf_overflows_destroy(counter->overflows);
	mutex_destroy(&counter->lock);
	kvfree(counter);
}

static int configure_counter(struct counter *counter, const struct kf_request *request,
			     struct task_struct **tasks)
{
	const struct nlattr *data = request->attrs[KFLAME_ATTR_DATA];
	struct kflame_counter settings;
	unsigned int i;
	int err;

	for (i = 0; i < counter->nr_core_types; i++) {
		memcpy(&settings, nla_data(data) + i * sizeof(settings), sizeof(settings));
		init_perf_attr(&counter->attrs[i], counter->event, &settings);
		memcpy(counter->code_fields, settings.code_fields, sizeof(counter->code_fields));
		err = check_perf_attr(&counter->attrs[i], &settings, request);
		if (err)
			return err;
	}
	kf_request_get_cpus(request, &counter->cpus);
	cpumask_and(&counter->cpus, &counter->cpus, request->session->cpumask);
	return tasks ? open_task_counters(counter, tasks) : open_cpu_counters(counter);
}

/* Create the counter of @event for the NULL-terminated @tasks, or per CPU if @tasks is NULL. */
static int create_counter_instances(struct kf_event *event, const struct kf_request *request,
				    struct task_struct **tasks, unsigned int nr_core_types)
{
	unsigned int nr_instances = tasks ? 0 : nr_cpu_ids;
	struct counter *counter;
	int err;

	while (tasks && tasks[nr_instances / nr_core_types])
		nr_instances += nr_core_types;
	counter = kvzalloc(struct_size(counter, instances, nr_instances), GFP_KERNEL_ACCOUNT);
	if (!counter)
		return -ENOMEM;
	counter->event = event;
	counter->nr_core_types = nr_core_types;
	counter->is_per_cpu = !tasks;
	counter->nr_instances = nr_instances;
	mutex_init(&counter->lock);
	INIT_WORK(&counter->hotplug_work, reopen_cpu_counters);
	event->data = counter;
	err = configure_counter(counter, request, tasks);
	if (err)
		counter_destroy(event);
	return err;
}

static int counter_create(struct kf_event *event, const struct kf_request *request)
{
	const struct nlattr *data = request->attrs[KFLAME_ATTR_DATA];
	unsigned int nr_core_types = data ? nla_len(data) / sizeof(struct kflame_counter) : 0;
	struct task_struct **tasks;
	int err;

	if (!nr_core_types || nr_core_types > KFLAME_MAX_CORE_TYPES ||
	    nla_len(data) % sizeof(struct kflame_counter))
		return -EINVAL;
	/*
	 * The perf core offers modules no cgroup events. Samples of tasks outside the cgroups can
	 * be dropped, but counts cannot be filtered.
	 */
	if (event->session->tracker.cgroups.count && !event->period)
		return -EOPNOTSUPP;
	if (event->session->flags & KFLAME_ALL_TASKS || event->session->tracker.cgroups.count)
		return create_counter_instances(event, request, NULL, nr_core_types);
	/*
	 * List the tasks before creating any event, so that no new task gets an event in addition
	 * to an inherited one.
	 */
	tasks = kf_targets_get_tasks(&event->session->tracker);
	if (!tasks)
		return -ENOMEM;
	err = create_counter_instances(event, request, tasks, nr_core_types);
	kf_targets_put_tasks(tasks);
	return err;
}

static void reset_counter_value(struct counter_instance *instance)
{
	struct kf_counter_value value = {};

	instance->base_value = value;
	instance->is_frozen = false;
	add_counter_value(&value, instance, true);
	instance->base_value =
		(struct kf_counter_value){ -value.count, -value.enabled, -value.running };
}

/*
 * Make the current value of @instance final. perf_event_disable() misses inherited events, which
 * keep counting until they are released.
 */
static void freeze_counter_value(struct counter_instance *instance)
{
	struct kf_counter_value total = {};

	add_counter_value(&total, instance, true);
	instance->base_value = total;
	instance->is_frozen = true;
}

static int counter_attach(struct kf_event *event)
{
	struct counter *counter = event->data;
	unsigned int i;

	WRITE_ONCE(counter->attached, true);
	if (!counter->is_per_cpu)
		WRITE_ONCE(event->session->tracker.has_task_counters, true);
	for (i = 0; i < counter->nr_instances; i++) {
		if (!counter->is_per_cpu && !event->period)
			reset_counter_value(&counter->instances[i]);
		if (counter->instances[i].perf && !counter->instances[i].enable_on_exec)
			perf_event_enable(counter->instances[i].perf);
	}
	return 0;
}

static void counter_detach(struct kf_event *event)
{
	struct counter *counter = event->data;
	unsigned int i;

	WRITE_ONCE(counter->attached, false);
	cancel_work_sync(&counter->hotplug_work);
	for (i = 0; i < counter->nr_instances; i++) {
		if (counter->instances[i].perf)
			perf_event_disable(counter->instances[i].perf);
		if (!counter->is_per_cpu && !event->period)
			freeze_counter_value(&counter->instances[i]);
	}
}

static int counter_read(struct kf_event *event, int cpu, struct kf_counter_value *sum)
{
	struct counter *counter = event->data;
	bool has_enabled_time = false;
	unsigned int i;
	int err = 0;

	mutex_lock(&counter->lock);
	if (cpu < 0) {
		/*
		 * A task's events for the core types share one enabled time, so add it only once.
		 */
		for (i = 0; i < counter->nr_instances; i++) {
			has_enabled_time &= !counter->is_per_cpu && i % counter->nr_core_types;
			add_counter_value(sum, &counter->instances[i], !has_enabled_time);
			has_enabled_time |= counter->instances[i].was_opened;
		}
	} else if (counter->is_per_cpu && counter->instances[cpu].was_opened) {
		add_counter_value(sum, &counter->instances[cpu], true);
	} else {
		err = -ENOENT;
	}
	mutex_unlock(&counter->lock);
	return err;
}

const struct kf_source kf_counter_source = {
	.create = counter_create,
	.attach = counter_attach,
	.set_enabled_on_cpu = counter_set_enabled_on_cpu,
	.detach = counter_detach,
	.destroy = counter_destroy,
	.read = counter_read,
	.needs_grace_period = true,
};
