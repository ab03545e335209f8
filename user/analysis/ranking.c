// SPDX-License-Identifier: GPL-2.0-or-later
/* Aggregation of a call tree into rows that are sorted by weight. */
#include "analysis/ranking.h"

struct ranking_group_key {
	const struct ranking *ranking;
	struct ranking_group group;
};

/* The row of a label in the current group, and how often the label occurs on the current path. */
struct label_state {
	u32 group_node;
	u32 row;
	u32 depth;
};

static bool is_group_equal(const void *data, u32 id)
{
	const struct ranking_group_key *key = data;

	return !memcmp(&key->ranking->groups.items[id], &key->group, sizeof(key->group));
}

static u32 get_group_node(void *context, const struct sample *sample)
{
	struct ranking *ranking = context;
	const struct thread *thread = &ranking->profile->threads.items[sample->thread];
	const u32 values[NR_SAMPLE_KEYS] = {
		[SORT_COMM] = thread->comm,
		[SORT_PID] = thread->pid,
		[SORT_TID] = thread->tid,
		[SORT_CPU] = sample->cpu,
		[SORT_CONTEXT] = sample->context & CONTEXT_MASK,
		[SORT_CGROUP] = thread->cgroup,
	};
	struct ranking_group_key key = { .ranking = ranking };
	u32 hash = 0, id;

	for (int i = 0; i < NR_SAMPLE_KEYS; i++) {
		if (ranking->keys & SORT_BIT(i)) {
			key.group.values[i] = values[i];
			hash = hash_u64_pair(hash, values[i]);
		}
	}
	id = hash_index_find(&ranking->group_index, hash, is_group_equal, &key);
	if (id == HASH_INDEX_NOT_FOUND) {
		id = tree_add_node(&ranking->tree, 0, 0) - 1;
		*array_push(&ranking->groups) = key.group;
		hash_index_add(&ranking->group_index, hash, id);
	}
	return id + 1;
}

/* Labels interrupt frames as kernel frames, so that a function has one row in either context. */
static u32 label_frame(void *context, enum label_kind kind, const char *name, const char *object)
{
	struct ranking *ranking = context;

	return labels_add(&ranking->tree.labels, kind == LABEL_INTERRUPT ? LABEL_KERNEL : kind,
			  name, object);
}

/* Returns an allocated array that maps each label to one with only the fields of the sort keys. */
static u32 *reduce_labels(struct ranking *ranking)
{
	bool by_symbol = ranking->keys & SORT_BIT(SORT_SYMBOL),
	     by_dso = ranking->keys & SORT_BIT(SORT_DSO);
	struct labels *labels = &ranking->tree.labels;
	size_t count = labels->entries.count;
	u32 *reduced = XNEWVEC(u32, count);

	for (u32 id = 0; id < count; id++) {
		struct label label = labels->entries.items[id];

		if (!by_symbol)
			label = (struct label){ 0, label.object, LABEL_USER, label.line };
		if (!by_dso)
			label.object = 0;
		reduced[id] = labels_intern(labels, label);
	}
	return reduced;
}

static void add_node_to_row(struct ranking *ranking, struct label_state *state, u32 id)
{
	const struct tree_node *node = &ranking->tree.nodes.items[id];
	struct ranking_row *row = &ranking->rows.items[state->row];
	bool is_outermost = !state->depth++;

	row->self += node->self;
	row->sample_count += node->sample_count;
	if (is_outermost)
		row->total += node->total;
	if (ranking->children ? is_outermost : node->self != 0) {
		ranking->next_site[id] = row->first_site;
		row->first_site = id;
	}
}

static void aggregate_rows(struct ranking *ranking)
{
	__cleanup_free u32 *reduced = reduce_labels(ranking);
	__cleanup_free struct label_state *states =
		XCNEWVEC(struct label_state, ranking->tree.labels.entries.count);
	struct tree_walk walk = {};
	u32 group_node = 0;

	while (tree_walk_next(&ranking->tree, &walk)) {
		u32 label = reduced[ranking->tree.nodes.items[walk.node].label];
		struct label_state *state = &states[label];

		if (walk.depth == 1) {
			group_node = walk.node;
			continue;
		}
		if (walk.leaving) {
			state->depth--;
			continue;
		}
		if (state->group_node != group_node) {
			*state = (struct label_state){ group_node, ranking->rows.count, 0 };
			*array_push(&ranking->rows) =
				(struct ranking_row){ .group = group_node - 1,
						      .label = label,
						      .traversal_index = state->row };
		}
		add_node_to_row(ranking, state, walk.node);
	}
}

static int compare_rows(const void *left, const void *right, void *ranking)
{
	const struct ranking_row *a = left, *b = right;

	return COMPARE(ranking_get_weight(ranking, b), ranking_get_weight(ranking, a)) ?:
		       COMPARE(a->traversal_index, b->traversal_index);
}

static void sort_rows(struct ranking *ranking)
{
	size_t row_count = 0;

	array_for_each(row, &ranking->rows) {
		if (ranking_get_weight(ranking, row))
			ranking->rows.items[row_count++] = *row;
	}
	ranking->rows.count = row_count;
	if (row_count)
		qsort_r(ranking->rows.items, row_count, sizeof(struct ranking_row), compare_rows,
			ranking);
}

void ranking_init(struct ranking *ranking, const struct profile *profile, u32 event, u32 keys,
		  bool children)
{
	struct tree_options options = {
		.event = event,
		.by_line = keys & SORT_BIT(SORT_SRCLINE),
		.context = ranking,
		.label_frame = label_frame,
		.get_group_node = get_group_node,
	};

	*ranking = (struct ranking){ .profile = profile, .keys = keys };
	ranking->children = children && keys >> NR_SAMPLE_KEYS;
	tree_init(&ranking->tree);
	hash_index_init(&ranking->group_index);
	tree_build(&ranking->tree, profile, &options);
	ranking->next_site = XNEWVEC(u32, ranking->tree.nodes.count);
	aggregate_rows(ranking);
	sort_rows(ranking);
}

void ranking_deinit(struct ranking *ranking)
{
	free(ranking->next_site);
	array_deinit(&ranking->rows);
	hash_index_deinit(&ranking->group_index);
	array_deinit(&ranking->groups);
	tree_deinit(&ranking->tree);
}
