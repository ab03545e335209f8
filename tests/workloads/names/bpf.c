// SPDX-License-Identifier: GPL-2.0-or-later
/* bpf MS NAME...: for each NAME, sets its comm and loads, runs and unloads a BPF program. */
#include <linux/bpf.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

#define INSTRUCTION_COUNT 400

static int load_program(const char *name)
{
	struct bpf_insn code[INSTRUCTION_COUNT] = { { BPF_ALU64 | BPF_MOV | BPF_K } };
	union bpf_attr attr = { 0 };

	for (int i = 1; i < INSTRUCTION_COUNT - 1; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3 };
	code[INSTRUCTION_COUNT - 1] = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (long)code;
	attr.insn_cnt = INSTRUCTION_COUNT;
	attr.license = (long)"GPL";
	strncpy(attr.prog_name, name, sizeof(attr.prog_name) - 1);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	static char packet[64];

	for (int i = 2; i < argc; i++) {
		union bpf_attr attr = { 0 };

		prctl(PR_SET_NAME, argv[i]);
		attr.test.prog_fd = load_program(argv[i]);
		attr.test.data_in = (long)packet;
		attr.test.data_size_in = sizeof(packet);
		attr.test.repeat = 1000;
		if ((int)attr.test.prog_fd < 0)
			return 1;
		timer_expired = 0;
		start_timer(parse_number(argv[1]));
		while (is_running())
			syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr));
		close((int)attr.test.prog_fd);
		/* The next program can reuse this one's memory after a grace period. */
		usleep(50000);
	}
	return 0;
}
