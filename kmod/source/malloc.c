// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The malloc source: one span per allocation that libkflame-malloc.so samples in a target. See
 * uapi/kflame_heap.h.
 */
#include <linux/auxvec.h>
#include <linux/binfmts.h>
#include <linux/compat.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <trace/events/sched.h>

#include <uapi/kflame_heap.h>

#include "source/malloc.h"
#include "source/lib/span.h"
#include "source/uprobe.h"

/* The library's data ends within this many bytes of its code, and its .bss is larger than that. */
#define MAX_DATA_DISTANCE (3 * SZ_64K)

struct malloc_source {
	struct kf_spans spans;
	struct kf_file_probe probe;
	siphash_key_t hash_key;
	/* Seccomp filter of the session's owner; never dereferenced. */
	const void *owner_seccomp_filter;
};

static const void *get_current_seccomp_filter(void)
{
#ifdef CONFIG_SECCOMP
	return READ_ONCE(current->seccomp.filter);
#else
	return NULL;
#endif
}

/*
 * Return the span key for @user_key in the current process. A block that is never freed stays in
 * flight, so no later process or exec may get the same key.
 */
static unsigned long get_block_key(const struct malloc_source *source, unsigned long user_key)
{
	const struct task_struct *task = current, *leader;

	/* A child of vfork() uses its parent's heap. */
	if (unlikely(task->vfork_done))
		task = rcu_dereference(current->real_parent);
	leader = READ_ONCE(task->group_leader);
	return siphash_4u64(user_key, task->tgid, leader->start_time, leader->self_exec_id,
			    &source->hash_key)
		       << 2 |
	       2;
}

static void send_heap_status(const struct kf_event *event, struct kflame_heap_status *status)
{
	struct kf_sample_data sample_data = { .fields = status, .fields_size = sizeof(*status) };

	status->type = KFLAME_FIELDS_HEAP_STATUS;
	kf_record_event(event, &sample_data);
}

/* Execute @operation for the library, and return its result. Preemption must be disabled. */
static u64 execute_heap_operation(struct malloc_source *source, unsigned long operation,
				  unsigned long first_arg, unsigned long second_arg)
{
	union kflame_heap_config config;
	unsigned long key;

	switch (operation) {
	case KFLAME_HEAP_GET_CONFIG:
		config.period = source->spans.event->period;
		config.page_shift = PAGE_SHIFT;
		config.sandboxed = get_current_seccomp_filter() != source->owner_seccomp_filter;
		return config.value;
	case KFLAME_HEAP_ALLOCATE:
	case KFLAME_HEAP_FREE:
		key = get_block_key(source, first_arg);
		kf_span_end(&source->spans, key);
		if (operation == KFLAME_HEAP_ALLOCATE)
			kf_span_begin(&source->spans, key, NULL, second_arg);
		break;
	case KFLAME_HEAP_OVERFLOW:
		kf_event_add_skipped(source->spans.event, 1);
		break;
	}
	return 0;
}

/* Handle a call from the library. A uprobe handler may sleep. */
static void on_malloc_probe_hit(struct kf_uprobe *uprobe, struct pt_regs *regs)
{
	struct malloc_source *source = container_of(uprobe, struct malloc_source, probe.uprobe);
	unsigned long operation = regs_get_kernel_argument(regs, 1);
	unsigned long first_arg = regs_get_kernel_argument(regs, 2);
	struct kflame_heap_status status;
	u64 result = 0;

	if (operation == KFLAME_HEAP_GET_SEED)
		result = get_random_u64();
	if (operation == KFLAME_HEAP_STATUS &&
	    !copy_from_user(&status, (const void __user *)first_arg, sizeof(status)))
		send_heap_status(source->spans.event, &status);
	rcu_read_lock();
	preempt_disable();
	if (kf_event_selects_current(source->spans.event))
		result |= execute_heap_operation(source, operation, first_arg,
						 regs_get_kernel_argument(regs, 3));
	preempt_enable();
	rcu_read_unlock();
	/* Another session's handler may have set the result already. */
	if (result)
		regs_set_return_value(regs, result);
}

static bool has_interpreter(const struct mm_struct *mm)
{
	unsigned int i;

	for (i = 0; i + 1 < AT_VECTOR_SIZE && mm->saved_auxv[i] != AT_NULL; i += 2) {
		if (mm->saved_auxv[i] == AT_BASE)
			return mm->saved_auxv[i + 1];
	}
	return false;
}

