// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Linked into the tree workload on x86-64, this times stack walks on the host's processor, from a
 * timer signal. It runs the module's cached loop or, with -DWALK_FRAME_POINTERS, a frame-pointer
 * walk. At exit it prints the median nanoseconds per walk with warm and with evicted caches.
 */
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <time.h>
#include <x86intrin.h>

#include "base/array.h"
#include "kernel_shim.h"
#include "unwind/cfi.h"
#include "user_loop.h"

#define MAX_FRAMES 128
#define MAX_WALKS 65536
#define LINE_SIZE 64

static alignas(LINE_SIZE) struct kf_rule_cache rule_cache;
static u64 frames[MAX_FRAMES];
static struct cfi *program_cfi;
static unsigned long load_address;
static ARRAY(u64) cycle_counts[2]; /* with warm caches, and with evicted caches */

/* Walks the stack at @regs into @frames, and returns the address at which the walk ended. */
static __attribute__((noinline)) unsigned long walk_stack(struct kf_loop_regs regs,
							  bool *is_interrupted)
{
	struct kf_walk walk = { frames, frames + MAX_FRAMES, &rule_cache };

#ifdef WALK_FRAME_POINTERS
	for (const u64 *record = (void *)regs.fp; walk.next != walk.end; record = (void *)*record) {
		if ((unsigned long)record - regs.sp >= getpagesize() * 64UL)
			break;
		*walk.next++ = record[1];
	}
	return 0;
#else
	if (kf_run_cached_loop(&walk, &regs, true, 1))
		return 0;
	*is_interrupted = walk.next == frames;
	return regs.ip;
#endif
}

/*
 * Caches the rules of the stack at @regs. The first frame outside the program is its root. Returns
 * false if the rules evict each other.
 */
static bool fill_rule_cache(struct kf_loop_regs regs)
{
	for (int attempt = 0; attempt < 2 * MAX_FRAMES; attempt++) {
		struct kf_cached_rule entry = {};
		struct kflame_rule rule;
		bool is_interrupted;
		unsigned long ip = walk_stack(regs, &is_interrupted);

		if (!ip)
			return true;
		ip = is_interrupted ? regs.ip : ip;
		entry.key = kf_rule_cache_make_key(ip, is_interrupted, 1);
		cfi_find_rule(program_cfi, ip - !is_interrupted - load_address, &rule);
		if (!kf_convert_to_cached_rule(&entry, &rule, is_interrupted))
			kf_convert_to_cached_rule(
				&entry, &(struct kflame_rule){ .kind = KFLAME_RULE_ROOT }, false);
		kf_rule_cache_add(&rule_cache, &entry);
	}
	return false;
}

static void evict_range(const void *start, const void *end)
{
	for (const char *line = start; line < (const char *)end; line += LINE_SIZE)
		_mm_clflush(line);
	_mm_mfence();
}

static u64 read_cycle_counter(void)
{
	u64 cycles;

	_mm_lfence();
	cycles = __rdtsc();
	_mm_lfence();
	return cycles;
}

static void on_timer_signal(int signal_number, siginfo_t *info, void *context)
{
	const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
	struct kf_loop_regs regs = { saved[REG_RIP], saved[REG_RSP], saved[REG_RBP] };
	bool is_interrupted;

	if (!fill_rule_cache(regs))
		return;
	for (int evicts = 0; evicts < 2 && cycle_counts[evicts].count < MAX_WALKS; evicts++) {
		u64 start;

		/* The program has just used its stack, but nothing else uses the profiler's data.
		 */
		if (evicts) {
			evict_range(&rule_cache, &rule_cache + 1);
			evict_range(frames, frames + MAX_FRAMES);
		}
		start = read_cycle_counter();
		walk_stack(regs, &is_interrupted);
		*array_push(&cycle_counts[evicts]) = read_cycle_counter() - start;
	}
}

static int compare_cycle_counts(const void *left, const void *right)
{
	return COMPARE(*(const u64 *)left, *(const u64 *)right);
}

static void print_medians(void)
{
	u64 start, median;
	double cycles_per_ns;

	signal(SIGPROF, SIG_IGN);
	start = read_cycle_counter();
	nanosleep(&(struct timespec){ .tv_nsec = NSEC_PER_SEC / 2 }, NULL);
	cycles_per_ns = (double)(read_cycle_counter() - start) / (NSEC_PER_SEC / 2.0);
	for (int evicts = 0; evicts < 2; evicts++) {
		array_sort(&cycle_counts[evicts], compare_cycle_counts);
		median = cycle_counts[evicts].items[cycle_counts[evicts].count / 2];
		printf("%.0f\n", (double)median / cycles_per_ns);
	}
}

static __attribute__((constructor)) void start_timer(void)
{
	__cleanup_close int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct sigaction action = { .sa_sigaction = on_timer_signal, .sa_flags = SA_SIGINFO };
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	program_cfi = cfi_open(elf);
	elf_end(elf);
	/* The program headers are in the file's first page, and its text is at its file offset. */
	load_address = getauxval(AT_PHDR) & -getpagesize();
	array_reserve(&cycle_counts[0], MAX_WALKS);
	array_reserve(&cycle_counts[1], MAX_WALKS);
	atexit(print_medians);
	sigaction(SIGPROF, &action, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 4000 }, { 0, 4000 } }, NULL);
}
