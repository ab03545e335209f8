// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kprobe source: samples at a kernel instruction. The symbol is resolved again as modules are
 * loaded and unloaded.
 */
#include <linux/module.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "compat/netlink.h"
#include "source/lib/probe_counter.h"
#include "source/lib/tracepoint_set.h"
#include "code_probe.h"

struct kprobe_source {
	struct kf_code_probe code_probe;
	struct kf_probe_counter counter;
	struct notifier_block module_notifier;
	struct mutex lock; /* protects @registered, @attached and the state of @code_probe */
	bool registered;
	bool attached;
	unsigned int offset;
	char name[]; /* the symbol to probe */
};

/* Count as lost the hits that the kernel skipped because another kprobe's handler was running. */
static void count_missed_hits(void *data)
{
	struct kprobe_source *probe = data;
	const struct kf_event *event = probe->counter.event;

	if (this_cpu_ptr(event->session->cpus)->ring.shared)
		kf_event_add_skipped(event, kf_code_probe_drain_missed(&probe->code_probe));
}

static void on_code_probe_hit(struct kf_code_probe *code_probe, struct pt_regs *regs)
{
	struct kprobe_source *probe = container_of(code_probe, struct kprobe_source, code_probe);

	kf_probe_counter_add_hit(&probe->counter, regs);
	if (unlikely(READ_ONCE(code_probe->kprobe.nmissed)))
		count_missed_hits(probe);
}

static void disable_source_kprobe(struct kprobe_source *probe)
{
	kf_code_probe_disable(&probe->code_probe);
	if (READ_ONCE(probe->code_probe.kprobe.nmissed))
		kf_event_flush(count_missed_hits, probe->counter.event, probe);
}

static int register_source_kprobe(struct kprobe_source *probe)
{
	int err = kf_code_probe_register(&probe->code_probe, probe->name, probe->offset,
					 on_code_probe_hit);

	probe->registered = !err;
	return err;
}

static void unregister_source_kprobe(struct kprobe_source *probe)
{
	if (probe->attached)
		disable_source_kprobe(probe);
	kf_code_probe_unregister(&probe->code_probe);
	probe->registered = false;
}

static void resolve_in_new_module(struct kprobe_source *probe)
{
	int err = register_source_kprobe(probe);

	if (err == -ENOENT)
		return;
	if (!err && probe->attached)
		err = kf_code_probe_enable(&probe->code_probe);
	WRITE_ONCE(probe->counter.event->unresolved, !!err);
}

/*
 * Unregister a probe whose code has been freed, and retry an unresolved one in a new module. A
 * module's __init code is freed when it becomes live, and its other code when it is unloaded.
 */
static int on_module_state(struct notifier_block *block, unsigned long state, void *module)
{
	struct kprobe_source *probe = container_of(block, struct kprobe_source, module_notifier);

	mutex_lock(&probe->lock);
	if (probe->registered && kprobe_gone(&probe->code_probe.kprobe))
		unregister_source_kprobe(probe);
	if (!probe->registered && state == MODULE_STATE_COMING)
		resolve_in_new_module(probe);
	mutex_unlock(&probe->lock);
	return NOTIFY_OK;
}

static void kprobe_destroy(struct kf_event *event)
{
	struct kprobe_source *probe = event->data;

	unregister_module_notifier(&probe->module_notifier);
	if (probe->registered)
		unregister_source_kprobe(probe);
	mutex_destroy(&probe->lock);
	kf_probe_counter_deinit(&probe->counter);
	kfree(probe);
}

/*
 * Register @probe if its symbol exists; a missing symbol is not an error. The module notifier is
 * registered first, so that it sees every module that is loaded after the lookup.
 */
static int resolve_source_kprobe(struct kprobe_source *probe, struct netlink_ext_ack *extack)
{
	int err;

	/* Run after the kprobes core's notifier, which updates the blacklist and the flags. */
	probe->module_notifier =
		(struct notifier_block){ .notifier_call = on_module_state, .priority = -1 };
	err = register_module_notifier(&probe->module_notifier);
	if (err)
		return err;
	mutex_lock(&probe->lock);
	if (!probe->registered)
		err = register_source_kprobe(probe);
	probe->counter.event->unresolved = err == -ENOENT;
	mutex_unlock(&probe->lock);
	if (err == -EINVAL || err == -EILSEQ)
		NL_SET_ERR_MSG(
			extack,
			"the kernel does not permit a kprobe at this function (NAME) and OFFSET");
	return err == -ENOENT ? 0 : err;
}

static int kprobe_create(struct kf_event *event, const struct kf_request *request)
{
	const struct nlattr *name = request->attrs[KFLAME_ATTR_NAME];
	const struct nlattr *offset = request->attrs[KFLAME_ATTR_OFFSET];
	struct kprobe_source *probe;
	int err;

	if (!name || !offset)
		return -EINVAL;
	if (nla_get_u64(offset) > U32_MAX) {
		NL_SET_ERR_MSG(request->extack, "the OFFSET of a kprobe must be below 4 GiB");
		return -EINVAL;
	}
	if (!kf_request_may_see_kernel(request) || security_locked_down(LOCKDOWN_KPROBES)) {
		NL_SET_ERR_MSG(request->extack,
			       "kprobes require CAP_SYSLOG and no kernel lockdown");
		return -EPERM;
	}
	probe = kzalloc(struct_size(probe, name, nla_len(name)), GFP_KERNEL_ACCOUNT);
	if (!probe)
		return -ENOMEM;
	nla_strscpy(probe->name, name, nla_len(name));
	probe->offset = nla_get_u64(offset);
	mutex_init(&probe->lock);
	event->data = probe;
	err = kf_probe_counter_init(&probe->counter, event) ?:
		      resolve_source_kprobe(probe, request->extack);
	if (err)
		kprobe_destroy(event);
	return err;
}

static int kprobe_attach(struct kf_event *event)
{
	struct kprobe_source *probe = event->data;
	int err;

	mutex_lock(&probe->lock);
	err = probe->registered ? kf_code_probe_enable(&probe->code_probe) : 0;
	probe->attached = !err;
	mutex_unlock(&probe->lock);
	return err;
}

static void kprobe_detach(struct kf_event *event)
{
	struct kprobe_source *probe = event->data;

	mutex_lock(&probe->lock);
	if (probe->registered)
		disable_source_kprobe(probe);
	probe->attached = false;
	mutex_unlock(&probe->lock);
}

const struct kf_source kf_kprobe_source = {
	.create = kprobe_create,
	.attach = kprobe_attach,
	.detach = kprobe_detach,
	.destroy = kprobe_destroy,
	.needs_grace_period = true,
};
