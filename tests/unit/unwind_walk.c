// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tests the user stack unwinder on real stacks. A program is single-stepped with ptrace, and each
 * unwound stack must match the calls that the tracer observed.
 */
#include <execinfo.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "process_unwinder.h"

#define INT3 0xcc
#define JUMP_TO_REGISTER 0xe0ff /* jmp *%reg, with the register number masked out */
#define MAX_INSTRUCTION_SIZE 15
#define RULE_BIT(name) (1U << KFLAME_RULE_##name)

struct build {
	const char *flags; /* compiler flags for the fixture */
	u32 rule_kind_mask; /* additional rule kinds that must occur in this build */
	bool has_no_section_headers;
	bool has_no_cfi;
};

/* An active call or signal handler, which ends when the tracee is at @return_ip with @return_sp. */
struct call {
	u64 lookup_pc; /* address that the unwinder must report for the caller */
	u64 return_ip;
	u64 return_sp;
};

struct tracee {
	struct process process;
	struct kflame_regs regs;
	struct call calls[MAX_DEPTH];
	size_t nr_calls;
	int pending_signal; /* signal to deliver on resuming, or 0 */
};

static struct tracee tracee;

static void wait_for_stop(void)
{
	struct user_regs_struct r;
	int status;

	assert_int_equal(waitpid(tracee.process.pid, &status, 0), tracee.process.pid);
	assert_true(WIFSTOPPED(status));
	tracee.pending_signal = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
	assert_int_equal(ptrace(PTRACE_GETREGS, tracee.process.pid, NULL, &r), 0);
	tracee.regs = (struct kflame_regs){
		.r = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
		       r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
		.valid_mask = KFLAME_ALL_REGS,
		.interrupted = 1,
	};
}

static void resume_tracee(enum __ptrace_request request)
{
	assert_int_equal(ptrace(request, tracee.process.pid, NULL, (long)tracee.pending_signal), 0);
	wait_for_stop();
}

/* Starts the fixture under ptrace, and leaves it stopped at its first instruction. */
static void start_tracee(void)
{
	pid_t pid = fork();

	assert_true(pid >= 0);
	if (!pid) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execl(fixture_path, fixture_path, NULL);
		_exit(1);
	}
	tracee = (struct tracee){ .process.pid = pid };
	wait_for_stop();
}

/* Reloads the tracee's mappings. @initial_sp is the stack pointer with which it started. */
static void load_tracee_mappings(u64 initial_sp)
{
	process_deinit(&tracee.process);
	process_init(&tracee.process, tracee.process.pid);
	tracee.process.initial_sp = initial_sp;
}

static int kill_tracee(void **state)
{
	if (tracee.process.pid > 0) {
		kill(tracee.process.pid, SIGKILL);
		waitpid(tracee.process.pid, NULL, 0);
	}
	process_deinit(&tracee.process);
	tracee.process.pid = 0;
	return 0;
}

static u64 read_tracee_word(u64 address)
{
	u64 word;

	assert_true(process_read_memory(&tracee.process, address, &word, sizeof(word)));
	return word;
}

/* Executes one instruction, and updates the tracee's active calls without using unwind rules. */
static void step_tracee(void)
{
	const u64 *regs = tracee.regs.r, ip = regs[KFLAME_REG_IP], sp = regs[KFLAME_REG_SP];
	struct call *calls_end = tracee.calls + tracee.nr_calls;
	bool is_signal_delivery = tracee.pending_signal;
	u64 pushed_word;

	assert_true(tracee.nr_calls < MAX_DEPTH);
	resume_tracee(PTRACE_SINGLESTEP);
	pushed_word = regs[KFLAME_REG_SP] == sp - 8 ? read_tracee_word(sp - 8) : 0;
	if (is_signal_delivery)
		tracee.calls[tracee.nr_calls++] = (struct call){ ip, ip, sp };
	else if (pushed_word - ip - 1 < MAX_INSTRUCTION_SIZE)
		tracee.calls[tracee.nr_calls++] = (struct call){ pushed_word - 1, pushed_word, sp };
	else if (tracee.nr_calls && calls_end[-1].return_ip == regs[KFLAME_REG_IP] &&
		 calls_end[-1].return_sp == regs[KFLAME_REG_SP])
		tracee.nr_calls--;
	else if ((read_tracee_word(ip) & 0xf8ff) == JUMP_TO_REGISTER)
		/* A nonlocal jump discards the calls made at or below its target frame. */
		while (tracee.nr_calls &&
		       tracee.calls[tracee.nr_calls - 1].return_sp <= regs[KFLAME_REG_SP])
			tracee.nr_calls--;
}

