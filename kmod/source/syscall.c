// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The system call source: one sample per call when it returns, or only statistics. Userspace
 * selects the calls, and specifies which arguments are strings.
 */
#include <linux/binfmts.h>
#include <linux/compat.h>
#include <linux/futex.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <asm/syscall.h>
#include <trace/events/sched.h>
#include <trace/events/syscalls.h>

#include "compat/cpu.h"
#include "compat/futex.h"
#include "source/lib/tracepoint_set.h"
#include "source/lib/inflight_table.h"
#include "source/syscall_stats.h"

#define NR_INFLIGHT_SLOTS (1U << 15)

struct inflight_syscall {
	u64 start_time;
	int number;
	u32 arch;
	u32 rule; /* enum kflame_syscall_rule */
	/* The members below are not set with KFLAME_SYSCALLS_STATS_ONLY. */
	struct kflame_thread thread;
	unsigned long args[KFLAME_SYSCALL_ARGS];
};

union syscall_scratch {
	struct kf_syscall_stats stats;
	struct kflame_syscall fields;
	char bytes[KFLAME_MAX_FIELDS];
};

static_assert(sizeof(union syscall_scratch) <= PCPU_MIN_UNIT_SIZE);
static_assert(sizeof(struct kflame_syscall) + KFLAME_SYSCALL_STRINGS * (KFLAME_MAX_STRING + 1) <=
	      KFLAME_MAX_FIELDS);

struct syscall_source {
	struct kf_inflight_table calls; /* keyed by task_struct address */
	union syscall_scratch __percpu *scratch;
	u64 stop_time;
	struct kflame_syscall_settings settings;
};

static bool is_stats_only(const struct syscall_source *source)
{
	return source->settings.mode == KFLAME_SYSCALLS_STATS_ONLY;
}

/*
 * Copy the user string at @src to @dest, truncated to KFLAME_MAX_STRING bytes, without page faults.
 * Returns the address after the copy's terminator, or NULL if the string is not resident.
 */
static char *copy_user_string(char *dest, unsigned long src)
{
	const char *limit = dest + KFLAME_MAX_STRING;
	u64 word;

	src = untagged_addr(src);
	while (dest < limit) {
		if (!kf_read_user_word(src & ~7UL, &word))
			return NULL;
		do {
			*dest = ((char *)&word)[src++ % 8];
			if (!*dest++)
				return dest;
		} while (src % 8 && dest < limit);
	}
	*dest = '\0';
	return dest + 1;
}

/*
 * Append the string arguments in @string_mask to @fields, and return the size of @fields in bytes.
 * The system call has already read the strings, so they are resident.
 */
static u32 add_string_args(struct kflame_syscall *fields, unsigned long string_mask)
{
	char *end = fields->text, *next;
	unsigned int i;

	pagefault_disable();
	for_each_set_bit(i, &string_mask, KFLAME_SYSCALL_ARGS) {
		next = hweight8(fields->strings) < KFLAME_SYSCALL_STRINGS && fields->args[i] ?
			       copy_user_string(end, fields->args[i]) :
			       NULL;
		fields->strings |= next ? BIT(i) : 0;
		end = next ?: end;
	}
	pagefault_enable();
	return end - (char *)fields;
}

static struct kflame_syscall *init_syscall_fields(struct syscall_source *source,
						  const struct inflight_syscall *call)
{
	struct kflame_syscall *fields = &this_cpu_ptr(source->scratch)->fields;

	*fields = (struct kflame_syscall){
		.type = KFLAME_FIELDS_SYSCALL,
		.arch = call->arch,
		.number = call->number,
	};
	memcpy(fields->args, call->args, sizeof(fields->args));
	return fields;
}

/*
 * Record the finished @call. @program is the path that a successful exec ran, or NULL. The
 * arguments of such an exec are no longer mapped.
 */
