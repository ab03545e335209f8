// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes a recording of a million samples and 100,000 distinct stacks to standard output. The
 * stacks are random paths of 10 to 50 frames in a random call graph. All are equally likely, so the
 * samples compress poorly.
 */
#include <stdio.h>

#include "base/error.h"
#include "formats/recording/writer.h"

#define NR_SAMPLES 1000000
#define NR_STACKS 100000
#define NR_FUNCTIONS 20000
#define NR_CALLEES 8
#define MIN_DEPTH 10
#define MAX_DEPTH 50
#define MAX_NEW_FRAMES 20 /* per new stack, unless more are needed to reach MIN_DEPTH */
#define NR_SIMULATED_CPUS 8
#define NR_THREADS 32
#define FREQUENCY 999

static u32 callees[NR_FUNCTIONS][NR_CALLEES];
static u32 leaves[NR_STACKS];
static u32 children[NR_STACKS * MAX_DEPTH][NR_CALLEES];
static u8 depths[NR_STACKS * MAX_DEPTH];
static bool is_leaf[NR_STACKS * MAX_DEPTH];

static u32 get_random_below(u32 limit)
{
	return lrand48() % limit;
}

static void add_functions(struct profile *profile)
{
	*array_push(&profile->objects) =
		(struct object){ .path = strtab_intern(&profile->strings, "/bin/app") };
	for (u32 id = 0; id < NR_FUNCTIONS; id++) {
		__cleanup_free char *name =
			xasprintf("module%u::Class%u::method_%x()", get_random_below(40),
				  get_random_below(900), id);

		*array_push(&profile->frames) =
			(struct frame){ .name = strtab_intern(&profile->strings, name) };
		for (u32 i = 0; i < NR_CALLEES; i++)
			callees[id][i] =
				i + NR_CALLEES * get_random_below(NR_FUNCTIONS / NR_CALLEES);
	}
}

static u32 add_random_call(struct profile *profile, u32 parent)
{
	u32 callee_index = get_random_below(NR_CALLEES), *child = &children[parent][callee_index];

	if (!*child) {
		struct stack stack = { parent,
				       callees[profile->stacks.items[parent].frame][callee_index] };

		*child = profile->stacks.count;
		depths[*child] = depths[parent] + 1;
		*array_push(&profile->stacks) = stack;
	}
	return *child;
}

static void add_stacks(struct profile *profile)
{
	for (u32 count = 0; count < NR_STACKS;) {
		u32 stack = get_random_below(profile->stacks.count),
		    frames_to_add = 1 + get_random_below(MAX_NEW_FRAMES);

		for (; (frames_to_add || depths[stack] < MIN_DEPTH) && depths[stack] < MAX_DEPTH;
		     frames_to_add -= !!frames_to_add)
			stack = add_random_call(profile, stack);
		if (!is_leaf[stack])
			leaves[count++] = stack;
		is_leaf[stack] = true;
	}
}

/* As in a real recording, samples come in per-CPU batches, at random offsets in a period. */
static void add_samples(struct recording_writer *writer)
{
	const u32 period = NSEC_PER_SEC / FREQUENCY, batch_size = 250;
	struct sample sample = { .weight = period };

	for (u32 i = 0; i < NR_SAMPLES; i++) {
		sample.cpu = i / batch_size % NR_SIMULATED_CPUS;
		sample.time =
			(u64)(i / batch_size / NR_SIMULATED_CPUS * batch_size + i % batch_size) *
				period +
			get_random_below(period);
		sample.stack = leaves[i < NR_STACKS ? i : get_random_below(NR_STACKS)];
		sample.context = get_random_below(4) ? CONTEXT_USER : CONTEXT_KERNEL;
		if (!get_random_below(4))
			sample.thread = get_random_below(NR_THREADS);
		recording_writer_add(writer, &sample, 1);
	}
}

int main(void)
{
	struct recording_writer *writer;
	struct profile profile;

	srand48(1);
	profile_init(&profile);
	profile.end_time = NR_SAMPLES / NR_SIMULATED_CPUS * (NSEC_PER_SEC / FREQUENCY);
	*array_push(&profile.events) = (struct event){
		.name = strtab_intern(&profile.strings, "cpu-clock"),
		.unit = UNIT_NANOSECONDS,
		.frequency = FREQUENCY,
		.nr_triggered = NR_SAMPLES,
	};
	for (u32 id = 0; id < NR_THREADS; id++)
		*array_push(&profile.threads) =
			(struct thread){ 100 + id / 8, 100 + id,
					 strtab_intern(&profile.strings, "app") };
	add_functions(&profile);
	add_stacks(&profile);
	writer = recording_writer_create(STDOUT_FILENO, &profile);
	add_samples(writer);
	if (!recording_writer_finish(writer))
		return EXIT_SUCCESS;
	print_notice("%s", error_get_message());
	return EXIT_FAILURE;
}