static void print_walk(const struct walk *walk)
{
	for (size_t i = 0; i < walk->depth; i++)
		print_error("%#llx %s\n", kflame_get_frame_offset(walk->frames[i]),
			    process_get_function_name(&tracee.process, walk->frames[i]));
}

/*
 * Returns whether @walk matches the expected stack, which is the tracee's active calls on top of
 * @base. A truncated @walk must be a proper prefix of that stack.
 */
static bool is_expected_stack(const struct walk *walk, const struct walk *base)
{
	size_t call_count = tracee.nr_calls, expected_depth = call_count + base->depth;

	if (walk->status == KFLAME_UNWIND_COMPLETE ? walk->depth != expected_depth :
						     walk->depth >= expected_depth)
		return false;
	for (size_t i = 1; i < walk->depth; i++)
		if (walk->pcs[i] != (i <= call_count ? tracee.calls[call_count - i].lookup_pc :
						       base->pcs[i - call_count]))
			return false;
	return true;
}

struct step_stats {
	size_t step_count;
	size_t complete_count; /* steps whose stack was complete */
	u32 rule_kind_mask;
};

/*
 * Single-steps to the next int3, for at most @max_steps instructions, and checks the unwound stack
 * after each. Returns the statistics of those steps.
 */
static struct step_stats step_to_breakpoint(size_t max_steps)
{
	struct step_stats stats = {};
	struct walk base, walk;

	process_walk_stack(&tracee.process, tracee.regs, &base);
	assert_int_equal(base.status, KFLAME_UNWIND_COMPLETE);
	while (stats.step_count < max_steps &&
	       (u8)read_tracee_word(tracee.regs.r[KFLAME_REG_IP]) != INT3) {
		step_tracee();
		process_walk_stack(&tracee.process, tracee.regs, &walk);
		if (!is_expected_stack(&walk, &base)) {
			print_walk(&walk);
			fail_msg("the unwound stack above does not match the %zu active calls",
				 tracee.nr_calls);
		}
		stats.step_count++;
		stats.complete_count += walk.status == KFLAME_UNWIND_COMPLETE;
		stats.rule_kind_mask |= walk.rule_kind_mask;
	}
	return stats;
}

static void walk_at_next_breakpoint(struct walk *walk, enum kflame_unwind_status expected_status)
{
	resume_tracee(PTRACE_CONT);
	process_walk_stack(&tracee.process, tracee.regs, walk);
	assert_int_equal(walk->status, expected_status);
}

static void check_frame_name(const struct walk *walk, size_t index, const char *expected_name)
{
	assert_true(index < walk->depth);
	assert_string_equal(process_get_function_name(&tracee.process, walk->frames[index]),
			    expected_name);
}

static void run_to_main(const struct build *build)
{
	u64 initial_sp;

	fixture_build("stack_frames", build->flags);
	if (build->has_no_section_headers)
		fixture_drop_section_headers();
	start_tracee();
	initial_sp = tracee.regs.r[KFLAME_REG_SP];
	resume_tracee(PTRACE_CONT);
	load_tracee_mappings(initial_sp);
}

static void test_every_instruction_unwinds(void **state)
{
	const struct build *build = *state;
	u32 expected_mask = build->rule_kind_mask | RULE_BIT(DEREF) | RULE_BIT(INDEXED) |
			    RULE_BIT(SIGNAL) | RULE_BIT(IN_REG);
	struct step_stats stats;

	run_to_main(build);
	stats = step_to_breakpoint(SIZE_MAX);
	assert_int_equal(tracee.nr_calls, 0);
	assert_int_equal(stats.rule_kind_mask & expected_mask, expected_mask);
	assert_in_range(stats.complete_count,
			stats.step_count - (build->has_no_cfi ? stats.step_count / 20 : 0),
			stats.step_count);
}

