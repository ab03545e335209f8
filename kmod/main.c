// SPDX-License-Identifier: GPL-2.0-or-later
/* Module initialization and exit. */
#include <linux/module.h>

#include "arch.h"
#include "device.h"
#include "generation_tag.h"
#include "netlink.h"
#include "source/source.h"
#include "code_probe.h"
#include "track/task_hooks.h"
#include "ksym/kernel_text.h"
#include "unwind/kernel.h"

static int __init kflame_init(void)
{
	int err;

	kf_generation_tags_init();
	kf_kernel_walk_init();
	kf_entry_code_init();
	err = kf_text_init();
	if (err)
		return err;
	err = kf_task_hooks_init();
	if (err)
		goto err_text;
	err = kf_sessions_init();
	if (err)
		goto err_task_hooks;
	err = kf_netlink_init();
	if (err)
		goto err_sessions;
	err = kf_device_init();
	if (err)
		goto err_netlink;
	return 0;

err_netlink:
	kf_netlink_exit();
err_sessions:
	kf_sessions_exit();
err_task_hooks:
	kf_task_hooks_exit();
err_text:
	kf_text_exit();
	return err;
}

/* An open device pins the module, so no session exists at this point. */
static void __exit kflame_exit(void)
{
	kf_device_exit();
	kf_netlink_exit();
	if (IS_ENABLED(CONFIG_X86_LOCAL_APIC))
		kf_nmi_exit();
	kf_sessions_exit();
	kf_task_hooks_exit();
	kf_code_probes_exit();
	kf_text_exit();
}

module_init(kflame_init);
module_exit(kflame_exit);

MODULE_DESCRIPTION("Sampling profiler that unwinds complete stacks");
MODULE_LICENSE("GPL");
MODULE_ALIAS_GENL_FAMILY(KFLAME_NAME);
