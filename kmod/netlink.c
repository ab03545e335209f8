// SPDX-License-Identifier: GPL-2.0-or-later
/* The generic netlink family: validation, dispatch, replies, and the session control commands. */
#include <linux/file.h>
#include <linux/kallsyms.h>
#include <linux/nospec.h>
#include <linux/security.h>

#include "compat/netlink.h"
#include "device.h"
#include "netlink.h"
#include "source/source.h"

#define ATTR(name) BIT_ULL(KFLAME_ATTR_##name)
#define CONFIGURED_STATES \
	(BIT(KF_SESSION_CONFIGURED) | BIT(KF_SESSION_RUNNING) | BIT(KF_SESSION_STOPPED))
#define REPLY_SIZE (PATH_MAX + 2 * KSYM_SYMBOL_LEN)

struct command {
	int (*run)(struct kf_request *request);
	unsigned int valid_states; /* bitmask of the session states that permit the command */
	u64 required_attrs; /* bitmask of required attributes */
	u64 optional_attrs; /* bitmask of optional attributes */
};

static struct genl_family family;

static const struct nla_policy policy[KFLAME_NR_ATTRS] = {
	[KFLAME_ATTR_SESSION] = { .type = NLA_U32 },
	[KFLAME_ATTR_FLAGS] = { .type = NLA_U32 },
	[KFLAME_ATTR_RING_SIZE] = { .type = NLA_U64 },
	[KFLAME_ATTR_MAX_STACK] = NLA_POLICY_RANGE(NLA_U32, 1, KFLAME_MAX_STACK),
	[KFLAME_ATTR_CPUS] = { .type = NLA_BINARY, .len = KFLAME_MAX_CPUS / 8 },
	[KFLAME_ATTR_SOURCE] = NLA_POLICY_MAX(NLA_U32, KFLAME_NR_SOURCES - 1),
	[KFLAME_ATTR_PERIOD] = { .type = NLA_U64 },
	[KFLAME_ATTR_PID] = { .type = NLA_U32 },
	[KFLAME_ATTR_TID] = { .type = NLA_U32 },
	[KFLAME_ATTR_FD] = { .type = NLA_U32 },
	[KFLAME_ATTR_ID] = { .type = NLA_U32 },
	[KFLAME_ATTR_SIZE] = { .type = NLA_U64 },
	[KFLAME_ATTR_KEY] = { .type = NLA_U32 },
	[KFLAME_ATTR_OFFSET] = { .type = NLA_U64 },
	[KFLAME_ATTR_DATA] = { .type = NLA_BINARY },
	[KFLAME_ATTR_NAME] = { .type = NLA_NUL_STRING, .len = KSYM_NAME_LEN - 1 },
	[KFLAME_ATTR_EVENT] = { .type = NLA_U32 },
	[KFLAME_ATTR_CPU] = { .type = NLA_U32 },
	[KFLAME_ATTR_CGROUP] = { .type = NLA_U64 },
	[KFLAME_ATTR_COUNT] = NLA_POLICY_MAX(NLA_U64, KFLAME_MAX_OVERHEAD_DIVISOR),
	[KFLAME_ATTR_TIME] = { .type = NLA_U64 },
};

bool kf_request_may_see_kernel(const struct kf_request *request)
{
	return netlink_capable(request->skb, CAP_SYSLOG) && !security_locked_down(LOCKDOWN_PERF);
}

static int parse_flags_attr(struct kf_request *request, u32 valid_flags, u32 *flags)
{
	*flags = nla_get_u32(request->attrs[KFLAME_ATTR_FLAGS]);
	if (!(*flags & ~valid_flags))
		return 0;
	NL_SET_ERR_MSG(request->extack, "FLAGS has unknown bits set");
	return -EINVAL;
}

