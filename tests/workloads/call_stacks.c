// SPDX-License-Identifier: GPL-2.0-or-later
/* call_stacks FUNCTION MS [DEPTH]: runs FUNCTION, whose call stack is hard to unwind. */
#include <alloca.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "assembly/functions.h"
#include "workload.h"

static long depth;

static FRAME void use_large_frame(void)
{
	char array[128 << 10];

	KEEP(array);
	spin();
}

static FRAME void call_recursively(void)
{
	if (--depth > 0)
		call_recursively();
	else
		spin();
}

/* The array looks like a frame record, but no call instruction precedes its return address. */
static FRAME void use_invalid_frame_pointer(void)
{
	void *fake_record[] = { fake_record, (char *)use_large_frame + 1 };

	spin_without_cfi(&timer_expired, fake_record);
}

static FRAME void call_leaf(void)
{
	while (is_running())
		run_leaf();
}

#ifdef __aarch64__
static FRAME void call_leaf_without_cfi(void)
{
	while (is_running())
		run_leaf_without_cfi();
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static FRAME void create_threads(void)
{
	pthread_t thread;

	while (is_running() && !pthread_create(&thread, NULL, do_nothing, NULL))
		pthread_join(thread, NULL);
}
#endif

static FRAME __attribute__((noreturn)) void spin_and_exit(void)
{
	spin();
	_exit(0);
}

/* Functions are not padded, so this call's return address is the next function's first byte. */
static FRAME void call_noreturn(void)
{
	spin_and_exit();
}

static FRAME void handle_trap(int signal)
{
	spin();
	_exit(0);
}

/* Faults on its first byte, so an unwinder that subtracts 1 finds the wrong function. */
static FRAME void execute_trap(void)
{
	__builtin_trap();
}

static FRAME void enter_handler(void)
{
	signal(SIGILL, handle_trap);
	signal(SIGTRAP, handle_trap);
	execute_trap();
}

static FRAME void use_alloca(void)
{
	KEEP(alloca(depth + 5000));
	spin();
}

/* With both alignment and alloca(), the CFA is computed from a pointer saved in this frame. */
static FRAME void realign_stack(void)
{
	char array[256] __attribute__((aligned(256)));

	KEEP(array);
	KEEP(alloca(depth + 100));
	spin();
}

static FRAME void run_vfork_loop(void)
{
	while (is_running()) {
		pid_t child = vfork();

		if (!child)
			_exit(0);
		waitpid(child, NULL, 0);
	}
}

static FRAME void run_clock_loop(void)
{
	struct timespec now;

	while (is_running())
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void run_plt_loop(void)
{
	size_t (*stub)(const char *text);

	/* An emulator seldom delivers an interrupt at the target of a direct call. */
#ifdef __aarch64__
	const int *jump;

	asm("adr %0, 1f; b 2f; 1: b strlen; 2:" : "=r"(jump));
	stub = (typeof(stub))(jump + ((int)((unsigned int)*jump << 6) >> 6));
#else
	asm("lea strlen@PLT(%%rip), %0" : "=r"(stub));
#endif
	while (is_running())
		stub("");
}

static ucontext_t main_context, contexts[2];

static FRAME void yield_repeatedly(int index)
{
	while (is_running()) {
		count_to(50000);
		swapcontext(&contexts[index], &contexts[!index]);
	}
}

static FRAME void run_coroutine_a(void)
{
	unsigned long page_size = getpagesize();

	/* The code that ends a coroutine has not run, so its page may not be present. */
	madvise((void *)((unsigned long)__builtin_return_address(0) & -page_size), page_size,
		MADV_DONTNEED);
	yield_repeatedly(0);
}

static FRAME void run_coroutine_b(void)
{
	yield_repeatedly(1);
}

static FRAME void run_coroutines(void)
{
	static char stacks[2][64 << 10];

	for (int i = 0; i < 2; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack =
			(stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		contexts[i].uc_link = &main_context;
		makecontext(&contexts[i], i ? run_coroutine_b : run_coroutine_a, 0);
	}
	swapcontext(&main_context, &contexts[0]);
}

static const struct scenario {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "use_large_frame", use_large_frame },
	{ "call_recursively", call_recursively },
	{ "use_invalid_frame_pointer", use_invalid_frame_pointer },
	{ "call_leaf", call_leaf },
	{ "call_noreturn", call_noreturn },
	{ "enter_handler", enter_handler },
	{ "use_alloca", use_alloca },
	{ "realign_stack", realign_stack },
	{ "run_vfork_loop", run_vfork_loop },
	{ "run_clock_loop", run_clock_loop },
	{ "run_plt_loop", run_plt_loop },
	{ "run_coroutines", run_coroutines },
#ifdef __aarch64__
	{ "call_leaf_without_cfi", call_leaf_without_cfi },
	{ "create_threads", create_threads },
#endif
	{},
};

int main(int argc, char **argv)
{
	const struct scenario *scenario = scenarios;

	while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
		scenario++;
	if (!scenario->name)
		return 2;
	depth = argc > 3 ? parse_number(argv[3]) : 0;
	start_timer(parse_number(argv[2]));
	scenario->run();
	return 0;
}