/*
 * Report each exec, so that the recorder can name the programs that do not load the library, and
 * the reason.
 */
static void malloc_on_exec(void *event, struct task_struct *task, pid_t old_pid,
			   struct linux_binprm *bprm)
{
	struct kflame_heap_status status = { .state = KFLAME_HEAP_EXEC_DYNAMIC };

	if (kf_user_is_compat(task_pt_regs(task)))
		status.state = KFLAME_HEAP_EXEC_COMPAT;
	else if (!has_interpreter(task->mm))
		status.state = KFLAME_HEAP_EXEC_STATIC;
	else if (bprm->secureexec)
		status.state = KFLAME_HEAP_EXEC_SECURE;
	send_heap_status(event, &status);
}

static const struct kf_tracepoint_probe probes[] = {
	KF_TRACEPOINT_PROBE(sched_process_exec, malloc_on_exec), {}
};

bool __kf_malloc_library_contains(struct kf_session *session, unsigned long address)
{
	const struct kf_mapping_set *mappings =
		kf_mm_get_mappings(kf_mm_table_find(&session->tracker.mms, current->mm));
	unsigned long start = address - min_t(unsigned long, address, MAX_DATA_DISTANCE);

	while (mappings && start <= address) {
		const struct kf_mapping *mapping =
			kf_mapping_set_find(mappings, start, address + 1);

		if (!mapping)
			break;
		/* A mapping at another offset holds trampolines, and no data follows it. */
		if (mapping->file && mapping->file->inode == session->malloc_library &&
		    !kflame_get_frame_offset(mapping->start + mapping->bias))
			return true;
		start = mapping->end;
	}
	return false;
}

/*
 * Return whether the file has KFLAME_HEAP_PROBE at the probed offset. Any other uprobe requires
 * CAP_SYS_ADMIN, because it could be in the middle of an instruction.
 */
static bool has_heap_probe_signature(const struct kf_file_probe *probe)
{
	loff_t offset = probe->uprobe.offset;
	char code[KFLAME_HEAP_PROBE_SIZE];

	return probe->file->f_mode & FMODE_READ &&
	       kernel_read(probe->file, code, sizeof(code), &offset) == sizeof(code) &&
	       !memcmp(code, KFLAME_HEAP_PROBE, sizeof(code));
}

static void malloc_source_destroy(struct kf_event *event)
{
	struct malloc_source *source = event->data;

	kf_file_probe_deinit(&source->probe);
	kf_spans_destroy(event);
}

static int malloc_source_create(struct kf_event *event, const struct kf_request *request)
{
	int err = kf_spans_create_for_bytes(event, request, sizeof(struct malloc_source));
	struct malloc_source *source = event->data;

	if (err)
		return err;
	err = kf_file_probe_init(&source->probe, event, request, on_malloc_probe_hit);
	if (!err && !has_heap_probe_signature(&source->probe)) {
		NL_SET_ERR_MSG(request->extack, "FD has no KFLAME_HEAP_PROBE at OFFSET");
		err = -EINVAL;
	}
	if (err) {
		malloc_source_destroy(event);
		return err;
	}
	get_random_bytes(&source->hash_key, sizeof(source->hash_key));
	source->owner_seccomp_filter = get_current_seccomp_filter();
	event->session->malloc_library = source->probe.uprobe.inode;
	return 0;
}

static int malloc_source_attach(struct kf_event *event)
{
	struct malloc_source *source = event->data;
	int err;

	source->spans.stopping = false; /* set if an earlier START failed */
	err = kf_tracepoint_set_attach(probes, event);
	if (err)
		return err;
	err = kf_uprobe_register(&source->probe.uprobe);
	if (err)
		kf_tracepoint_set_detach(probes, event);
	return err;
}

static void malloc_source_detach(struct kf_event *event)
{
	struct malloc_source *source = event->data;

	/* Begin no more spans: breakpoints are removed one at a time, so frees could be missed. */
	WRITE_ONCE(source->spans.stopping, true);
	kf_uprobe_unregister(&source->probe.uprobe);
	kf_spans_detach(probes, event);
}

const struct kf_source kf_malloc_source = {
	.create = malloc_source_create,
	.attach = malloc_source_attach,
	.detach = malloc_source_detach,
	.destroy = malloc_source_destroy,
};
