// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The NMI clock source, which also samples code that runs with interrupts disabled. An NMI that a
 * CPU sent to itself would only sample its timer handler, so each CPU's timer sends the NMI to the
 * next CPU that the session uses.
 */
#include <linux/rculist.h>
#include <linux/slab.h>
#include <asm/nmi.h>

#include "compat/apic.h"
#include "sample.h"
#include "source/lib/sample_clock.h"

#define MAX_SPURIOUS_NMIS 2 /* one being handled, and one latched */

struct nmi_cpu {
	struct kf_sample_clock clock; /* times the NMIs that this CPU sends */

	/* State of this CPU as a receiver. */
	atomic64_t pending_weight; /* weight of the NMI that has been sent but not handled */
	u64 cost_ns; /* duration of the last sample */
	bool throttled; /* the sender's clock is throttled */
};

struct nmi_source {
	struct list_head node;
	struct kf_event *event;
	struct nmi_cpu __percpu *cpus;
};

static DEFINE_MUTEX(nmi_sources_lock); /* protects nmi_sources and handlers_registered */
static LIST_HEAD(nmi_sources); /* read under RCU */
static bool handlers_registered;

/*
 * An unrelated NMI may record the sample that one of ours was sent for, and ours then finds no
 * work. An unclaimed NMI could panic the machine, so up to @count unknown NMIs are claimed until
 * @expires, in jiffies.
 */
struct spurious_nmi_budget {
	atomic_t count;
	unsigned long expires;
};

static DEFINE_PER_CPU(struct spurious_nmi_budget, spurious_nmi_budget);

/* Record the pending sample of @source on this CPU. Returns false if none is pending. */
static bool record_nmi_sample(struct nmi_source *source, struct pt_regs *regs)
{
	struct nmi_cpu *cpu = this_cpu_ptr(source->cpus);
	u64 weight = atomic64_xchg(&cpu->pending_weight, 0), start;
	struct kf_event *event = source->event;

	if (!weight)
		return false;
	if (!kf_tracker_is_target(&event->session->tracker, current) ||
	    kf_event_excludes_mode(event, regs))
		return true;
	if (READ_ONCE(cpu->throttled))
		kf_ring_inc_counter(&kf_event_get_stats(event)->nr_throttled);
	start = ktime_get_mono_fast_ns();
	kf_record_timed_sample(event, regs, start, weight);
	WRITE_ONCE(cpu->cost_ns, max_t(s64, ktime_get_mono_fast_ns() - start, 0));
	return true;
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct nmi_source *source;
	bool handled = false;

	list_for_each_entry_rcu(source, &nmi_sources, node)
		handled |= record_nmi_sample(source, regs);
	return handled ? NMI_HANDLED : NMI_DONE;
}

static int on_unknown_nmi(unsigned int type, struct pt_regs *regs)
{
	struct spurious_nmi_budget *budget = this_cpu_ptr(&spurious_nmi_budget);

	if (time_before(jiffies, READ_ONCE(budget->expires)) &&
	    atomic_add_unless(&budget->count, -1, 0))
		return NMI_HANDLED;
	return NMI_DONE;
}

static void send_sample_nmi(struct nmi_cpu *receiver, unsigned int cpu, u64 weight)
{
	struct spurious_nmi_budget *budget = per_cpu_ptr(&spurious_nmi_budget, cpu);

	WRITE_ONCE(budget->expires, jiffies + HZ);
	atomic_add_unless(&budget->count, 1, MAX_SPURIOUS_NMIS);
	/* If the previous NMI is still pending, its sample includes this weight. */
	if (!atomic64_fetch_add(weight, &receiver->pending_weight))
		kf_send_nmi(cpu);
}

/* Return the next online CPU with a ring after @this_cpu, in circular order, or nr_cpu_ids. */
static unsigned int get_next_ring_cpu(const struct kf_session *session, unsigned int this_cpu)
{
	unsigned int cpu = cpumask_next_and(this_cpu, session->cpumask, cpu_online_mask);

	return cpu < nr_cpu_ids ? cpu : cpumask_first_and(session->cpumask, cpu_online_mask);
}

/* Return the only online CPU that has a ring, or nr_cpu_ids if there are none or several. */
static unsigned int get_single_ring_cpu(const struct kf_session *session)
{
	unsigned int cpu = cpumask_first_and(session->cpumask, cpu_online_mask);

	return cpu < nr_cpu_ids && get_next_ring_cpu(session, cpu) == cpu ? cpu : nr_cpu_ids;
}

static unsigned int get_nmi_receiver(const struct kf_session *session, unsigned int this_cpu)
{
	return this_cpu == READ_ONCE(session->sender_cpu) ? get_single_ring_cpu(session) :
							    get_next_ring_cpu(session, this_cpu);
}

