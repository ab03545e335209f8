// SPDX-License-Identifier: GPL-2.0-or-later
/* The server and client sides of the daemon's control socket. */
#include "daemon/control_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/error.h"

#define SOCKET_NAME "kflame.socket"
#define BACKLOG 16
#define REPLY_TIMEOUT_SECONDS 120

/* Returns the socket's address in @dir_fd, through /proc because sun_path holds only 108 bytes. */
static struct sockaddr_un get_socket_address(int dir_fd)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 dir_fd);
	return address;
}

bool control_socket_exists(int dir_fd)
{
	struct stat status;

	return !fstatat(dir_fd, SOCKET_NAME, &status, AT_SYMLINK_NOFOLLOW) &&
	       S_ISSOCK(status.st_mode);
}

static void remove_socket(int dir_fd)
{
	if (control_socket_exists(dir_fd))
		unlinkat(dir_fd, SOCKET_NAME, 0);
}

int control_listen(int dir_fd)
{
	struct sockaddr_un address = get_socket_address(dir_fd);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	remove_socket(dir_fd);
	/* bind() creates the socket file with this mode. */
	if (fd >= 0 && !fchmod(fd, 0600) &&
	    !bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, BACKLOG))
		return fd;
	error_set("cannot create " SOCKET_NAME ": %m");
	close_pointee(&fd);
	return -1;
}

void control_close(int dir_fd, int socket_fd)
{
	if (socket_fd < 0)
		return;
	remove_socket(dir_fd);
	close(socket_fd);
}

void control_send_reply(int client_fd, const char *path)
{
	__cleanup_free char *reply =
		path ? xasprintf("+%s", lbasename(path)) : xasprintf("-%s", error_get_message());

	send(client_fd, reply, strlen(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
	close(client_fd);
}

char *control_request_dump(const char *path)
{
	__cleanup_close int dir_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct timeval timeout = { REPLY_TIMEOUT_SECONDS };
	struct sockaddr_un address = get_socket_address(dir_fd);
	char reply[PATH_MAX] = "";

	if (dir_fd < 0) {
		error_set("cannot open %s: %m", path);
		return NULL;
	}

	__cleanup_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		error_set("cannot connect to the daemon in %s: %s", path,
			  errno == ENOENT || errno == ECONNREFUSED ?
				  "no daemon is running with --flight" :
				  strerror(errno));
	else if (recv(fd, reply, sizeof(reply) - 1, 0) <= 0)
		error_set("the daemon did not reply");
	else if (reply[0] != '+')
		error_set("the daemon failed: %s", reply + 1);
	else
		return xasprintf("%s/flight/%s", path, reply + 1);
	return NULL;
}
