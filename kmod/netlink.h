/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The generic netlink interface. uapi/kflame.h specifies its commands. */
#ifndef KF_NETLINK_H
#define KF_NETLINK_H

#include <net/genetlink.h>

#include <uapi/kflame.h>

/* A command that has passed the policy and permission checks. Its session is locked. */
struct kf_request {
	struct kf_session *session;
	struct sk_buff *skb;
	struct genl_info *info;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	struct sk_buff *reply; /* sent if the command succeeds and adds attributes */
	struct file *file; /* if set, the reply has a new file descriptor for it */
};

int kf_netlink_init(void);
void kf_netlink_exit(void);

/*
 * Return whether the sender may read kernel addresses: it has CAP_SYSLOG, and no lockdown forbids
 * it.
 */
bool kf_request_may_see_kernel(const struct kf_request *request);
/* Add to @cpus the present CPUs in @request's CPUS attribute, or all of them if it has none. */
void kf_request_get_cpus(const struct kf_request *request, struct cpumask *cpus);

/* Add the attribute @attr to @request's reply. Returns 0 or -EMSGSIZE. */
static inline int kf_request_put_u64(struct kf_request *request, enum kflame_attr attr, u64 value)
{
	return nla_put_u64_64bit(request->reply, attr, value, KFLAME_ATTR_PAD);
}

/* Command handlers in netlink_query.c. Each returns 0 or a negative errno. */
int kf_netlink_add_file(struct kf_request *request);
int kf_netlink_get_file(struct kf_request *request);
int kf_netlink_get_symbols(struct kf_request *request);
int kf_netlink_get_cgroup(struct kf_request *request);
int kf_netlink_load_table(struct kf_request *request);
int kf_netlink_bind_table(struct kf_request *request);

#endif
