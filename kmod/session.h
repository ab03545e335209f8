/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session: the state of one open file of /dev/kflame. */
#ifndef KF_SESSION_H
#define KF_SESSION_H

#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/netlink.h>

#include "ring.h"
#include "track/tracker.h"
#include "unwind/rule_cache.h"

enum kf_session_state {
	KF_SESSION_NEW,
	KF_SESSION_CONFIGURED,
	KF_SESSION_RUNNING,
	KF_SESSION_STOPPED,
};

struct kf_cpu {
	struct kf_ring ring;
	struct kf_walk walks[KF_MAX_NESTING]; /* indexed by the number of interrupted writers */
};

struct kf_event {
	struct kf_session *session;
	const struct kf_source *source;
	union { /* private to the source */
		void *data;
		void __percpu *percpu;
	};
	u64 period;
	u64 seed; /* random seed, for contexts that cannot call get_random_u64() */
	u32 flags; /* enum kflame_event_flags */
	u8 index; /* index in the session's events[] */
	bool unresolved; /* a kprobe whose function was not found, or could not be probed */
};

struct kf_request;

struct kf_session_config {
	u32 flags;
	u32 max_stack;
	u64 ring_size;
	const struct cpumask *cpus;
};

struct kf_session {
	/* Constant after kf_session_configure(). */
	u32 flags; /* enum kflame_session_flags */
	u32 max_stack; /* in frames */
	u64 ring_size; /* in bytes, or 0 if the session only counts */
	u32 sample_size; /* bytes in a sample with @max_stack frames */
	u32 stack_copy_size; /* bytes that a stack copy may use beyond @sample_size */
	struct pid_namespace *pid_ns;
	struct kf_cpu __percpu *cpus;
	/* The reader's tail for each CPU, writable by userspace. */
	struct kflame_cursor *cursors;
	cpumask_var_t cpumask; /* the CPUs that have a ring */

	/* The overhead budget. Clocks read it without locking. */
	u64 overhead_divisor; /* minimum ratio of a clock's period to the cost of a sample */
	u64 reader_cost; /* nanoseconds that the reader spends on each sample */

	struct mutex lock; /* held by each command; protects the members below */
	enum kf_session_state state;
	u64 state_change_time; /* time of START or STOP, in nanoseconds */
	unsigned int nr_events;
	struct kf_event events[KFLAME_MAX_EVENTS];
	struct hlist_node hotplug; /* instance node of the CPU hotplug state */
	bool cpus_active; /* sources are enabled on the online CPUs; under the hotplug lock */
	bool needs_sender; /* an event is sampled by NMIs that another CPU must send */
	int sender_cpu; /* CPU without a ring that sends NMIs to the only CPU with one, or -1 */
	/* File of KFLAME_SOURCE_MALLOC, or NULL; never dereferenced. */
	const struct inode *malloc_library;

	struct irq_work wakeup;
	wait_queue_head_t readers;
	struct kf_tracker tracker;
};

/* Set up the CPU hotplug state of all sessions. Returns 0 or a negative errno. */
int kf_sessions_init(void);
void kf_sessions_exit(void);

/* Allocate a session. Fails with ERR_PTR(-ENOMEM), or -EUSERS if KFLAME_MAX_SESSIONS exist. */
struct kf_session *kf_session_create(void);
/* Stop @session if it is running, and free it. */
void kf_session_destroy(struct kf_session *session);

/*
 * Execute the commands CONFIGURE, ADD_EVENT, START and STOP. The caller holds @session->lock, and
 * @session is in the state that uapi/kflame.h requires for the command. Those with a result return
 * 0 or a negative errno.
 */
int kf_session_configure(struct kf_session *session, const struct kf_session_config *config,
			 struct netlink_ext_ack *extack);
int kf_session_add_event(struct kf_session *session, enum kflame_source source, u64 period,
			 u32 flags, const struct kf_request *request);
int kf_session_start(struct kf_session *session);
void kf_session_stop(struct kf_session *session);

/* Return whether @session has been configured. Does not require @session->lock. */
static inline bool kf_session_is_configured(struct kf_session *session)
{
	/* Pairs with the release in kf_session_configure(). */
	return smp_load_acquire(&session->state) != KF_SESSION_NEW;
}

#endif
