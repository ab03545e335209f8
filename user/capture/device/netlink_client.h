/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session of the module: its device descriptor, and the netlink socket that controls it. */
#ifndef CAPTURE_DEVICE_NETLINK_CLIENT_H
#define CAPTURE_DEVICE_NETLINK_CLIENT_H

#include <netlink/attr.h>

#include "base/error.h"
#include "uapi/kflame.h"

struct netlink_client {
	int device_fd;
	int family; /* generic netlink family ID */
	struct nl_sock *socket;
	struct nl_msg *reply; /* the last reply, which @attrs point into */
	/* Attributes of the last reply, valid until the next request. */
	struct nlattr *attrs[KFLAME_NR_ATTRS];
};

/*
 * Opens /dev/kflame and the netlink socket, and checks the module's ABI version. Returns 0, or -1
 * with an error that suggests a remedy. Call netlink_close() in either case.
 */
int netlink_open(struct netlink_client *client);
void netlink_close(struct netlink_client *client);

/*
 * Returns a new request for @command, with capacity for @size bytes of data in addition to its
 * small attributes.
 */
struct nl_msg *netlink_create_message(struct netlink_client *client, enum kflame_cmd command,
				      size_t size);
/* Sends and frees @message, and waits for the reply. Returns 0, or -1 with an error and errno. */
int netlink_send_request(struct netlink_client *client, struct nl_msg *message);

/* Returns the u32 or u64 attribute @attr of the last reply, or 0 if it is absent. */
u64 netlink_get_u64(const struct netlink_client *client, enum kflame_attr attr);
/* Returns the string attribute @attr of the last reply, or "" if it is absent. */
const char *netlink_get_string(const struct netlink_client *client, enum kflame_attr attr);

#endif