void kf_request_get_cpus(const struct kf_request *request, struct cpumask *cpus)
{
	const struct nlattr *attr = request->attrs[KFLAME_ATTR_CPUS];
	unsigned int cpu;

	for_each_cpu(cpu, cpu_present_mask) {
		if (!attr ||
		    (cpu / 8 < nla_len(attr) && ((u8 *)nla_data(attr))[cpu / 8] & BIT(cpu % 8)))
			__cpumask_set_cpu(cpu, cpus);
	}
}

static int put_cpus_attr(struct sk_buff *reply, const struct cpumask *cpus)
{
	struct nlattr *attr = nla_reserve(reply, KFLAME_ATTR_CPUS, DIV_ROUND_UP(nr_cpu_ids, 8));
	unsigned int cpu;

	if (!attr)
		return -EMSGSIZE;
	memset(nla_data(attr), 0, nla_len(attr));
	for_each_cpu(cpu, cpus)
		((u8 *)nla_data(attr))[cpu / 8] |= BIT(cpu % 8);
	return 0;
}

static int configure_session(struct kf_request *request)
{
	struct kf_session_config config = {
		.ring_size = nla_get_u64(request->attrs[KFLAME_ATTR_RING_SIZE]),
		.max_stack = nla_get_u32(request->attrs[KFLAME_ATTR_MAX_STACK]),
	};
	cpumask_var_t cpus;
	int err;

	err = parse_flags_attr(request, KFLAME_SESSION_FLAGS, &config.flags);
	if (err)
		return err;
	if (!kf_request_may_see_kernel(request))
		config.flags |= KFLAME_HIDE_KERNEL;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	kf_request_get_cpus(request, cpus);
	config.cpus = cpus;
	err = kf_session_configure(request->session, &config, request->extack);
	if (!err)
		err = put_cpus_attr(request->reply, cpus) ?:
			      nla_put_u32(request->reply, KFLAME_ATTR_FLAGS,
					  request->session->flags);
	free_cpumask_var(cpus);
	return err;
}

static int add_event(struct kf_request *request)
{
	u32 source = nla_get_u32(request->attrs[KFLAME_ATTR_SOURCE]), flags;
	u64 period = nla_get_u64(request->attrs[KFLAME_ATTR_PERIOD]);
	int err = parse_flags_attr(request, KFLAME_EVENT_FLAGS, &flags);

	return err ?: kf_session_add_event(request->session, source, period, flags, request);
}

/* Add the targets of @fd, which is a running session or a cgroup directory. */
static int add_targets_by_fd(struct kf_tracker *tracker, int fd)
{
	struct file *file = fget(fd);
	struct kf_session *source = file ? kf_device_get_session(file) : NULL;
	int err;

	if (!source)
		err = kf_cgroups_add(&tracker->cgroups, fd);
	else if (kf_session_is_configured(source) && READ_ONCE(source->state) == KF_SESSION_RUNNING)
		err = kf_targets_copy(tracker, &source->tracker.targets);
	else
		err = -EBADFD;
	if (file)
		fput(file);
	return err;
}

static int add_target(struct kf_request *request)
{
	struct nlattr *pid = request->attrs[KFLAME_ATTR_PID],
		      *tid = request->attrs[KFLAME_ATTR_TID];
	struct nlattr *fd = request->attrs[KFLAME_ATTR_FD];

	if (!!pid + !!tid + !!fd != 1) {
		NL_SET_ERR_MSG(request->extack, "exactly one of PID, TID and FD is required");
		return -EINVAL;
	}
	if (request->session->nr_events) {
		NL_SET_ERR_MSG(request->extack, "ADD_TARGET must precede ADD_EVENT");
		return -EBADFD;
	}
	if (fd)
		return add_targets_by_fd(&request->session->tracker, nla_get_u32(fd));
	return kf_targets_add_pid(&request->session->tracker, nla_get_u32(pid ?: tid), pid);
}