/* Every stack must be correct or truncated, and at least 90% must be complete. */
static void test_nonlocal_jumps_give_no_wrong_stack(void **state)
{
	struct step_stats stats;

	run_to_main(*state);
	stats = step_to_breakpoint(SIZE_MAX);
	assert_int_equal(tracee.nr_calls, 0);
	assert_true(stats.rule_kind_mask & RULE_BIT(UNSUPPORTED));
	assert_in_range(stats.complete_count, stats.step_count - stats.step_count / 10,
			stats.step_count - 1);
}

static void test_frameless_calls_give_no_wrong_stack(void **state)
{
	struct step_stats stats;

	run_to_main(*state);
	stats = step_to_breakpoint(SIZE_MAX);
	assert_int_equal(tracee.nr_calls, 0);
	assert_in_range(stats.complete_count, 1, stats.step_count - 1);
}

static void test_loader_entry_code_has_complete_stacks(void **state)
{
	fixture_build("stack_frames", "");
	start_tracee();
	load_tracee_mappings(tracee.regs.r[KFLAME_REG_SP]);
	assert_int_equal(step_to_breakpoint(500).complete_count, 500);
}

/* Looks up @address as if there were no padding: an address without a rule gets a leaf's rule. */
static enum kflame_unwind_status find_rule_without_padding(void *context, __u64 address,
							   struct kflame_frame_rule *frame_rule)
{
	enum kflame_unwind_status status = process_find_frame_rule(context, address, frame_rule);

	if (!status && frame_rule->rule.kind == KFLAME_RULE_NONE)
		frame_rule->rule = (struct kflame_rule){ 8, KFLAME_RULE_REG_OFFSET, KFLAME_REG_SP };
	return status;
}

/*
 * Asserts that __start_context() is the root frame even if a rule covers the byte before it. The
 * tracee must be stopped in a coroutine's only function, which has no stack frame.
 */
static void check_unpadded_start_context(void)
{
	static const struct kflame_unwind_ops unwind_ops = { process_read_word, process_read_word,
							     find_rule_without_padding };
	u64 start_context = read_tracee_word(tracee.regs.r[KFLAME_REG_SP]);
	struct kflame_regs regs = tracee.regs;
	struct kflame_frame_rule frame_rule = {}, expected = {};

	regs.r[KFLAME_REG_IP] = start_context;
	regs.interrupted = 0;
	assert_int_equal(process_find_frame_rule(&tracee.process, start_context, &expected), 0);
	assert_int_equal(find_rule_without_padding(&tracee.process, start_context - 1, &frame_rule),
			 0);
	assert_int_equal(kflame_unwind_frame(&unwind_ops, &tracee.process, &regs, &frame_rule, 0),
			 KFLAME_UNWIND_COMPLETE);
	assert_int_equal(frame_rule.frame, expected.frame);
}

static void test_unusual_stacks_end_with_the_expected_status(void **state)
{
	struct walk walk;

	run_to_main(&(struct build){ .flags = "" });
	step_to_breakpoint(SIZE_MAX);
	resume_tracee(PTRACE_CONT);

	/* A coroutine's only caller is its exit function, __start_context(). */
	walk_at_next_breakpoint(&walk, KFLAME_UNWIND_COMPLETE);
	check_frame_name(&walk, 0, "run_coroutine_body");
	assert_int_equal(walk.depth, 2);

	/* That also holds if no padding separates it from the preceding function. */
	check_unpadded_start_context();

	for (int i = 0; i < 3; i++) {
		walk_at_next_breakpoint(&walk, KFLAME_UNWIND_NO_RULE);
		check_frame_name(&walk, 0, "trap_with_fp");
		assert_int_equal(walk.depth, 1);
	}

	walk_at_next_breakpoint(&walk, KFLAME_UNWIND_COMPLETE);
	check_frame_name(&walk, 1, "call_noreturn_function");
	check_frame_name(&walk, 2, "main");
	check_frame_name(&walk, walk.depth - 1, "_start");
}

static struct walk self_walk;
static struct process self_process;
static void *expected_trace[MAX_DEPTH];
static int expected_trace_depth;

static void walk_self_on_signal(int signal)
{
	static const int greg_indexes[KFLAME_NR_REGS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP
	};
	struct kflame_regs regs = { .valid_mask = KFLAME_ALL_REGS };
	ucontext_t context;

	getcontext(&context);
	for (size_t i = 0; i < KFLAME_NR_REGS; i++)
		regs.r[i] = context.uc_mcontext.gregs[greg_indexes[i]];
	process_walk_stack(&self_process, regs, &self_walk);
	expected_trace_depth = backtrace(expected_trace, MAX_DEPTH);
}

