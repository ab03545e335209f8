// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Probes on kernel instructions. Every probe is registered as a kprobe, which resolves its symbol,
 * validates the instruction and detects when the code is unloaded.
 *
 * A kprobe on an ftrace site runs with interrupts enabled, and the kernel then skips every kprobe
 * that an interrupt hits, including those of other tracers. So such a kprobe stays disabled, and
 * the handler is called through ftrace directly, which permits one handler in each context.
 */
#include <linux/hashtable.h>

#include "compat/ftrace.h"
#include "compat/kprobes.h"
#include "code_probe.h"
#include "unwind/kernel.h"

static DEFINE_MUTEX(probes_lock);
static LIST_HEAD(probes); /* all registered probes; read with preemption disabled */

static void call_probe_handler(struct kf_code_probe *probe, struct pt_regs *regs)
{
	unsigned long ip = instruction_pointer(regs);

	/* The saved instruction pointer is past the breakpoint or the call. */
	instruction_pointer_set(regs, (unsigned long)probe->kprobe.addr);
	probe->handler(probe, regs);
	instruction_pointer_set(regs, ip);
}

static int on_kprobe_hit(struct kprobe *kprobe, struct pt_regs *regs)
{
	call_probe_handler(container_of(kprobe, struct kf_code_probe, kprobe), regs);
	return 0;
}

#ifdef CONFIG_KPROBES_ON_FTRACE
static DEFINE_MUTEX(sites_lock); /* protects site_ops, site_ops_registered and sites */
static bool site_ops_registered;
/* Enabled probes by address; read with preemption disabled. */
static DEFINE_HASHTABLE(sites, 7);

static void notrace on_ftrace_hit(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				  struct kf_ftrace_regs *regs)
{
	int bit = kf_ftrace_enter(ip, parent_ip);
	struct kf_code_probe *probe;

	if (bit < 0)
		return;
	hash_for_each_possible_rcu_notrace(sites, probe, node, ip) {
		if ((unsigned long)probe->kprobe.addr == ip)
			call_probe_handler(probe, kf_ftrace_get_regs(regs));
	}
	kf_ftrace_exit(bit);
}

/* FTRACE_OPS_FL_PERMANENT keeps the sysctl kernel.ftrace_enabled from disabling the probes. */
static struct ftrace_ops site_ops = {
	.func = on_ftrace_hit,
	.flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT,
};

static bool is_site_probed(unsigned long ip)
{
	struct kf_code_probe *probe;

	hash_for_each_possible(sites, probe, node, ip) {
		if ((unsigned long)probe->kprobe.addr == ip)
			return true;
	}
	return false;
}

/*
 * Add @ip to the filter of site_ops. Returns 0 or a negative errno.
 *
 * Unregistering waits for a thread on every CPU, so site_ops stays registered until the module is
 * unloaded. An empty filter would select every function, so the filter always contains
 * kf_code_probes_exit(), which has no probe.
 */
static int add_ftrace_site(unsigned long ip)
{
	int err;

	if (!site_ops_registered) {
		err = ftrace_set_filter_ip(&site_ops, (unsigned long)kf_code_probes_exit, 0, 1) ?:
			      register_ftrace_function(&site_ops);
		if (err)
			return err;
		site_ops_registered = true;
	}
	return ftrace_set_filter_ip(&site_ops, ip, 0, 0);
}

static int enable_on_ftrace(struct kf_code_probe *probe)
{
	unsigned long ip = (unsigned long)probe->kprobe.addr;
	int err;

	mutex_lock(&sites_lock);
	err = is_site_probed(ip) ? 0 : add_ftrace_site(ip);
	if (!err)
		hash_add_rcu(sites, &probe->node, ip);
	mutex_unlock(&sites_lock);
	return err;
}

static void disable_on_ftrace(struct kf_code_probe *probe)
{
	unsigned long ip = (unsigned long)probe->kprobe.addr;

	mutex_lock(&sites_lock);
	if (hash_hashed(&probe->node)) {
		hash_del_rcu(&probe->node);
		if (!is_site_probed(ip))
			ftrace_set_filter_ip(&site_ops, ip, 1, 0);
	}
	mutex_unlock(&sites_lock);
}

static bool is_in_ftrace_trampoline(unsigned long address)
{
	unsigned long start = READ_ONCE(site_ops.trampoline);

	return start && address - start < READ_ONCE(site_ops.trampoline_size);
}

void kf_code_probes_exit(void)
{
	if (site_ops_registered)
		unregister_ftrace_function(&site_ops);
	kf_ftrace_free_filter(&site_ops);
}
#else
static int enable_on_ftrace(struct kf_code_probe *probe)
{
	return -EOPNOTSUPP;
}

static void disable_on_ftrace(struct kf_code_probe *probe)
{
}

static bool is_in_ftrace_trampoline(unsigned long address)
{
	return false;
}

void kf_code_probes_exit(void)
{
}
#endif

bool kf_code_probe_is_in_trampoline(unsigned long address)
{
	const struct kf_code_probe *probe;

	list_for_each_entry_lockless(probe, &probes, registered) {
		if (kf_kernel_is_in_probe_buffer(address, &probe->kprobe))
			return true;
	}
	return is_in_ftrace_trampoline(address);
}

int kf_code_probe_register(struct kf_code_probe *probe, const char *symbol, unsigned int offset,
			   kf_code_probe_fn *handler)
{
	int err;

	*probe = (struct kf_code_probe){
		.kprobe = { .symbol_name = symbol,
			    .offset = offset,
			    .pre_handler = on_kprobe_hit,
			    .flags = KPROBE_FLAG_DISABLED },
		.handler = handler,
	};
	err = kf_register_kprobe(&probe->kprobe);
	if (err)
		return err;
	mutex_lock(&probes_lock);
	list_add_rcu(&probe->registered, &probes);
	mutex_unlock(&probes_lock);
	return 0;
}

void kf_code_probe_unregister(struct kf_code_probe *probe)
{
	kf_code_probe_disable(probe);
	mutex_lock(&probes_lock);
	list_del_rcu(&probe->registered);
	mutex_unlock(&probes_lock);
	/* This waits for an RCU grace period, which also covers the readers of probes and sites. */
	unregister_kprobe(&probe->kprobe);
}

int kf_code_probe_enable(struct kf_code_probe *probe)
{
	return kprobe_ftrace(&probe->kprobe) ? enable_on_ftrace(probe) :
					       enable_kprobe(&probe->kprobe);
}

void kf_code_probe_disable(struct kf_code_probe *probe)
{
	if (kprobe_ftrace(&probe->kprobe))
		disable_on_ftrace(probe);
	else
		disable_kprobe(&probe->kprobe);
}

unsigned long kf_code_probe_drain_missed(struct kf_code_probe *probe)
{
	/* A disabled kprobe also counts the misses of other kprobes at its address. */
	if (kprobe_ftrace(&probe->kprobe) || likely(!READ_ONCE(probe->kprobe.nmissed)))
		return 0;
	return xchg(&probe->kprobe.nmissed, 0);
}
