// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An x86 PMU whose overflows a test controls. Writing N to the parameter "trigger_count" sends NMIs
 * to CPU 1 until N of them have interrupted the program "call_stacks" in user mode. Each of those
 * is an overflow.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#define TARGET_CPU 1

static struct perf_event *active_event;
static unsigned int overflow_count, requested_count;
static bool is_nmi_pending;

/* If not 0, this replaces the IP in a copy of the registers, as PEBS and IBS do. */
static unsigned long precise_ip;
module_param(precise_ip, ulong, 0644);

/* With 0, each overflow raises the next, as a counter with a very short period does. */
static unsigned int interval_us;
module_param(interval_us, uint, 0644);

static unsigned long total_count;
module_param(total_count, ulong, 0444);

/* In frequency mode the periods vary, and all but the first are reported one overflow early. */
static void report_overflow(struct perf_event *event, struct pt_regs regs)
{
	u64 period = event->attr.freq ? 1000 + overflow_count : event->attr.sample_period;
	struct perf_sample_data data;

	local64_add(period, &event->count);
	total_count += period;
	perf_sample_data_init(&data, 0, period + (event->attr.freq && overflow_count));
	regs.ip = precise_ip ?: regs.ip;
	event->overflow_handler(event, &data, &regs);
	overflow_count++;
}

static void send_nmi(void)
{
	preempt_disable();
	apic->send_IPI_mask(cpumask_of(TARGET_CPU), NMI_VECTOR);
	preempt_enable();
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	if (smp_processor_id() != TARGET_CPU || !READ_ONCE(is_nmi_pending))
		return NMI_DONE;
	if (active_event && user_mode(regs) && !strcmp(current->comm, "call_stacks")) {
		report_overflow(active_event, *regs);
		if (!interval_us && overflow_count < requested_count) {
			send_nmi();
			return NMI_HANDLED;
		}
	}
	/* Pairs with the acquire in trigger_overflows(). */
	smp_store_release(&is_nmi_pending, false);
	return NMI_HANDLED;
}

static int trigger_overflows(const char *text, const struct kernel_param *parameter)
{
	int err = kstrtouint(text, 10, &requested_count);

	while (!err && overflow_count < requested_count && !fatal_signal_pending(current)) {
		smp_store_mb(is_nmi_pending, true); /* before the handler reads it */
		send_nmi();
		while (smp_load_acquire(&is_nmi_pending)) /* pairs with handle_nmi() */
			usleep_range(500, 1000);
		usleep_range(interval_us, 2 * interval_us);
	}
	return err;
}

module_param_call(trigger_count, trigger_overflows, NULL, NULL, 0200);

static int init_event(struct perf_event *event)
{
	return event->attr.type == event->pmu->type && event->cpu == TARGET_CPU ? 0 : -ENOENT;
}

static int add_event(struct perf_event *event, int flags)
{
	WRITE_ONCE(active_event, event);
	return 0;
}

static void delete_event(struct perf_event *event, int flags)
{
	WRITE_ONCE(active_event, NULL);
}

static void ignore_start_stop(struct perf_event *event, int flags)
{
}

static void read_event(struct perf_event *event)
{
}

PMU_FORMAT_ATTR(event, "config:0-7");

static struct attribute *format_attributes[] = { &format_attr_event.attr, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attributes };
static const struct attribute_group *groups[] = { &format_group, NULL };

static struct pmu fake_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.attr_groups = groups,
	.event_init = init_event,
	.add = add_event,
	.del = delete_event,
	.start = ignore_start_stop,
	.stop = ignore_start_stop,
	.read = read_event,
};

static int __init fake_pmu_init(void)
{
	int err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);

	if (err)
		return err;
	err = perf_pmu_register(&fake_pmu, "fake", -1);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

static void __exit fake_pmu_exit(void)
{
	perf_pmu_unregister(&fake_pmu);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(fake_pmu_init);
module_exit(fake_pmu_exit);

MODULE_DESCRIPTION("A PMU with known overflows, for kflame's tests");
MODULE_LICENSE("GPL");