/* Send an NMI to this CPU's receiver. Interrupts are disabled, so no CPU can go offline. */
static enum hrtimer_restart on_nmi_clock_tick(struct hrtimer *hrtimer)
{
	struct kf_sample_clock *clock = container_of(hrtimer, struct kf_sample_clock, hrtimer);
	unsigned int this_cpu = smp_processor_id(),
		     cpu = get_nmi_receiver(clock->event->session, this_cpu);
	struct nmi_source *source = clock->event->data;
	bool throttled = kf_sample_clock_is_throttled(clock);
	u64 tick_time = clock->tick_time, start = ktime_get_ns();
	u64 weight = kf_sample_clock_catch_up(clock, start), cost_ns = 0;

	if (cpu != this_cpu && cpu < nr_cpu_ids) {
		struct nmi_cpu *receiver = per_cpu_ptr(source->cpus, cpu);

		cost_ns = READ_ONCE(receiver->cost_ns);
		WRITE_ONCE(receiver->throttled, throttled);
		send_sample_nmi(receiver, cpu, weight);
	}
	kf_sample_clock_adjust_period(clock, cost_ns + ktime_get_ns() -
						     (is_idle_task(current) ? start : tick_time));
	hrtimer_set_expires(hrtimer, clock->tick_time);
	return HRTIMER_RESTART;
}

static int nmi_create(struct kf_event *event, const struct kf_request *request)
{
	int err = kf_sample_clock_check_period(event, request->extack);
	struct nmi_source *source;

	if (err)
		return err;
	if (num_online_cpus() < 2) {
		NL_SET_ERR_MSG(request->extack,
			       "this event requires a second CPU online to send the NMIs");
		return -EOPNOTSUPP;
	}
	source = kzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);
	if (source)
		source->cpus = alloc_percpu(struct nmi_cpu);
	if (!source || !source->cpus) {
		kfree(source);
		return -ENOMEM;
	}
	source->event = event;
	event->data = source;
	event->session->needs_sender = true;
	return 0;
}

static void nmi_destroy(struct kf_event *event)
{
	struct nmi_source *source = event->data;

	free_percpu(source->cpus);
	kfree(source);
}

/*
 * Register the NMI handlers. They stay registered until the module is unloaded, since an NMI may
 * arrive after its event has been destroyed.
 */
static int register_nmi_handlers(void)
{
	int err = register_nmi_handler(NMI_UNKNOWN, on_unknown_nmi, NMI_FLAG_FIRST, KFLAME_NAME);

	if (err)
		return err;
	err = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KFLAME_NAME);
	if (err)
		unregister_nmi_handler(NMI_UNKNOWN, KFLAME_NAME);
	handlers_registered = !err;
	return err;
}

void kf_nmi_exit(void)
{
	if (!handlers_registered)
		return;
	unregister_nmi_handler(NMI_LOCAL, KFLAME_NAME);
	unregister_nmi_handler(NMI_UNKNOWN, KFLAME_NAME);
}

static int nmi_attach(struct kf_event *event)
{
	struct nmi_source *source = event->data;
	int err;

	mutex_lock(&nmi_sources_lock);
	err = handlers_registered ? 0 : register_nmi_handlers();
	if (!err)
		list_add_rcu(&source->node, &nmi_sources);
	mutex_unlock(&nmi_sources_lock);
	return err;
}

static void nmi_detach(struct kf_event *event)
{
	struct nmi_source *source = event->data;

	/* The timers have stopped, and a CPU handles a pending NMI before any other interrupt. */
	kick_all_cpus_sync();
	mutex_lock(&nmi_sources_lock);
	list_del_rcu(&source->node);
	mutex_unlock(&nmi_sources_lock);
}

static void nmi_set_enabled_on_cpu(struct kf_event *event, unsigned int cpu, bool enable)
{
	struct nmi_source *source = event->data;
	struct nmi_cpu *state = per_cpu_ptr(source->cpus, cpu);

	if (!enable) {
		kf_sample_clock_stop(&state->clock);
		return;
	}
	/* An NMI that the CPU missed while going offline would block all later ones. */
	atomic64_set(&state->pending_weight, 0);
	kf_sample_clock_start(&state->clock, event, on_nmi_clock_tick);
}

const struct kf_source kf_nmi_source = {
	.create = nmi_create,
	.attach = nmi_attach,
	.set_enabled_on_cpu = nmi_set_enabled_on_cpu,
	.detach = nmi_detach,
	.destroy = nmi_destroy,
	.needs_grace_period = true,
};
