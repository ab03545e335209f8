// SPDX-License-Identifier: GPL-2.0-or-later
/* Sets up, starts, stops and reads the counters of a session that has no rings. */
#include "capture/counting.h"

#include <errno.h>

#include "capture/device/session_setup.h"

static void read_enabled_cpus(struct counting *counting)
{
	const struct nlattr *cpu_mask = counting->client.attrs[KFLAME_ATTR_CPUS];

	for (int cpu = 0; cpu < 8 * nla_len(cpu_mask); cpu++)
		if (isset((u8 *)nla_data(cpu_mask), cpu))
			*array_push(&counting->cpus.ids) = cpu;
}

int counting_init(struct counting *counting, const struct capture_settings *settings)
{
	int nr_added = 0;

	*counting = (struct counting){};
	if (netlink_open(&counting->client) || session_configure(&counting->client, settings))
		return -1;
	if (settings->all_tasks)
		read_enabled_cpus(counting);
	if (session_add_targets(&counting->client, settings))
		return -1;
	for (size_t i = 0; i < settings->events.specs.count; i++) {
		const struct event_spec *spec = &settings->events.specs.items[i];

		counting->event_indexes[i] =
			session_add_event(&counting->client, spec, 0, 0) ?: nr_added++;
		if (counting->event_indexes[i] < 0 && errno != ENOENT)
			return fail("cannot count %s: %s", spec->name, error_get_message());
	}
	return 0;
}

void counting_deinit(struct counting *counting)
{
	id_list_deinit(&counting->cpus);
	netlink_close(&counting->client);
}

int counting_start(struct counting *counting)
{
	return netlink_send_request(&counting->client,
				    netlink_create_message(&counting->client, KFLAME_CMD_START, 0));
}

int counting_stop(struct counting *counting, notice_fn *on_notice)
{
	if (netlink_send_request(&counting->client,
				 netlink_create_message(&counting->client, KFLAME_CMD_STOP, 0)))
		return -1;
	if (counting->client.attrs[KFLAME_ATTR_DETACHED])
		on_notice(DETACHED_NOTICE);
	return 0;
}

int counting_read(struct counting *counting, size_t event, int cpu, struct counter_value *value)
{
	struct netlink_client *client = &counting->client;
	struct nl_msg *message;

	*value = (struct counter_value){};
	if (counting->event_indexes[event] < 0)
		return 0;
	message = netlink_create_message(client, KFLAME_CMD_READ_COUNTER, 0);
	nla_put_u32(message, KFLAME_ATTR_EVENT, counting->event_indexes[event]);
	if (cpu >= 0)
		nla_put_u32(message, KFLAME_ATTR_CPU, cpu);
	if (netlink_send_request(client, message))
		return errno == ENOENT ? 0 : fail("cannot read a counter: %s", error_get_message());
	*value = (struct counter_value){ true, netlink_get_u64(client, KFLAME_ATTR_COUNT),
					 netlink_get_u64(client, KFLAME_ATTR_ENABLED),
					 netlink_get_u64(client, KFLAME_ATTR_RUNNING) };
	return 0;
}
