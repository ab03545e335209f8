// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: generate_archive DIR. Fills DIR with a week of hourly recordings, using the daemon's
 * archive code. Four busy CPUs run 4,096 call chains of 30 frames, in five new processes per
 * second.
 */
#include "base/error.h"
#include "daemon/archive.h"

#define NR_HOURS (7 * 24)
#define NR_SIMULATED_CPUS 4
#define FREQUENCY 19
#define NR_CHAINS 4096
#define DEPTH 30
#define BRANCHING_LEVELS 12 /* outermost levels, in which the chains form a binary tree */
#define NR_FUNCTIONS 5000
#define PROCESSES_PER_SECOND 5
#define START_DATE_NS (1741564800 * NSEC_PER_SEC) /* 2025-03-10 */

static u32 leaves[NR_CHAINS];

static u32 add_call(struct profile *profile, u32 parent)
{
	*array_push(&profile->stacks) = (struct stack){ parent, lrand48() % NR_FUNCTIONS };
	return profile->stacks.count - 1;
}

static void add_program(struct profile *profile)
{
	*array_push(&profile->objects) =
		(struct object){ .path = strtab_intern(&profile->strings, "/bin/app") };
	for (u32 id = 0; id < NR_FUNCTIONS; id++) {
		__cleanup_free char *name = xasprintf("app::Service%u::handle_%x()", id % 90, id);

		*array_push(&profile->frames) =
			(struct frame){ 0, strtab_intern(&profile->strings, name), id * 512 + 40,
					id * 512 };
	}
	for (int level = 0; level < DEPTH; level++) {
		u32 chains_per_node = level < BRANCHING_LEVELS ? NR_CHAINS >> (level + 1) : 1;

		for (u32 i = 0; i < NR_CHAINS; i++)
			leaves[i] =
				i % chains_per_node ? leaves[i - 1] : add_call(profile, leaves[i]);
	}
}

static void add_one_second_batch(struct archive *archive, struct generation *generation, u64 second)
{
	const u64 period = NSEC_PER_SEC / FREQUENCY, start = (second + 1) * NSEC_PER_SEC;
	struct profile *profile = &generation->profile;
	struct batch batch __cleanup(batch_deinit) = {
		generation_get(generation),
		.event = { .frequency = FREQUENCY, .period = period },
		.start_time = start,
		.end_time = start + NSEC_PER_SEC,
		.date_offset = START_DATE_NS - NSEC_PER_SEC,
	};
	u32 first_thread = profile->threads.count, comm = strtab_intern(&profile->strings, "app");

	for (u32 pid = second * PROCESSES_PER_SECOND; pid < (second + 1) * PROCESSES_PER_SECOND;
	     pid++)
		*array_push(&profile->threads) = (struct thread){ pid, pid, comm };
	for (u32 i = 0; i < NR_SIMULATED_CPUS * FREQUENCY; i++) {
		*array_push(&batch.samples) =
			(struct sample){ start + i % FREQUENCY * period + lrand48() % period,
					 period, leaves[lrand48() % NR_CHAINS],
					 first_thread + lrand48() % PROCESSES_PER_SECOND,
					 i / FREQUENCY };
	}
	archive_add_batch(archive, &batch);
}

int main(int argc, char **argv)
{
	struct daemon_settings settings = { .directory = argv[1],
					    .max_size = UINT64_MAX,
					    .flush_interval = 10 * NSEC_PER_SEC };
	struct generation generation = { .refcount = 1 };
	struct store store;
	struct archive archive = { &store };

	if (argc != 2 || store_open(&store, &settings)) {
		print_notice("%s", argc == 2 ? error_get_message() : "expected one directory");
		return EXIT_FAILURE;
	}
	profile_init(&generation.profile);
	*array_push(&generation.profile.events) =
		(struct event){ strtab_intern(&generation.profile.strings, "cpu-clock"),
				UNIT_NANOSECONDS };
	add_program(&generation.profile);
	for (u64 hour = 0; hour < NR_HOURS; hour++) {
		generation.profile.threads.count = 0;
		for (u64 second = 0; second < 3600; second++)
			add_one_second_batch(&archive, &generation, hour * 3600 + second);
		archive_finish(&archive);
	}
	return archive.failing;
}