/* Add the attributes that the replies to START and STOP share. */
static int put_state_change(struct kf_request *request)
{
	const struct kf_session *session = request->session;
	u64 unresolved = 0;
	unsigned int i;

	for (i = 0; i < session->nr_events; i++)
		unresolved |= (u64)READ_ONCE(session->events[i].unresolved) << i;
	return kf_request_put_u64(request, KFLAME_ATTR_UNRESOLVED, unresolved) ?:
		       kf_request_put_u64(request, KFLAME_ATTR_TIME, session->state_change_time);
}

static int start_session(struct kf_request *request)
{
	return kf_session_start(request->session) ?: put_state_change(request);
}

static int stop_session(struct kf_request *request)
{
	struct kf_tracker *tracker = &request->session->tracker;

	kf_session_stop(request->session);
	if (READ_ONCE(tracker->counters_detached) &&
	    nla_put_flag(request->reply, KFLAME_ATTR_DETACHED))
		return -EMSGSIZE;
	if (kf_request_put_u64(request, KFLAME_ATTR_MISSED, atomic_long_read(&tracker->nr_missed)))
		return -EMSGSIZE;
	return put_state_change(request);
}

static int set_overhead_budget(struct kf_request *request)
{
	struct kf_session *session = request->session;

	WRITE_ONCE(session->reader_cost, nla_get_u64(request->attrs[KFLAME_ATTR_TIME]));
	WRITE_ONCE(session->overhead_divisor,
		   nla_get_u64(request->attrs[KFLAME_ATTR_COUNT]) * session->nr_events);
	return 0;
}

static struct kf_event *get_request_event(struct kf_request *request)
{
	u32 index = nla_get_u32(request->attrs[KFLAME_ATTR_EVENT]);

	if (index >= request->session->nr_events)
		return NULL;
	return &request->session->events[array_index_nospec(index, KFLAME_MAX_EVENTS)];
}

static int get_off_cpu_task(struct kf_request *request)
{
	struct kf_event *event = get_request_event(request);

	if (!event || event->source != &kf_off_cpu_source)
		return -EINVAL;
	if (!(request->session->flags & KFLAME_HIDE_KERNEL) && !kf_request_may_see_kernel(request))
		return -EPERM;
	return kf_off_cpu_get_task_sample(event, nla_get_u64(request->attrs[KFLAME_ATTR_OFFSET]),
					  request);
}

static int read_counter(struct kf_request *request)
{
	struct nlattr *cpu = request->attrs[KFLAME_ATTR_CPU];
	struct kf_event *event = get_request_event(request);
	struct kf_counter_value value = {};
	int err;

	if (!event || !event->source->read || (cpu && nla_get_u32(cpu) >= nr_cpu_ids))
		return -EINVAL;
	err = event->source->read(event, cpu ? nla_get_u32(cpu) : -1, &value);
	if (err || kf_request_put_u64(request, KFLAME_ATTR_COUNT, value.count) ||
	    kf_request_put_u64(request, KFLAME_ATTR_ENABLED, value.enabled) ||
	    kf_request_put_u64(request, KFLAME_ATTR_RUNNING, value.running))
		return err ?: -EMSGSIZE;
	return 0;
}

