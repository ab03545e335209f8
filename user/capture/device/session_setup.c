// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds the CONFIGURE, ADD_TARGET and ADD_EVENT requests, and explains their errors. */
#include "capture/device/session_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "capture/device/cgroups.h"
#include "capture/device/descendants.h"
#include "events/trace_events.h"

#define CPU_MASK_SIZE (KFLAME_MAX_CPUS / 8)

static void put_cpus(struct nl_msg *message, const struct id_list *list)
{
	u8 cpus[CPU_MASK_SIZE] = {};

	array_for_each(cpu, &list->ids)
		setbit(cpus, *cpu);
	if (list->ids.count)
		nla_put(message, KFLAME_ATTR_CPUS, sizeof(cpus), cpus);
}

int session_configure(struct netlink_client *client, const struct capture_settings *settings)
{
	struct nl_msg *message =
		netlink_create_message(client, KFLAME_CMD_CONFIGURE, CPU_MASK_SIZE);
	const struct nlattr *cpu_mask;

	nla_put_u64(message, KFLAME_ATTR_RING_SIZE, settings->ring_size);
	nla_put_u32(message, KFLAME_ATTR_MAX_STACK, settings->max_stack);
	nla_put_u32(message, KFLAME_ATTR_FLAGS,
		    (settings->all_tasks ? KFLAME_ALL_TASKS : 0) |
			    (settings->frame_pointers ? KFLAME_FRAME_POINTERS : 0) |
			    (settings->check_unwinder ? KFLAME_CHECK_UNWINDER : 0) |
			    (settings->no_jitter ? KFLAME_NO_JITTER : 0) |
			    (settings->stage_times ? KFLAME_TIME_STAGES : 0));
	put_cpus(message, &settings->cpus);
	if (netlink_send_request(client, message))
		return fail("cannot set up the module: %s", error_get_message());

	cpu_mask = client->attrs[KFLAME_ATTR_CPUS];
	array_for_each(cpu, &settings->cpus.ids) {
		if (*cpu / 8 >= (u32)nla_len(cpu_mask) || !isset((u8 *)nla_data(cpu_mask), *cpu))
			return fail("this machine has no CPU %u", *cpu);
	}
	return 0;
}

static int add_target(struct netlink_client *client, enum kflame_attr id_attr, u32 id)
{
	struct nl_msg *message = netlink_create_message(client, KFLAME_CMD_ADD_TARGET, 0);
	const char *noun = id_attr == KFLAME_ATTR_PID ? "process" : "thread";

	nla_put_u32(message, id_attr, id);
	if (!netlink_send_request(client, message))
		return 0;
	if (errno == ESRCH)
		return fail("there is no %s %u: 'ps -eL' lists the existing ones", noun, id);
	return fail("cannot monitor %s %u: %s", noun, id, error_get_message());
}

/* Adds the process @pid as a target. It is not an error if it exited after it was listed. */
static int add_descendant(void *client, u32 pid)
{
	return add_target(client, KFLAME_ATTR_PID, pid) && errno != ESRCH ? -1 : 0;
}

static int copy_targets(struct netlink_client *client, int session_fd)
{
	struct nl_msg *message = netlink_create_message(client, KFLAME_CMD_ADD_TARGET, 0);

	nla_put_u32(message, KFLAME_ATTR_FD, session_fd);
	if (netlink_send_request(client, message))
		return fail("cannot copy the previous session's targets: %s", error_get_message());
	return 0;
}

static int add_listed_tasks(struct netlink_client *client, const struct capture_settings *settings)
{
	array_for_each(pid, &settings->pids.ids) {
		if (add_target(client, KFLAME_ATTR_PID, *pid))
			return -1;
	}
	if (settings->descendants && descendants_for_each(&settings->pids, add_descendant, client))
		return -1;
	array_for_each(tid, &settings->tids.ids) {
		if (add_target(client, KFLAME_ATTR_TID, *tid))
			return -1;
	}
	return 0;
}

