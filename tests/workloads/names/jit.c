// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * jit MS anonymous|memfd|dump NAME...: runs generated code, always at the same address. For each
 * NAME, it writes that symbol to a perf map or a jitdump, and then runs the code for MS.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

#define ADDRESS ((void *)0x10000000)
#define SIZE 4096

/* push %rbp; mov %rsp, %rbp; 1: cmpl $0, (%rdi); je 1b; pop %rbp; ret */
static const char code[] = "\x55\x48\x89\xe5\x83\x3f\x00\x74\xfb\x5d\xc3";

static void write_jitdump_record(FILE *out, const char *name)
{
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, address, length, index;
	} load = { 0, sizeof(load) + strlen(name) + 1 + sizeof(code), .address = (uint64_t)ADDRESS,
		   sizeof(code) };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	load.time = now.tv_sec * 1000000000ULL + now.tv_nsec;
	fwrite(&load, sizeof(load), 1, out);
	fwrite(name, strlen(name) + 1, 1, out);
	fwrite(code, sizeof(code), 1, out);
}

static FILE *open_symbol_file(int is_dump)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	char path[64];
	FILE *out;

	snprintf(path, sizeof(path), is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	out = fopen(path, "w+");
	if (is_dump) {
		fwrite(header, sizeof(header), 1, out);
		KEEP(mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, fileno(out), 0));
	} else {
		fprintf(out, "0x%lx 0x%x an obsolete symbol\n", (long)ADDRESS, SIZE);
	}
	return out;
}

int main(int argc, char **argv)
{
	int fd = strcmp(argv[2], "memfd") != 0 ? -1 : memfd_create("code", 0);
	int is_dump = !strcmp(argv[2], "dump");
	FILE *out = open_symbol_file(is_dump);
	void (*function)(int *stop);

	if (fd >= 0 && ftruncate(fd, SIZE))
		return 1;
	function = mmap(ADDRESS, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0);
	memcpy(function, code, sizeof(code));
	for (int i = 3; i < argc; i++) {
		if (is_dump)
			write_jitdump_record(out, argv[i]);
		else
			fprintf(out, "0x%lx 0x%zx %s\n", (long)ADDRESS, sizeof(code), argv[i]);
		fflush(out);
		timer_expired = 0;
		start_timer(parse_number(argv[1]));
		function(&timer_expired);
	}
	return 0;
}