static noinline void record_syscall(struct kf_event *event, const struct inflight_syscall *call,
				    u64 duration, long result, const char *program)
{
	struct syscall_source *source = event->data;
	struct kflame_syscall *fields = init_syscall_fields(source, call);
	struct kf_sample_data sample_data = { .weight = duration, .fields = fields };
	u32 string_mask = call->rule & KFLAME_SYSCALL_STRING_ARGS;

	fields->result = result;
	fields->flags = call->rule & KFLAME_SYSCALL_NO_RETURN ? KFLAME_SYSCALL_UNFINISHED : 0;
	if (program) {
		fields->strings = string_mask & -string_mask;
		strscpy(fields->text, program, KFLAME_MAX_STRING + 1);
		sample_data.fields_size = sizeof(*fields) + strlen(fields->text) + 1;
	} else {
		sample_data.fields_size =
			string_mask ? add_string_args(fields, string_mask) : sizeof(*fields);
	}
	if (source->settings.mode == KFLAME_SYSCALLS_WITH_STACKS && !program)
		sample_data.regs = task_pt_regs(current);
	kf_record_event(event, &sample_data);
}

static __always_inline void end_syscall(struct kf_event *event, long result, const char *program)
{
	struct syscall_source *source = event->data;
	unsigned long *slot = kf_inflight_find(&source->calls, (unsigned long)current);
	struct kf_syscall_record record;
	const struct inflight_syscall *call;

	if (!slot)
		return;
	call = kf_inflight_get_value(&source->calls, slot);
	record = (struct kf_syscall_record){ .end_time = ktime_get_mono_fast_ns(),
					     .arch = call->arch,
					     .number = call->number,
					     .failed = IS_ERR_VALUE(result) };
	record.duration = kf_get_elapsed_ns(call->start_time, record.end_time);
	if (record.duration >= source->settings.min_duration &&
	    !kf_tracker_is_owner(&event->session->tracker, current)) {
		if (is_stats_only(source))
			kf_syscall_stats_add(&this_cpu_ptr(source->scratch)->stats, event, &record);
		else
			record_syscall(event, call, record.duration, result, program);
	}
	kf_inflight_remove(slot);
}

static bool is_futex_wait(struct pt_regs *regs)
{
	unsigned long args[KFLAME_SYSCALL_ARGS];
	unsigned int op;

	syscall_get_arguments(current, regs, args);
	op = args[1] & ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
	return op == FUTEX_WAIT || op == FUTEX_WAIT_BITSET || op == FUTEX_LOCK_PI ||
	       op == FUTEX_LOCK_PI2 || op == FUTEX_WAIT_REQUEUE_PI;
}

/*
 * Return whether to trace the current task. The owner's vfork() child is traced although it shares
 * the owner's mm, because its exec is the first system call of the command.
 */
static bool should_trace_current(const struct kf_tracker *tracker)
{
	return kf_tracker_is_target(tracker, current) &&
	       (!kf_tracker_is_owner(tracker, current) || current->vfork_done);
}

static __always_inline void begin_syscall(struct kf_event *event, struct pt_regs *regs, int number,
					  u32 rule)
{
	struct syscall_source *source = event->data;
	unsigned long *slot = kf_inflight_find(&source->calls, (unsigned long)current) ?:
				      kf_inflight_add(&source->calls, (unsigned long)current);
	struct inflight_syscall *call;

	if (!slot) {
		kf_event_add_skipped(event, 1);
		return;
	}
	call = kf_inflight_get_value(&source->calls, slot);
	call->number = number;
	call->arch = syscall_get_arch(current);
	call->rule = rule;
	if (!is_stats_only(source)) {
		syscall_get_arguments(current, regs, call->args);
		kf_fill_thread_info(event->session, current, &call->thread);
	}
	call->start_time = ktime_get_mono_fast_ns();
	if (unlikely(rule & KFLAME_SYSCALL_NO_RETURN))
		end_syscall(event, 0, NULL);
}

static void on_sys_enter(void *data, struct pt_regs *regs, long number)
{
	struct kf_event *event = data;
	struct syscall_source *source = event->data;
	u32 index = min_t(u32, number, KFLAME_MAX_SYSCALLS - 1), rule;

	index = array_index_nospec(index, KFLAME_MAX_SYSCALLS);
	rule = source->settings.rules[in_compat_syscall()][index];
	if (!(rule & KFLAME_SYSCALL_TRACED) ||
	    (unlikely(rule & KFLAME_SYSCALL_FUTEX_WAIT) && !is_futex_wait(regs)))
		return;
	preempt_disable_notrace();
	if (should_trace_current(&event->session->tracker))
		begin_syscall(event, regs, number, rule);
	preempt_enable_notrace();
}

