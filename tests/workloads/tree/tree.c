// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * tree SHAPE user|syscall WARM_UP_CALLS CALLS: runs random paths through a generated call graph,
 * and prints the nanoseconds that the CALLS paths after the warm-up took.
 */
#include <stdio.h>
#include <string.h>

#include "tree.h"
#include "window.h"

#define MAX_DEPTH 104

struct shape {
	const char *name;
	int depth;
	void (*change_path)(int depth);
};

bool makes_syscalls;
static unsigned char path[MAX_DEPTH + 1];

static unsigned int get_random(void)
{
	static unsigned long state = 1;

	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return state >> 33;
}

static void keep_path(int depth)
{
}

static void select_one_of_4096_paths(int depth)
{
	unsigned int bits = get_random();

	for (int i = 0; i < 12; i++)
		path[2 * i + 1] = bits >> i & 1;
}

/* Each call changes 5/8 as often as its callee, so outer calls change slowly, as in a compiler. */
static void change_inner_calls(int depth)
{
	do
		path[--depth] = get_random() % 12;
	while (depth && get_random() % 8 < 5);
}

static void change_all_calls(int depth)
{
	while (depth)
		path[--depth] = get_random() % 12;
}

static const struct shape shapes[] = {
	{ "hot-loop", 26, keep_path },
	{ "repeating", 26, select_one_of_4096_paths },
	{ "mostly-new", 26, change_inner_calls },
	{ "deep", MAX_DEPTH, change_inner_calls },
	{ "all-new", 26, change_all_calls },
	{},
};

static void run_paths(const struct shape *shape, long call_count)
{
	while (call_count--) {
		shape->change_path(shape->depth);
		call_root(path);
	}
}

int main(int argc, char **argv)
{
	const struct shape *shape = shapes;
	long start;

	while (argc == 5 && shape->name && strcmp(shape->name, argv[1]))
		shape++;
	if (argc != 5 || !shape->name)
		return 2;
	makes_syscalls = !strcmp(argv[2], "syscall");
	path[shape->depth] = END_OF_PATH;
	run_paths(shape, parse_number(argv[3]));
	start = mark_window();
	run_paths(shape, parse_number(argv[4]));
	printf("%ld\n", mark_window() - start);
	return 0;
}