int session_add_targets(struct netlink_client *client, const struct capture_settings *settings)
{
	if (settings->previous_session ? copy_targets(client, *settings->previous_session) :
					 add_listed_tasks(client, settings))
		return -1;
	array_for_each(cgroup, &settings->cgroups) {
		if (cgroups_add_target(client, *cgroup))
			return -1;
	}
	/* The module never samples the session's owner, but its children become targets. */
	return settings->children ? add_target(client, KFLAME_ATTR_TID, gettid()) : 0;
}

/*
 * Replaces the error message for a counter that the perf core rejected, and sets errno to ENOENT.
 * The perf core uses several errno values for an unsupported event, and gives no message. Other
 * errors are unchanged. Returns -1.
 */
static int explain_counter_error(const struct event_spec *spec, u64 period)
{
	bool cannot_sample = period && errno == EOPNOTSUPP;

	if ((errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP && errno != EINVAL) ||
	    strcmp(error_get_message(), strerror(errno)) != 0)
		return -1;
	errno = ENOENT;
	if (spec->counters[0].precise)
		return fail("this machine does not support it, or not with precise sampling");
	if (spec->cpus.ids.count)
		return fail("an uncore event can only be counted, with 'kflame stat -a'");
	if (cannot_sample)
		return fail("the PMU does not support sampling this event; use cpu-clock");
	return fail("this machine does not support it; use cpu-clock, page-faults or a "
		    "tracepoint, or see 'kflame list'");
}

/* Sends @message with the byte at @offset of @fd mapped, so that the module can check a uprobe. */
static int send_with_file_mapped(struct netlink_client *client, struct nl_msg *message, int fd,
				 u64 offset)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, (off_t)offset & -getpagesize());
	int result = netlink_send_request(client, message);

	if (page != MAP_FAILED)
		munmap(page, 1);
	return result;
}

int session_add_event(struct netlink_client *client, const struct event_spec *spec, u64 period,
		      u32 flags)
{
	enum kflame_source source =
		period || !spec->nr_counters ? spec->source : KFLAME_SOURCE_COUNTER;
	__cleanup_close int fd = spec->path ? open(spec->path, O_RDONLY | O_CLOEXEC) : -1;
	struct nl_msg *message;

	if (spec->path && fd < 0)
		return fail("cannot open %s: %m", spec->path);
	if (!period && source != KFLAME_SOURCE_COUNTER) {
		errno = EINVAL;
		return fail("it can only be sampled, with 'kflame record'");
	}
	message = netlink_create_message(client, KFLAME_CMD_ADD_EVENT,
					 2 * CPU_MASK_SIZE + strlen(spec->name) + spec->data_size);
	nla_put_u32(message, KFLAME_ATTR_SOURCE, source);
	nla_put_u32(message, KFLAME_ATTR_FLAGS, spec->flags | flags);
	nla_put_u64(message, KFLAME_ATTR_PERIOD, period);
	if (source == KFLAME_SOURCE_COUNTER) {
		nla_put(message, KFLAME_ATTR_DATA,
			(int)(spec->nr_counters * sizeof(*spec->counters)), spec->counters);
		put_cpus(message, &spec->cpus);
	}
	if (spec->data)
		nla_put(message, KFLAME_ATTR_DATA, (int)spec->data_size, spec->data);
	if (spec->function)
		nla_put_string(message, KFLAME_ATTR_NAME, spec->function);
	if (fd >= 0)
		nla_put_u32(message, KFLAME_ATTR_FD, fd);
	if (spec->function || fd >= 0)
		nla_put_u64(message, KFLAME_ATTR_OFFSET, spec->offset);
	if (!(fd < 0 ? netlink_send_request(client, message) :
		       send_with_file_mapped(client, message, fd, spec->offset)))
		return 0;
	if (source == KFLAME_SOURCE_LOCKS && errno == EOPNOTSUPP)
		return fail(NO_LOCK_EVENT_REASON);
	return source == KFLAME_SOURCE_COUNTER ? explain_counter_error(spec, period) : -1;
}