static void on_sys_exit(void *event, struct pt_regs *regs, long result)
{
	preempt_disable_notrace();
	end_syscall(event,
		    in_compat_syscall() && IS_ERR_VALUE((long)(int)result) ? (int)result : result,
		    NULL);
	preempt_enable_notrace();
}

static void syscall_on_exec(void *event, struct task_struct *task, pid_t old_pid,
			    struct linux_binprm *bprm)
{
	preempt_disable_notrace();
	end_syscall(event, 0, bprm->filename);
	preempt_enable_notrace();
}

static const struct kf_tracepoint_probe probes[] = {
	KF_TRACEPOINT_PROBE(sys_exit, on_sys_exit),
	KF_TRACEPOINT_PROBE(sched_process_exec, syscall_on_exec),
	KF_TRACEPOINT_PROBE(sys_enter, on_sys_enter),
	{},
};

static void syscall_source_destroy(struct kf_event *event)
{
	struct syscall_source *source = event->data;

	free_percpu(source->scratch);
	kf_inflight_deinit(&source->calls);
	kfree(source);
}

static int syscall_source_create(struct kf_event *event, const struct kf_request *request)
{
	const struct nlattr *data = request->attrs[KFLAME_ATTR_DATA];
	int err = kf_event_check_no_modifiers(event, request);
	struct syscall_source *source;

	if (err || !data || nla_len(data) != sizeof(source->settings))
		return -EINVAL;
	source = kzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);
	if (!source)
		return -ENOMEM;
	event->data = source;
	nla_memcpy(&source->settings, data, sizeof(source->settings));
	source->scratch = alloc_percpu(union syscall_scratch);
	if (source->settings.mode > KFLAME_SYSCALLS_STATS_ONLY || source->settings.pad)
		err = -EINVAL;
	else if (!source->scratch)
		err = -ENOMEM;
	else
		err = kf_inflight_init(&source->calls, NR_INFLIGHT_SLOTS,
				       sizeof(struct inflight_syscall));
	if (err)
		syscall_source_destroy(event);
	return err;
}

static int syscall_source_attach(struct kf_event *event)
{
	return kf_tracepoint_set_attach(probes, event);
}

static void flush_local_syscall_stats(void *data)
{
	struct kf_event *event = data;

	kf_syscall_stats_flush(
		&this_cpu_ptr(((struct syscall_source *)event->data)->scratch)->stats, event);
}

/* Flush a dying CPU's statistics. They are final, since the scheduler runs no user task there. */
static void syscall_source_set_enabled_on_cpu(struct kf_event *event, unsigned int cpu, bool enable)
{
	if (!enable && cpu_dying(cpu) && is_stats_only(event->data))
		flush_local_syscall_stats(event);
}

static void send_unfinished_syscall(struct kf_event *event, unsigned long *slot)
{
	struct syscall_source *source = event->data;
	const struct inflight_syscall *call = kf_inflight_get_value(&source->calls, slot);
	struct kf_sample_data sample_data = { .weight = kf_get_elapsed_ns(call->start_time,
									  source->stop_time),
					      .fields_size = sizeof(struct kflame_syscall),
					      .thread = &call->thread };
	struct kflame_syscall *fields;

	if (!sample_data.weight || sample_data.weight < source->settings.min_duration)
		return;
	fields = init_syscall_fields(source, call);
	fields->flags = KFLAME_SYSCALL_UNFINISHED;
	sample_data.fields = fields;
	kf_record_past_event(event, sample_data, source->stop_time);
}

static void syscall_source_detach(struct kf_event *event)
{
	struct syscall_source *source = event->data;

	/* A call that returns while the probes are being removed stays in the table. */
	source->stop_time = ktime_get_mono_fast_ns();
	kf_tracepoint_set_detach(probes, event);
	if (is_stats_only(source))
		on_each_cpu_mask(event->session->cpumask, flush_local_syscall_stats, event, true);
	else
		kf_event_flush_table(&source->calls, event, send_unfinished_syscall);
}

const struct kf_source kf_syscall_source = {
	.create = syscall_source_create,
	.attach = syscall_source_attach,
	.set_enabled_on_cpu = syscall_source_set_enabled_on_cpu,
	.detach = syscall_source_detach,
	.destroy = syscall_source_destroy,
};