static const struct command commands[] = {
	[KFLAME_CMD_CONFIGURE] = { configure_session, BIT(KF_SESSION_NEW),
				   ATTR(RING_SIZE) | ATTR(MAX_STACK) | ATTR(FLAGS), ATTR(CPUS) },
	[KFLAME_CMD_ADD_EVENT] = { add_event, BIT(KF_SESSION_CONFIGURED),
				   ATTR(SOURCE) | ATTR(PERIOD) | ATTR(FLAGS),
				   ATTR(DATA) | ATTR(CPUS) | ATTR(NAME) | ATTR(FD) | ATTR(OFFSET) },
	[KFLAME_CMD_ADD_TARGET] = { add_target, BIT(KF_SESSION_CONFIGURED), 0,
				    ATTR(PID) | ATTR(TID) | ATTR(FD) },
	[KFLAME_CMD_START] = { start_session, BIT(KF_SESSION_CONFIGURED) },
	[KFLAME_CMD_STOP] = { stop_session, BIT(KF_SESSION_RUNNING) },
	[KFLAME_CMD_ADD_FILE] = { kf_netlink_add_file, CONFIGURED_STATES, ATTR(FD) },
	[KFLAME_CMD_GET_FILE] = { kf_netlink_get_file, CONFIGURED_STATES, ATTR(ID) },
	[KFLAME_CMD_GET_SYMBOLS] = { kf_netlink_get_symbols, CONFIGURED_STATES, ATTR(DATA) },
	[KFLAME_CMD_LOAD_TABLE] = { kf_netlink_load_table, CONFIGURED_STATES,
				    ATTR(KEY) | ATTR(SIZE) | ATTR(OFFSET) | ATTR(DATA) },
	[KFLAME_CMD_BIND_TABLE] = { kf_netlink_bind_table, CONFIGURED_STATES,
				    ATTR(ID) | ATTR(KEY) },
	[KFLAME_CMD_READ_COUNTER] = { read_counter, CONFIGURED_STATES, ATTR(EVENT), ATTR(CPU) },
	[KFLAME_CMD_GET_OFF_CPU_TASK] = { get_off_cpu_task,
					  BIT(KF_SESSION_RUNNING) | BIT(KF_SESSION_STOPPED),
					  ATTR(EVENT) | ATTR(OFFSET) },
	[KFLAME_CMD_GET_CGROUP] = { kf_netlink_get_cgroup, CONFIGURED_STATES, ATTR(CGROUP) },
	[KFLAME_CMD_SET_BUDGET] = { set_overhead_budget, CONFIGURED_STATES,
				    ATTR(COUNT) | ATTR(TIME) },
};

static int check_attrs(struct genl_info *info, u64 required_attrs, u64 optional_attrs)
{
	unsigned int i;

	for (i = 0; i < KFLAME_NR_ATTRS; i++) {
		if (!info->attrs[i] && required_attrs & BIT_ULL(i)) {
			NL_SET_ERR_MSG(info->extack, "a required attribute is missing");
			NL_SET_ERR_ATTR_MISS(info->extack, NULL, i);
			return -EINVAL;
		}
		if (info->attrs[i] && !((required_attrs | optional_attrs) & BIT_ULL(i))) {
			NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[i],
					    "attribute not valid for this command");
			return -EINVAL;
		}
	}
	return 0;
}

/* Send the reply. Its file descriptor is installed last, because fd_install() cannot be undone. */
static int send_reply(struct kf_request *request, void *header)
{
	int fd = request->file ? get_unused_fd_flags(O_CLOEXEC) : -1, err = 0;

	if (request->file)
		err = fd < 0 ? fd : nla_put_u32(request->reply, KFLAME_ATTR_FD, fd);
	if (!err) {
		genlmsg_end(request->reply, header);
		err = genlmsg_reply(request->reply, request->info);
		request->reply = NULL;
	}
	if (fd >= 0 && err)
		put_unused_fd(fd);
	else if (fd >= 0)
		fd_install(fd, get_file(request->file));
	return err;
}

/* Allocate a reply, call @run, and send the reply if @run succeeds and adds attributes. */
static int run_and_reply(struct kf_request *request, int (*run)(struct kf_request *request))
{
	bool is_large = request->info->genlhdr->cmd == KFLAME_CMD_GET_OFF_CPU_TASK;
	void *header;
	int err;

	request->reply =
		genlmsg_new(is_large ? KFLAME_MAX_OFF_CPU_SAMPLE_SIZE + REPLY_SIZE / 2 : REPLY_SIZE,
			    GFP_KERNEL);
	if (!request->reply)
		return -ENOMEM;
	header = genlmsg_put_reply(request->reply, request->info, &family, 0,
				   request->info->genlhdr->cmd);
	err = header ? run(request) : -EMSGSIZE;
	if (!err && (void *)skb_tail_pointer(request->reply) != header)
		err = send_reply(request, header);
	nlmsg_free(request->reply);
	if (request->file)
		fput(request->file);
	return err;
}

