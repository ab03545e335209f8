// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends KFLAME_CMD_GET_SYMBOLS, and parses its reply. */
#include "capture/device/kernel_symbols.h"

/* Returns the symbol that the current attributes of @client describe. */
static struct kernel_symbol parse_symbol(const struct netlink_client *client)
{
	const struct nlattr *bytes = client->attrs[KFLAME_ATTR_DATA];

	return (struct kernel_symbol){
		.name = netlink_get_string(client, KFLAME_ATTR_NAME),
		.start = netlink_get_u64(client, KFLAME_ATTR_FRAME),
		.size = netlink_get_u64(client, KFLAME_ATTR_SIZE),
		.module = netlink_get_string(client, KFLAME_ATTR_PATH),
		.build_id = build_id_from_bytes(bytes ? nla_data(bytes) : NULL,
						bytes ? nla_len(bytes) : 0),
		.enables_irqs = client->attrs[KFLAME_ATTR_ENABLES_IRQS],
	};
}

void kernel_symbols_query(struct netlink_client *client, const u64 *raw_frames, size_t count,
			  struct kernel_symbol *symbols)
{
	size_t size = count * sizeof(*raw_frames), parsed_count = 0;
	struct nl_msg *message = netlink_create_message(client, KFLAME_CMD_GET_SYMBOLS, size);
	struct nlattr *list, *entry;
	int remaining_size;

	nla_put(message, KFLAME_ATTR_DATA, (int)size, raw_frames);
	list = netlink_send_request(client, message) ? NULL : client->attrs[KFLAME_ATTR_SYMBOLS];
	if (list) {
		nla_for_each_nested(entry, list, remaining_size) {
			if (parsed_count == count ||
			    nla_parse_nested(client->attrs, KFLAME_NR_ATTRS - 1, entry, NULL))
				break;
			symbols[parsed_count++] = parse_symbol(client);
		}
	}
	while (parsed_count < count)
		symbols[parsed_count++] = (struct kernel_symbol){ .name = "", .module = "" };
}
