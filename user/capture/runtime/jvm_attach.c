// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A client of HotSpot's attach protocol. A JVM starts to listen on a Unix socket when it receives
 * SIGQUIT and finds a trigger file.
 */
#include "capture/runtime/jvm_attach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/error.h"

/* The protocol version, the command and its three arguments, each NUL-terminated. */
#define PERF_MAP_REQUEST "1\0jcmd\0Compiler.perfmap\0\0"
#define MAX_PERF_DATA_SIZE 65536
#define LISTEN_TIMEOUT_NS (30 * NSEC_PER_SEC)

static void remove_trigger_file(struct jvm *jvm)
{
	if (jvm->trigger_path)
		unlink(jvm->trigger_path);
	free(jvm->trigger_path);
	jvm->trigger_path = NULL;
}

void jvm_deinit(struct jvm *jvm)
{
	remove_trigger_file(jvm);
	close_pointee(&jvm->socket);
	jvm->socket = -1;
}

static bool proc_file_contains(const struct process *process, const char *name, const char *text)
{
	FILE *in = process_open_proc_file(process, name);
	__cleanup_free char *entry = NULL;
	bool found = false;
	size_t capacity = 0;

	while (in && !found && getdelim(&entry, &capacity, '\0', in) > 0)
		found = strstr(entry, text);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a cleanup frees the line */
	if (in)
		fclose(in);
	return found;
}

/*
 * Returns the last setting of PreserveFramePointer in @in, or @is_set if there is none. Closes @in,
 * which may be NULL.
 */
static bool parse_frame_pointer_flag(FILE *in, bool is_set)
{
	__cleanup_free char *text = NULL;
	size_t capacity = 0;

	while (in && getdelim(&text, &capacity, '\0', in) > 0)
		for (const char *flag = text; (flag = strstr(flag, "PreserveFramePointer")); flag++)
			if (flag > text && strchr("+-", flag[-1]))
				is_set = flag[-1] == '+';
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a cleanup frees the line */
	if (in)
		fclose(in);
	return is_set;
}

bool jvm_preserves_frame_pointer(const struct process *process, int perf_data_fd)
{
	__cleanup_free char *contents = xmalloc(MAX_PERF_DATA_SIZE);
	ssize_t size = pread(perf_data_fd, contents, MAX_PERF_DATA_SIZE, 0);
	bool is_set = parse_frame_pointer_flag(process_open_proc_file(process, "environ"), false);

	is_set = parse_frame_pointer_flag(process_open_proc_file(process, "cmdline"), is_set);
	return parse_frame_pointer_flag(size > 0 ? fmemopen(contents, size, "r") : NULL, is_set);
}

/*
 * Returns whether @process has a "Signal Dispatcher" thread. Without one, SIGQUIT could terminate
 * it: the JVM is still starting, or lets an embedding program handle signals.
 */
static bool has_signal_dispatcher(const struct process *process)
{
	__cleanup_free char *path = xasprintf("/proc/%u/task", process->proc_pid);
	DIR *tasks = opendir(path);
	const struct dirent *task;
	bool found = false;

	while (tasks && !found && (task = readdir(tasks))) {
		__cleanup_free char *name = xasprintf("task/%s/comm", task->d_name);

		found = proc_file_contains(process, name, "Signal Dispatch");
	}
	if (tasks)
		closedir(tasks);
	return found;
}

static bool has_sigquit_handler(const struct process *process)
{
	FILE *in = process_open_proc_file(process, "status");
	char line[256];
	u64 caught_mask = 0;

	while (in && fgets(line, sizeof(line), in))
		if (!strncmp(line, "SigCgt:", strlen("SigCgt:")))
			caught_mask = strtoull(line + strlen("SigCgt:"), NULL, 16);
	if (in)
		fclose(in);
	return caught_mask >> (SIGQUIT - 1) & 1;
}

/* Creates the trigger file and sends SIGQUIT, at most once, so that the JVM starts to listen. */
static enum jvm_attach_result start_attach_listener(struct jvm *jvm, const struct process *process)
{
	static const char disable_flag[] = "+DisableAttachMechanism";
	__cleanup_free char *name = xasprintf(".attach_pid%u", process->namespace_pid);
	__cleanup_free char *path = process_get_tmp_path(process, name);
	u64 now = clock_get_ns(CLOCK_MONOTONIC);

	if (jvm->signal_time)
		return now - jvm->signal_time < LISTEN_TIMEOUT_NS ? JVM_PENDING : JVM_REFUSED;
	/* With attaching disabled, the JVM would respond to SIGQUIT with a thread dump. */
	if (proc_file_contains(process, "cmdline", disable_flag) ||
	    proc_file_contains(process, "environ", disable_flag))
		return JVM_REFUSED;
	if (!has_signal_dispatcher(process) || !has_sigquit_handler(process))
		return JVM_PENDING;

	__cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return JVM_REFUSED;
	jvm->trigger_path = xstrdup(path);
	jvm->signal_time = now;
	if ((geteuid() != process->uid && fchown(fd, process->uid, -1)) ||
	    kill((pid_t)process->pid, SIGQUIT))
		return JVM_REFUSED;
	jvm->on_notice("sent SIGQUIT to the JVM with PID %u, to request the names of its code; "
		       "--no-attach prevents that",
		       process->pid);
	return JVM_PENDING;
}

static enum jvm_attach_result send_request(struct jvm *jvm, const struct process *process)
{
	__cleanup_free char *name = xasprintf(".java_pid%u", process->namespace_pid);
	__cleanup_free char *path = process_get_tmp_path(process, name);
	/* Do not follow a symlink, which could point to another user's socket. */
	__cleanup_close int path_fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	__cleanup_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { AF_UNIX };
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", path_fd);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return errno == ENOENT || errno == ECONNREFUSED ?
			       start_attach_listener(jvm, process) :
			       JVM_REFUSED;
	remove_trigger_file(jvm);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    (u32)peer.pid != process->pid ||
	    send(fd, PERF_MAP_REQUEST, sizeof(PERF_MAP_REQUEST), MSG_NOSIGNAL) !=
		    sizeof(PERF_MAP_REQUEST))
		return JVM_REFUSED;
	jvm->socket = fd;
	fd = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it */
	return JVM_PENDING;
}

enum jvm_attach_result jvm_request_perf_map(struct jvm *jvm, const struct process *process)
{
	char status[256];
	ssize_t size;

	if (jvm->socket < 0)
		return process_is_alive(process) ? send_request(jvm, process) : JVM_REFUSED;
	size = read(jvm->socket, status, sizeof(status));
	if (size < 0 && errno == EAGAIN)
		return JVM_PENDING;
	jvm_deinit(jvm);
	return size > 0 && status[0] == '0' ? JVM_WROTE_MAP : JVM_REFUSED;
}