static int run_session_command(struct kf_request *request, const struct command *command)
{
	int err = mutex_lock_killable(&request->session->lock);

	if (err)
		return err;
	if (command->valid_states & BIT(request->session->state)) {
		err = run_and_reply(request, command->run);
	} else {
		NL_SET_ERR_MSG(request->extack, "command not valid in the current session state");
		err = -EBADFD;
	}
	mutex_unlock(&request->session->lock);
	return err;
}

static int session_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct command *command = &commands[info->genlhdr->cmd];
	struct kf_request request = {
		.skb = skb, .info = info, .attrs = info->attrs, .extack = info->extack
	};
	struct file *file;
	int err;

	if (!netlink_capable(skb, CAP_PERFMON) && !netlink_capable(skb, CAP_SYS_ADMIN)) {
		NL_SET_ERR_MSG(info->extack, "profiling requires CAP_PERFMON");
		return -EPERM;
	}
	err = check_attrs(info, command->required_attrs | ATTR(SESSION), command->optional_attrs);
	if (err)
		return err;
	file = fget(nla_get_u32(info->attrs[KFLAME_ATTR_SESSION]));
	request.session = file ? kf_device_get_session(file) : NULL;
	if (request.session) {
		err = run_session_command(&request, command);
	} else {
		NL_SET_ERR_MSG(info->extack, "SESSION is not a file descriptor of /dev/kflame");
		err = -EBADF;
	}
	if (file)
		fput(file);
	return err;
}

static int put_abi_version(struct kf_request *request)
{
	return nla_put_u32(request->reply, KFLAME_ATTR_ABI, KFLAME_ABI);
}

static int hello_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct kf_request request = { .info = info };

	return run_and_reply(&request, put_abi_version);
}

static const struct genl_small_ops ops[] = {
	{ .cmd = KFLAME_CMD_HELLO, .doit = hello_doit },
	{ .cmd = KFLAME_CMD_CONFIGURE, .doit = session_doit },
	{ .cmd = KFLAME_CMD_ADD_EVENT, .doit = session_doit },
	{ .cmd = KFLAME_CMD_ADD_TARGET, .doit = session_doit },
	{ .cmd = KFLAME_CMD_START, .doit = session_doit },
	{ .cmd = KFLAME_CMD_STOP, .doit = session_doit },
	{ .cmd = KFLAME_CMD_ADD_FILE, .doit = session_doit },
	{ .cmd = KFLAME_CMD_GET_FILE, .doit = session_doit },
	{ .cmd = KFLAME_CMD_GET_SYMBOLS, .doit = session_doit },
	{ .cmd = KFLAME_CMD_LOAD_TABLE, .doit = session_doit },
	{ .cmd = KFLAME_CMD_BIND_TABLE, .doit = session_doit },
	{ .cmd = KFLAME_CMD_READ_COUNTER, .doit = session_doit },
	{ .cmd = KFLAME_CMD_GET_OFF_CPU_TASK, .doit = session_doit },
	{ .cmd = KFLAME_CMD_GET_CGROUP, .doit = session_doit },
	{ .cmd = KFLAME_CMD_SET_BUDGET, .doit = session_doit },
};

static_assert(ARRAY_SIZE(ops) + 1 == ARRAY_SIZE(commands));

static struct genl_family family __ro_after_init = {
	.name = KFLAME_NAME,
	.version = 1,
	.module = THIS_MODULE,
	.maxattr = KFLAME_NR_ATTRS - 1,
	.policy = policy,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
	.netnsok = true,
	.parallel_ops = true,
};

int __init kf_netlink_init(void)
{
	return genl_register_family(&family);
}

void kf_netlink_exit(void)
{
	genl_unregister_family(&family);
}
