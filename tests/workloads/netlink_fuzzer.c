// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * netlink_fuzzer SEED MS: sends the module commands, mmap() requests and ring cursors that are
 * mostly valid and partly random. Prints the number of accepted requests for each command.
 */
#include <fcntl.h>
#include <linux/genetlink.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../include/uapi/kflame.h"
#include "workload.h"

#define NR_COMMANDS 32
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attrs[32768];
};

static unsigned int seed;
static int netlink_fd, family, device_fd, executable_fd;
static struct message message;
static unsigned long accepted_counts[NR_COMMANDS];

static unsigned int get_random(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

static __u64 get_fuzz_value(void)
{
	static const __u64 boundary_values[] = { 0,    1,     2,	  63,	      64,
						 4096, 65536, 0x7fffffff, 0xffffffff, ~0ULL };

	return get_random(2) ? boundary_values[get_random(ARRAY_SIZE(boundary_values))] :
			       ((__u64)rand_r(&seed) << get_random(40)) - get_random(2);
}

static void put_attribute(int type, const void *data, size_t size)
{
	struct nlattr *attr = (void *)((char *)&message + message.header.nlmsg_len);

	*attr = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attr + 1, data, size);
	message.header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

/*
 * Appends @value as attribute @type, but fuzzes 1 value in 12 and omits 1 in 50. @size is never
 * fuzzed, because the kernel logs a warning for a wrong size.
 */
static void put_number(int type, __u64 value, size_t size)
{
	value = get_random(12) ? value : get_fuzz_value();
	if (get_random(50))
		put_attribute(type, &value, size);
}

static void begin_message(int type, int command)
{
	message.header =
		(struct nlmsghdr){ NLMSG_HDRLEN + GENL_HDRLEN, type, NLM_F_REQUEST | NLM_F_ACK };
	message.generic = (struct genlmsghdr){ command, 1 };
}

/* Copies the reply's attribute @reply_type to @reply_value. Returns 0 or a negative errno. */
static int send_message(int reply_type, int *reply_value)
{
	send(netlink_fd, &message, message.header.nlmsg_len, 0);
	while (recv(netlink_fd, &message, sizeof(message), 0) > 0 &&
	       message.header.nlmsg_type != NLMSG_ERROR) {
		char *cursor = message.attrs, *end = (char *)&message + message.header.nlmsg_len;

		for (; cursor < end; cursor += NLA_ALIGN(((struct nlattr *)cursor)->nla_len))
			if (((struct nlattr *)cursor)->nla_type == reply_type)
				memcpy(reply_value, cursor + NLA_HDRLEN, sizeof(*reply_value));
	}
	return ((struct nlmsgerr *)NLMSG_DATA(&message.header))->error;
}

/* Appends a table that usually passes validation, so that the unwinder runs its random rules. */
static void put_table(void)
{
	struct {
		struct kflame_table table;
		struct kflame_rule rules[8];
		__u32 buckets[2];
		struct kflame_row rows[256];
	} blob = { { 0, 16, 8, 1, 256 }, .buckets = { 0, 256 } };

	for (size_t i = 0; i < ARRAY_SIZE(blob.rules); i++) {
		for (size_t byte = 0; byte < sizeof(blob.rules[i]); byte++)
			((char *)&blob.rules[i])[byte] =
				(char)(get_random(3) ? 0 : get_random(256));
		blob.rules[i].offset = (int)(get_random(2) ? 8 * get_random(9) : get_fuzz_value());
		blob.rules[i].kind = get_random(KFLAME_NR_RULE_KINDS);
		blob.rules[i].base_reg = get_random(2) ? KFLAME_REG_SP : get_random(KFLAME_NR_REGS);
		blob.rules[i].other_reg = get_random(KFLAME_NR_REGS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(blob.rows); i++)
		blob.rows[i] = (struct kflame_row){ 64 * i, get_random(8) };
	if (!get_random(8))
		((char *)&blob)[get_random(sizeof(blob))] = (char)get_random(256);
	put_number(KFLAME_ATTR_KEY, get_random(3), 4);
	put_number(KFLAME_ATTR_SIZE, sizeof(blob), 8);
	put_number(KFLAME_ATTR_OFFSET, 0, 8);
	put_attribute(KFLAME_ATTR_DATA, &blob, sizeof(blob));
}

/* Appends a random event, but no uprobe: a breakpoint at a random offset corrupts a program. */
static void put_event(void)
{
	struct kflame_counter counter = { get_random(3),
					  0,
					  { get_random(3) ? get_random(12) : get_random(1500) } };
	__u32 source = get_random(KFLAME_NR_SOURCES + 1);

	source = source == KFLAME_SOURCE_UPROBE ? KFLAME_SOURCE_TIMER : source;
	put_attribute(KFLAME_ATTR_SOURCE, &source, sizeof(source));
	put_number(KFLAME_ATTR_FLAGS, get_random(4) ? 0 : get_random(32), 4);
	put_number(KFLAME_ATTR_PERIOD,
		   source <= KFLAME_SOURCE_NMI ? 10000 << get_random(10) : get_random(3), 8);
	if (source == KFLAME_SOURCE_COUNTER)
		put_attribute(KFLAME_ATTR_DATA, &counter, sizeof(counter));
	if (source == KFLAME_SOURCE_KPROBE) {
		put_attribute(KFLAME_ATTR_NAME, "vfs_read", sizeof("vfs_read"));
		put_number(KFLAME_ATTR_OFFSET, 0, 8);
	}
}

/* Appends an array of random kernel frames, which is sometimes too long or ends within a frame. */
static void put_frames(void)
{
	__u64 frames[KFLAME_MAX_SYMBOL_FRAMES + 2];
	size_t count = get_random(KFLAME_MAX_SYMBOL_FRAMES + 2);

	for (size_t i = 0; i <= count; i++)
		frames[i] = KFLAME_FRAME_KERNEL |
			    kflame_encode_frame(get_random(12), get_random(1 << 20));
	put_attribute(KFLAME_ATTR_DATA, frames, count * sizeof(*frames) + !get_random(8));
}

static void put_command_attributes(int command)
{
	switch (command) {
	case KFLAME_CMD_CONFIGURE:
		put_number(KFLAME_ATTR_RING_SIZE, KFLAME_MIN_RING_SIZE, 8);
		put_number(KFLAME_ATTR_MAX_STACK, 1 << get_random(14), 4);
		put_number(KFLAME_ATTR_FLAGS, get_random(KFLAME_SESSION_FLAGS + 1), 4);
		break;
	case KFLAME_CMD_ADD_EVENT:
		put_event();
		break;
	case KFLAME_CMD_ADD_TARGET:
		put_number(get_random(2) ? KFLAME_ATTR_PID : KFLAME_ATTR_TID,
			   getpid() + get_random(2), 4);
		break;
	case KFLAME_CMD_ADD_FILE:
		put_number(KFLAME_ATTR_FD, get_random(4) ? executable_fd : (int)get_random(8), 4);
		break;
	case KFLAME_CMD_BIND_TABLE:
		put_number(KFLAME_ATTR_KEY, get_random(3), 4);
		__attribute__((fallthrough));
	case KFLAME_CMD_GET_FILE:
		put_number(KFLAME_ATTR_ID, get_random(KFLAME_FIRST_ID + 6), 4);
		break;
	case KFLAME_CMD_GET_SYMBOLS:
		put_frames();
		break;
	case KFLAME_CMD_LOAD_TABLE:
		put_table();
		break;
	case KFLAME_CMD_SET_BUDGET:
		put_number(KFLAME_ATTR_COUNT, get_random(2) ? get_random(100) : get_fuzz_value(),
			   8);
		put_number(KFLAME_ATTR_TIME, get_fuzz_value(), 8);
		break;
	case KFLAME_CMD_GET_OFF_CPU_TASK:
		put_number(KFLAME_ATTR_OFFSET, get_random(40), 8);
		__attribute__((fallthrough));
	case KFLAME_CMD_READ_COUNTER:
		put_number(KFLAME_ATTR_EVENT, get_random(3), 4);
		break;
	default:
		if (!get_random(4))
			put_number(get_random(2) ? KFLAME_ATTR_CPU : KFLAME_NR_ATTRS,
				   get_fuzz_value(), 4);
	}
}

static void send_command(int command)
{
	int fd = -1;

	begin_message(family, command);
	put_number(KFLAME_ATTR_SESSION, device_fd, 4);
	put_command_attributes(command);
	accepted_counts[command] += !send_message(KFLAME_ATTR_FD, &fd);
	if (fd >= 0)
		close(fd);
}

static void fuzz_mappings(void)
{
	size_t size = (size_t)getpagesize() << (get_random(2) ? 0 : get_random(8));
	int write_flag = get_random(2) ? PROT_WRITE : 0;
	off_t offset = get_random(2) ? 0 :
		       get_random(4) ? (off_t)KFLAME_RING_OFFSET(get_random(4)) :
				       (off_t)get_fuzz_value();
	__u64 *mapping = mmap(NULL, size, PROT_READ | write_flag, MAP_SHARED, device_fd, offset);

	poll(&(struct pollfd){ device_fd, POLLIN }, 1, (int)get_random(4));
	if (mapping == MAP_FAILED)
		return;
	/* Only the cursor page, at offset 0, may be writable. */
	if (offset && (write_flag || !mprotect(mapping, size, PROT_READ | PROT_WRITE)))
		abort();
	for (int i = 0; write_flag && i < 64; i++)
		mapping[i] = get_fuzz_value();
	KEEP(mapping[size / 8 - 1]);
	munmap(mapping, size);
}

static void run_session(void)
{
	static const int setup_commands[] = {
		KFLAME_CMD_CONFIGURE,  KFLAME_CMD_ADD_TARGET, KFLAME_CMD_ADD_EVENT,
		KFLAME_CMD_ADD_EVENT,  KFLAME_CMD_ADD_FILE,   KFLAME_CMD_LOAD_TABLE,
		KFLAME_CMD_LOAD_TABLE, KFLAME_CMD_START,
	};

	device_fd = open("/dev/" KFLAME_NAME, O_RDWR);
	for (size_t i = 0; i < ARRAY_SIZE(setup_commands); i++)
		send_command(setup_commands[i]);
	for (int i = 0; i < 150; i++) {
		int command = (int)get_random(KFLAME_CMD_SET_BUDGET + 3);

		if (command != KFLAME_CMD_STOP || !get_random(8))
			send_command(command);
		if (!get_random(8))
			fuzz_mappings();
	}
	close(device_fd);
}

int main(int argc, char **argv)
{
	pid_t child;

	seed = parse_number(argv[1]);
	netlink_fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	executable_fd = open("/proc/self/exe", O_RDONLY);
	begin_message(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	put_attribute(CTRL_ATTR_FAMILY_NAME, KFLAME_NAME, sizeof(KFLAME_NAME));
	if (send_message(CTRL_ATTR_FAMILY_ID, &family))
		return 1;
	/* The child is the target, because the module never samples a session's owner. */
	child = fork();
	if (!child)
		spin();
	start_timer(parse_number(argv[2]));
	while (is_running())
		run_session();
	kill(child, SIGKILL);
	for (int i = 0; i < NR_COMMANDS; i++)
		printf("%lu\n", accepted_counts[i]);
	return 0;
}
