/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Code probes: handlers that run when the kernel reaches an instruction. Requires CONFIG_KPROBES.
 */
#ifndef KF_CODE_PROBE_H
#define KF_CODE_PROBE_H

#include <linux/kprobes.h>

struct kf_code_probe;

/*
 * A probe handler. It runs in any context, with preemption disabled. The instruction pointer of
 * @regs is the probed address.
 */
typedef void kf_code_probe_fn(struct kf_code_probe *probe, struct pt_regs *regs);

struct kf_code_probe {
	struct kprobe kprobe;
	struct list_head registered; /* node in the list of all registered probes */
	kf_code_probe_fn *handler;
	struct hlist_node node; /* node in the table of ftrace sites, while enabled there */
};

#ifdef CONFIG_KPROBES
/*
 * Register @probe at @symbol + @offset, and leave it disabled. Returns 0, -ENOENT for an unknown
 * symbol, or another negative errno.
 */
int kf_code_probe_register(struct kf_code_probe *probe, const char *symbol, unsigned int offset,
			   kf_code_probe_fn *handler);
/* Disable and unregister @probe. Its handler is not running on return. */
void kf_code_probe_unregister(struct kf_code_probe *probe);

/* Enable the registered @probe. Returns 0 or a negative errno. */
int kf_code_probe_enable(struct kf_code_probe *probe);
/* Disable @probe. Its handler may keep running until an RCU grace period ends. */
void kf_code_probe_disable(struct kf_code_probe *probe);

/* Return and reset the number of hits for which the kernel did not call @probe's handler. */
unsigned long kf_code_probe_drain_missed(struct kf_code_probe *probe);

/* Return whether @address is in code that the kernel has generated for any code probe. */
bool kf_code_probe_is_in_trampoline(unsigned long address);

/* Release the ftrace state that all probes share, at module unload. */
void kf_code_probes_exit(void);
#else
static inline int kf_code_probe_register(struct kf_code_probe *probe, const char *symbol,
					 unsigned int offset, kf_code_probe_fn *handler)
{
	return -EOPNOTSUPP;
}

static inline void kf_code_probe_unregister(struct kf_code_probe *probe)
{
}

static inline int kf_code_probe_enable(struct kf_code_probe *probe)
{
	return -EOPNOTSUPP;
}

static inline unsigned long kf_code_probe_drain_missed(struct kf_code_probe *probe)
{
	return 0;
}

static inline bool kf_code_probe_is_in_trampoline(unsigned long address)
{
	return false;
}

static inline void kf_code_probes_exit(void)
{
}
#endif

/* Register and enable @probe at the entry of @symbol. Returns 0 or a negative errno. */
static inline int kf_code_probe_attach(struct kf_code_probe *probe, const char *symbol,
				       kf_code_probe_fn *handler)
{
	int err = kf_code_probe_register(probe, symbol, 0, handler);

	if (err)
		return err;
	err = kf_code_probe_enable(probe);
	if (err)
		kf_code_probe_unregister(probe);
	return err;
}

#endif
