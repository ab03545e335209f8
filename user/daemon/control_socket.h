/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The control socket in the daemon's directory. A connection requests a flight recording. The reply
 * is one message: '+' and the file name, or '-' and an error message.
 */
#ifndef DAEMON_CONTROL_SOCKET_H
#define DAEMON_CONTROL_SOCKET_H

#include "base/base.h"

/*
 * Creates the socket in @dir_fd, which the caller must have locked. Returns a non-blocking
 * listening descriptor, or -1 with an error.
 */
int control_listen(int dir_fd);
/* Returns whether the socket file exists in @dir_fd. */
bool control_socket_exists(int dir_fd);
/* Closes @socket_fd and removes its file from @dir_fd. Does nothing if @socket_fd is negative. */
void control_close(int dir_fd, int socket_fd);

/*
 * Replies with the base name of @path, or with the current error if it is NULL. Closes @client_fd.
 */
void control_send_reply(int client_fd, const char *path);

/*
 * Requests a flight recording from the daemon that writes to the directory @path. Returns the
 * allocated path of the recording, or NULL with an error.
 */
char *control_request_dump(const char *path);

#endif
