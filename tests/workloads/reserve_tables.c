// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * reserve_tables BYTES: starts to load an unwind table of that size, for which the module reserves
 * the memory. Prints the errno of the request, and keeps the session open until EOF on stdin.
 */
#include <fcntl.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../include/uapi/kflame.h"
#include "workload.h"

static struct {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[8192];
} message;

static __u16 family;

static void begin_message(__u16 type, __u8 command)
{
	message.header =
		(struct nlmsghdr){ NLMSG_HDRLEN + GENL_HDRLEN, type, NLM_F_REQUEST | NLM_F_ACK };
	message.generic = (struct genlmsghdr){ command, 1 };
}

static void put_attribute(__u16 type, const void *data, size_t size)
{
	struct nlattr *attribute = (void *)((char *)&message + message.header.nlmsg_len);

	*attribute = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attribute + 1, data, size);
	message.header.nlmsg_len += NLA_ALIGN(attribute->nla_len);
}

static void put_u32(__u16 type, __u32 value)
{
	put_attribute(type, &value, sizeof(value));
}

static void put_u64(__u16 type, __u64 value)
{
	put_attribute(type, &value, sizeof(value));
}

static void parse_family(void)
{
	const char *end = (char *)&message + message.header.nlmsg_len;

	for (const char *next = message.attributes; next < end;) {
		const struct nlattr *attribute = (const void *)next;

		if (attribute->nla_type == CTRL_ATTR_FAMILY_ID)
			memcpy(&family, attribute + 1, sizeof(family));
		next += NLA_ALIGN(attribute->nla_len);
	}
}

/* Returns the errno in the acknowledgment, or -1 if there is none. */
static int send_message(int netlink_fd)
{
	send(netlink_fd, &message, message.header.nlmsg_len, 0);
	while (recv(netlink_fd, &message, sizeof(message), 0) > 0) {
		int error;

		if (message.header.nlmsg_type == GENL_ID_CTRL)
			parse_family();
		if (message.header.nlmsg_type != NLMSG_ERROR)
			continue;
		memcpy(&error, (char *)&message + NLMSG_HDRLEN, sizeof(error));
		return -error;
	}
	return -1;
}

int main(int argc, char **argv)
{
	int netlink_fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	int device_fd = open("/dev/" KFLAME_NAME, O_RDWR);

	begin_message(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	put_attribute(CTRL_ATTR_FAMILY_NAME, KFLAME_NAME, sizeof(KFLAME_NAME));
	if (send_message(netlink_fd))
		return 1;
	begin_message(family, KFLAME_CMD_CONFIGURE);
	put_u32(KFLAME_ATTR_SESSION, device_fd);
	put_u64(KFLAME_ATTR_RING_SIZE, 0);
	put_u32(KFLAME_ATTR_MAX_STACK, 1);
	put_u32(KFLAME_ATTR_FLAGS, 0);
	if (send_message(netlink_fd))
		return 1;
	begin_message(family, KFLAME_CMD_LOAD_TABLE);
	put_u32(KFLAME_ATTR_SESSION, device_fd);
	put_u32(KFLAME_ATTR_KEY, 0);
	put_u64(KFLAME_ATTR_SIZE, parse_number(argv[1]));
	put_u64(KFLAME_ATTR_OFFSET, 0);
	put_u64(KFLAME_ATTR_DATA, 0);
	printf("%d\n", send_message(netlink_fd));
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
