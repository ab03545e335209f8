/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rankings: the samples of one event, aggregated into rows by sort keys, with each row's call tree
 * nodes.
 */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "analysis/call_tree.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_CONTEXT,
	SORT_CGROUP,
	NR_SAMPLE_KEYS, /* earlier keys describe a sample, and later keys a frame */
	SORT_DSO = NR_SAMPLE_KEYS,
	SORT_SYMBOL,
	SORT_SRCLINE,
	NR_SORT_KEYS
};

#define SORT_BIT(key) (1U << (key))

/* A sample's value for each key that is in use, and 0 for the others. */
struct ranking_group {
	u32 values[NR_SAMPLE_KEYS];
};

struct ranking_row {
	u32 group; /* index in ranking.groups; its call tree node is @group + 1 */
	u32 label; /* id of a label with only the fields that the sort keys select */
	u64 self;
	u64 total; /* inclusive weight; a recursive stack counts once */
	u64 sample_count; /* number of samples in @self */
	u32 first_site; /* first node of the list in ranking.next_site */
	u32 traversal_index; /* index in traversal order: callers first, and siblings by name */
};

struct ranking {
	const struct profile *profile;
	u32 keys; /* mask of SORT_BIT() values */
	bool children; /* rank by inclusive weight, as perf's --children does */
	struct tree tree;
	ARRAY(struct ranking_group) groups;
	struct hash_index group_index;
	ARRAY(struct ranking_row) rows; /* sorted by descending weight */
	/*
	 * Links of each row's list of sites, indexed by node. The sites are the nodes that
	 * contribute the row's weight: with @children, those where a stack first enters the row,
	 * and otherwise those where a stack ends in it.
	 */
	u32 *next_site;
};

/*
 * Aggregates the samples of @event by @keys, a mask of SORT_BIT() values. @children is ignored
 * unless @keys includes a frame key.
 */
void ranking_init(struct ranking *ranking, const struct profile *profile, u32 event, u32 keys,
		  bool children);
void ranking_deinit(struct ranking *ranking);

static inline u64 ranking_get_weight(const struct ranking *ranking, const struct ranking_row *row)
{
	return ranking->children ? row->total : row->self;
}

static inline u64 ranking_get_total(const struct ranking *ranking)
{
	return ranking->tree.nodes.items[0].total;
}

#endif
