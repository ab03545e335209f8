// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens the device, and exchanges generic netlink messages with the module through libnl. */
#include "capture/device/netlink_client.h"

#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#define DEVICE_PATH "/dev/" KFLAME_NAME
#define MESSAGE_SIZE 256
#define REPLY_SIZE 32768

struct request_state {
	struct netlink_client *client;
	int error;
};

static int on_reply(struct nl_msg *message, void *context)
{
	struct netlink_client *client = ((struct request_state *)context)->client;

	nlmsg_get(message);
	nlmsg_free(client->reply);
	client->reply = message;
	return genlmsg_parse(nlmsg_hdr(message), 0, client->attrs, KFLAME_NR_ATTRS - 1, NULL);
}

static int on_error(struct sockaddr_nl *peer, struct nlmsgerr *error, void *context)
{
	struct nlmsghdr *header = (struct nlmsghdr *)error - 1;
	struct nlattr *text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct request_state *request = context;

	request->error = -error->error;
	error_set("%s", text ? nla_get_string(text) : strerror(request->error));
	return NL_STOP;
}

int netlink_send_request(struct netlink_client *client, struct nl_msg *message)
{
	struct nl_cb *callbacks = nl_socket_get_cb(client->socket);
	struct request_state request = { client };
	int result;

	memset(client->attrs, 0, sizeof(client->attrs));
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &request);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, &request);
	result = nl_send_auto(client->socket, message);
	nlmsg_free(message);
	if (result >= 0) {
		result = nl_recvmsgs(client->socket, callbacks);
		result = result == -NLE_AGAIN ? 0 : result;
	}
	nl_cb_put(callbacks);

	errno = request.error ?: EIO;
	if (request.error)
		return -1;
	return result < 0 ? fail("no reply from the module: %s", nl_geterror(result)) : 0;
}

struct nl_msg *netlink_create_message(struct netlink_client *client, enum kflame_cmd command,
				      size_t size)
{
	struct nl_msg *message = nlmsg_alloc_size(MESSAGE_SIZE + size);

	if (!message)
		xmalloc_failed(MESSAGE_SIZE + size);
	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, client->family, 0, 0, command, 1);
	if (command != KFLAME_CMD_HELLO)
		nla_put_u32(message, KFLAME_ATTR_SESSION, client->device_fd);
	return message;
}

u64 netlink_get_u64(const struct netlink_client *client, enum kflame_attr attr)
{
	const struct nlattr *attribute = client->attrs[attr];

	if (!attribute)
		return 0;
	return nla_len(attribute) == sizeof(u32) ? nla_get_u32(attribute) : nla_get_u64(attribute);
}

const char *netlink_get_string(const struct netlink_client *client, enum kflame_attr attr)
{
	return client->attrs[attr] ? nla_get_string(client->attrs[attr]) : "";
}

static int open_device(struct netlink_client *client)
{
	client->device_fd = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);
	if (client->device_fd >= 0)
		return 0;
	if (errno == EPERM || errno == EACCES)
		return fail("no permission to profile: use sudo, or give kflame CAP_PERFMON with "
			    "'sudo setcap cap_perfmon,cap_syslog+ep $(command -v kflame)'");
	if (errno == EUSERS)
		return fail("the module's limit of %d sessions is reached: stop one of them",
			    KFLAME_MAX_SESSIONS);
	if (errno == ENOENT && !access("/sys/module/" KFLAME_NAME, F_OK))
		return fail("the module is loaded, but there is no " DEVICE_PATH
			    ": in a container, pass that device through");
	if (errno == ENOENT || errno == ENODEV)
		return fail("the module is not loaded: run 'sudo modprobe kflame', and "
			    "'kflame doctor' if that fails");
	return fail("cannot open " DEVICE_PATH ": %m");
}

static int connect_socket(struct netlink_client *client)
{
	int enable = 1, result;

	client->socket = nl_socket_alloc();
	result = client->socket ? genl_connect(client->socket) : -NLE_NOMEM;
	if (!result)
		result = genl_ctrl_resolve(client->socket, KFLAME_NAME);
	if (result < 0)
		return fail("cannot connect to the module over netlink: %s", nl_geterror(result));
	client->family = result;
	/*
	 * The kernel runs a command within sendmsg(), and queues its reply or its error. An empty
	 * queue therefore means success, and an acknowledgment would only cost another message.
	 */
	nl_socket_disable_auto_ack(client->socket);
	nl_socket_set_nonblocking(client->socket);
	/* A fixed buffer size avoids a MSG_PEEK call for each reply. */
	nl_socket_set_msg_buf_size(client->socket, REPLY_SIZE);
	nl_socket_disable_msg_peek(client->socket);
	setsockopt(nl_socket_get_fd(client->socket), SOL_NETLINK, NETLINK_EXT_ACK, &enable,
		   sizeof(enable));
	setsockopt(nl_socket_get_fd(client->socket), SOL_NETLINK, NETLINK_CAP_ACK, &enable,
		   sizeof(enable));
	return 0;
}

static int check_abi(struct netlink_client *client)
{
	if (netlink_send_request(client, netlink_create_message(client, KFLAME_CMD_HELLO, 0)))
		return -1;
	if (netlink_get_u64(client, KFLAME_ATTR_ABI) == KFLAME_ABI)
		return 0;
	return fail("the loaded module has ABI %llu, and this kflame requires %d: run "
		    "'sudo make install', then 'sudo modprobe -r kflame; sudo modprobe kflame'",
		    netlink_get_u64(client, KFLAME_ATTR_ABI), KFLAME_ABI);
}

int netlink_open(struct netlink_client *client)
{
	int connect_error;

	*client = (struct netlink_client){ .device_fd = -1 };
	/*
	 * Resolving the family also autoloads the module. The device's error is more specific, so
	 * it takes precedence.
	 */
	connect_error = connect_socket(client);
	return open_device(client) || connect_error || check_abi(client) ? -1 : 0;
}

void netlink_close(struct netlink_client *client)
{
	nlmsg_free(client->reply);
	nl_socket_free(client->socket);
	close_pointee(&client->device_fd);
	*client = (struct netlink_client){ .device_fd = -1 };
}