static int compare_and_raise(const void *a, const void *b)
{
	return raise(SIGUSR1);
}

static void test_signal_handler_stack_matches_backtrace(void **state)
{
	int numbers[2] = {};
	size_t i;

	process_init(&self_process, getpid());
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = walk_self_on_signal }, NULL);
	qsort(numbers, 2, sizeof(*numbers), compare_and_raise);
	assert_int_equal(self_walk.status, KFLAME_UNWIND_COMPLETE);
	assert_true(self_walk.depth > 6);
	assert_string_equal(process_get_function_name(&self_process, self_walk.frames[0]),
			    "walk_self_on_signal");

	/* backtrace() must agree on every frame from the root to the interrupted one. */
	for (i = self_walk.depth - 1; i > 1; i--)
		assert_int_equal(self_walk.pcs[i] + 1, (u64)expected_trace[--expected_trace_depth]);
	assert_int_equal(self_walk.pcs[1], (u64)expected_trace[--expected_trace_depth]);
	process_deinit(&self_process);
}

#define SINGLE_STEP_TEST(title, ...)                                                           \
	{                                                                                      \
		"test_every_instruction_unwinds " title, test_every_instruction_unwinds, NULL, \
			kill_tracee, &(struct build)                                           \
		{                                                                              \
			__VA_ARGS__                                                            \
		}                                                                              \
	}
#define TEST_WITH_FLAGS(test, build_flags)                      \
	{                                                       \
		#test, test, NULL, kill_tracee, &(struct build) \
		{                                               \
			.flags = (build_flags)                  \
		}                                               \
	}
#define NONLOCAL_JUMP_FLAGS "-DSCENARIO=run_nonlocal_jumps -fexceptions"
#define NO_EH_FRAME "-fno-asynchronous-unwind-tables"
#define IBT_FLAGS "-fcf-protection -Wl,-z,lazy"

int main(void)
{
	const struct CMUnitTest tests[] = {
		SINGLE_STEP_TEST("bfd", .flags = "-Wl,-z,lazy", .rule_kind_mask = RULE_BIT(PLT)),
		SINGLE_STEP_TEST("bfd with IBT", .flags = IBT_FLAGS " -Wl,-z,ibtplt"),
		SINGLE_STEP_TEST("lld", .flags = "-fuse-ld=lld -no-pie"),
		SINGLE_STEP_TEST("lld with IBT",
				 .flags = IBT_FLAGS " -fuse-ld=lld -Wl,-z,force-ibt 2>/dev/null"),
		SINGLE_STEP_TEST("mold", .flags = "-fuse-ld=mold"),
		SINGLE_STEP_TEST("static", .flags = "-static"),
		SINGLE_STEP_TEST("static with lld", .flags = "-static -fuse-ld=lld"),
		SINGLE_STEP_TEST("compressed .debug_frame", .flags = "-g -gz " NO_EH_FRAME),
		SINGLE_STEP_TEST("no section headers", .flags = "", .has_no_section_headers = true),
		SINGLE_STEP_TEST("frame pointers", .flags = "-fno-omit-frame-pointer " NO_EH_FRAME,
				 .has_no_cfi = true),
		TEST_WITH_FLAGS(test_nonlocal_jumps_give_no_wrong_stack,
				NONLOCAL_JUMP_FLAGS " -Wl,-z,now"),
		TEST_WITH_FLAGS(test_nonlocal_jumps_give_no_wrong_stack,
				NONLOCAL_JUMP_FLAGS " -static"),
		TEST_WITH_FLAGS(
			test_frameless_calls_give_no_wrong_stack,
			"-DSCENARIO=run_frameless_calls -fno-omit-frame-pointer " NO_EH_FRAME),
		cmocka_unit_test_teardown(test_loader_entry_code_has_complete_stacks, kill_tracee),
		cmocka_unit_test_teardown(test_unusual_stacks_end_with_the_expected_status,
					  kill_tracee),
		cmocka_unit_test(test_signal_handler_stack_matches_backtrace),
	};

	return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
