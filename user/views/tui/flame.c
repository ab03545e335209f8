// SPDX-License-Identifier: GPL-2.0-or-later
/* The TUI's flame graph screen, drawn in character cells. */
#include "views/tui/internal.h"

#include <math.h>

#include "base/text.h"
#include "views/heading.h"

/* The last line of the body describes the frame under the cursor. */
#define FRAMES_HEIGHT MAX(BODY_HEIGHT - 1, 1)

static u64 hash_child_path(const struct tree *tree, u64 parent, u32 node)
{
	u32 label = tree->nodes.items[node].label;

	return tui_hash_path(tui_hash_path(parent, label_get_name(&tree->labels, label)),
			     label_get_object(&tree->labels, label));
}

/*
 * Returns an allocated array with the path hash of each node. This is expensive, so callers skip it
 * while the zoom and the cursor are both at the root.
 */
static u64 *compute_path_hashes(const struct tree *tree)
{
	u64 *paths = XCNEWVEC(u64, tree->nodes.count);

	for (u32 id = 1; id < tree->nodes.count; id++)
		paths[id] = hash_child_path(tree, paths[tree->nodes.items[id].parent], id);
	return paths;
}

static void restore_cursor_and_zoom(struct flame_state *flame)
{
	const struct tree *tree = &flame->stacks.tree;
	__cleanup_free u64 *paths = NULL;

	flame->zoom_node = flame->cursor_node = 0;
	if (!flame->zoom_path && !flame->cursor_path)
		return;
	paths = compute_path_hashes(tree);
	for (u32 id = 1; id < tree->nodes.count; id++) {
		if (paths[id] == flame->zoom_path)
			flame->zoom_node = id;
		if (paths[id] == flame->cursor_path)
			flame->cursor_node = id;
	}
}

static void save_cursor_and_zoom(struct flame_state *flame)
{
	__cleanup_free u64 *paths = flame->zoom_node || flame->cursor_node ?
					    compute_path_hashes(&flame->stacks.tree) :
					    NULL;

	flame->zoom_path = paths ? paths[flame->zoom_node] : 0;
	flame->cursor_path = paths ? paths[flame->cursor_node] : 0;
}

static void find_matches(struct tui *tui)
{
	struct flame_state *flame = &tui->flame;
	const struct tree *tree = &flame->stacks.tree;
	__cleanup_free bool *is_in_match = XCNEWVEC(bool, tree->nodes.count);

	flame->label_matches = XCNEWVEC(bool, tree->labels.entries.count);
	flame->matched_weights = XCNEWVEC(u64, tree->nodes.count);
	if (!tui->search.query)
		return;
	array_for_each(node, &tree->nodes)
		flame->label_matches[node->label] = node->label != 0;
	for (u32 id = 1; id < tree->labels.entries.count; id++) {
		if (flame->label_matches[id])
			name_search_scan_name(&tui->search, label_get_name(&tree->labels, id));
	}
	for (u32 id = 1; id < tree->labels.entries.count; id++)
		flame->label_matches[id] &=
			name_search_matches(&tui->search, label_get_name(&tree->labels, id));
	for (u32 id = 1; id < tree->nodes.count; id++) {
		const struct tree_node *node = &tree->nodes.items[id];

		is_in_match[id] = is_in_match[node->parent] || flame->label_matches[node->label];
		flame->matched_weights[id] = is_in_match[id] ? node->self : 0;
	}
	for (u32 id = tree->nodes.count - 1; id; id--)
		flame->matched_weights[tree->nodes.items[id].parent] += flame->matched_weights[id];
}

static void build_flame_screen(struct tui *tui, const struct selection *selection)
{
	struct flame_state *flame = &tui->flame;

	/* This cannot fail with the default options. */
	stack_tree_build(&flame->stacks, &selection->profile, tui->shown_event.id,
			 &(struct stack_tree_options){}, NULL, NULL);
	if (flame->is_reversed)
		tree_reverse(&flame->stacks.tree);
	restore_cursor_and_zoom(flame);
	find_matches(tui);
}

static void release_flame_screen(struct tui *tui)
{
	struct flame_state *flame = &tui->flame;

	save_cursor_and_zoom(flame);
	free(flame->matched_weights);
	free(flame->label_matches);
	array_deinit(&flame->cells);
	stack_tree_deinit(&flame->stacks);
}

static int compare_nodes(const void *a, const void *b, void *context)
{
	const struct tree_node *nodes = context;

	return COMPARE(nodes[*(const u32 *)b].total, nodes[*(const u32 *)a].total) ?:
		       COMPARE(*(const u32 *)a, *(const u32 *)b);
}

/*
 * Adds cells for the children of @parent, at @scale columns per unit of weight. They are sorted
 * heaviest first, so that frames narrower than a column leave no gaps between the others.
 */
static void lay_out_children(struct flame_state *flame, struct flame_cell parent, double scale)
{
	struct tree_node *nodes = flame->stacks.tree.nodes.items;
	ARRAY(u32) children = {};
	int x = parent.x, end;
	u64 weight = 0;

	for (u32 id = nodes[parent.node].first_child; id; id = nodes[id].next_sibling) {
		if ((double)nodes[id].total * scale >= 0.5)
			*array_push(&children) = id;
	}
	if (children.count)
		qsort_r(children.items, children.count, sizeof(u32), compare_nodes, nodes);
	array_for_each(child, &children) {
		weight += nodes[*child].total;
		end = parent.x + MIN((int)lround((double)weight * scale), parent.width);
		if (end > x)
			*array_push(&flame->cells) =
				(struct flame_cell){ *child, parent.depth + 1, x, end - x };
		x = end;
	}
	array_deinit(&children);
}

/*
 * Computes the visible cells and returns the cursor's cell. If the cursor's frame is no longer
 * visible, moves the cursor to the zoomed frame.
 */
static const struct flame_cell *lay_out_cells(struct flame_state *flame)
{
	const struct tree_node *nodes = flame->stacks.tree.nodes.items;
	double scale = COLS / (double)MAX(nodes[flame->zoom_node].total, 1);
	int depth = 0;

	for (u32 id = flame->zoom_node; id; id = nodes[id].parent)
		depth++;
	flame->cells.count = 0;
	array_reserve(&flame->cells, (size_t)depth + 1);
	flame->cells.count = depth + 1;
	for (int id = flame->zoom_node, cell_depth = depth; cell_depth >= 0;
	     id = nodes[id].parent, cell_depth--)
		flame->cells.items[cell_depth] = (struct flame_cell){ id, cell_depth, 0, COLS };
	for (size_t i = depth; i < flame->cells.count; i++)
		lay_out_children(flame, flame->cells.items[i], scale);
	array_for_each(cell, &flame->cells) {
		if (cell->node == flame->cursor_node)
			return cell;
	}
	flame->cursor_node = flame->zoom_node;
	return &flame->cells.items[depth];
}

static const char *get_node_name(const struct tree *tree, u32 node)
{
	return node ? label_get_name(&tree->labels, tree->nodes.items[node].label) : "all";
}

static void draw_cell(const struct flame_state *flame, const struct flame_cell *cell)
{
	const struct tree *tree = &flame->stacks.tree;
	u32 label = tree->nodes.items[cell->node].label;
	int y = BODY_TOP + FRAMES_HEIGHT - 1 - (cell->depth - flame->bottom_depth);
	const char *name = get_node_name(tree, cell->node);
	attr_t style = terminal_get_frame_style(label_get_kind(&tree->labels, label),
						tui_hash_path(0, name) & 1);

	if (cell->depth < flame->bottom_depth || y < BODY_TOP)
		return;
	if (flame->label_matches[label])
		style = terminal_get_style(STYLE_MATCH);
	if (cell->node == flame->cursor_node)
		style = terminal_get_style(STYLE_CURSOR);
	terminal_put_text(y, cell->x, 1, style, "|");
	terminal_put_text(y, cell->x + 1, cell->width - 1, style, cell->width > 2 ? name : "");
	/* Without colors, fill the frame with underscores to show where it ends. */
	if (!terminal_get_frame_style(LABEL_USER, false) &&
	    (int)text_get_width(name) + 2 < cell->width)
		mvhline(y, cell->x + 2 + text_get_width(name), '_' | style,
			cell->width - 2 - text_get_width(name));
}

/*
 * Appends @zoomed_weight to @text as a percentage of the zoomed frame, if there is one and it is at
 * least as heavy, and @overall_weight as a percentage of the root.
 */
static void append_percentages(const struct flame_state *flame, char **text, u64 zoomed_weight,
			       u64 overall_weight)
{
	const struct tree_node *nodes = flame->stacks.tree.nodes.items;

	if (flame->zoom_node && zoomed_weight <= nodes[flame->zoom_node].total)
		text_append(text, "%.2f%% of zoom, ",
			    get_percent(zoomed_weight, nodes[flame->zoom_node].total));
	text_append(text, "%.2f%% of all", get_percent(overall_weight, nodes[0].total));
}

static void draw_details(const struct tui *tui)
{
	const struct flame_state *flame = &tui->flame;
	const struct tree *tree = &flame->stacks.tree;
	const struct tree_node *node = &tree->nodes.items[flame->cursor_node];
	__cleanup_free char *text = NULL;

	if (tui->search.query) {
		text_append(&text, "Matched ");
		append_percentages(flame, &text, flame->matched_weights[flame->zoom_node],
				   flame->matched_weights[0]);
		text_append(&text, " | ");
	}
	append_percentages(flame, &text, node->total, node->total);
	text_append(&text, "  %s", get_node_name(tree, flame->cursor_node));
	if (!(tui->selection->profile.missing_fields & MISSING_OBJECTS))
		text_append(&text, "  %s", label_get_object(&tree->labels, node->label));
	terminal_put_text(BODY_TOP + FRAMES_HEIGHT, 0, COLS, terminal_get_style(STYLE_TITLE), text);
}

static void draw_flame_screen(struct tui *tui)
{
	struct flame_state *flame = &tui->flame;
	int depth = lay_out_cells(flame)->depth;
	int row_count = flame->cells.items[flame->cells.count - 1].depth + 1;

	/* Keep the cursor in the lower half, so that the frames above it are visible. */
	flame->bottom_depth = MAX(MIN(flame->bottom_depth, depth), depth - FRAMES_HEIGHT / 2);
	flame->bottom_depth = MAX(MIN(flame->bottom_depth, row_count - FRAMES_HEIGHT), 0);
	array_for_each(cell, &flame->cells)
		draw_cell(flame, cell);
	draw_details(tui);
}

static void move_cursor(struct flame_state *flame, int key)
{
	const struct tree_node *nodes = flame->stacks.tree.nodes.items;
	const struct flame_cell *current_cell = lay_out_cells(flame);

	if (key == KEY_DOWN) {
		flame->cursor_node = nodes[current_cell->node].parent;
		return;
	}
	array_for_each(cell, &flame->cells) {
		if (key == KEY_UP ? cell->node && nodes[cell->node].parent == current_cell->node :
				    cell->depth == current_cell->depth &&
					    cell - current_cell == (key == KEY_LEFT ? -1 : 1)) {
			flame->cursor_node = cell->node;
			return;
		}
	}
}

static bool handle_flame_key(struct tui *tui, int key)
{
	struct flame_state *flame = &tui->flame;

	if (key == KEY_UP || key == KEY_DOWN || key == KEY_LEFT || key == KEY_RIGHT) {
		move_cursor(flame, key);
	} else if (key == KEY_PPAGE || key == KEY_NPAGE) {
		for (int i = 0; i < FRAMES_HEIGHT; i++)
			move_cursor(flame, key == KEY_PPAGE ? KEY_UP : KEY_DOWN);
	} else if (key == KEY_ENTER || key == '+') {
		flame->zoom_node = flame->cursor_node;
	} else if (key == KEY_HOME || (key == KEY_ESCAPE && flame->zoom_node)) {
		flame->zoom_node = 0;
		flame->cursor_node = key == KEY_HOME ? 0 : flame->cursor_node;
	} else if (key == 'g') {
		flame->is_reversed ^= true;
		flame->zoom_node = flame->cursor_node = 0;
		tui_update(tui);
	} else {
		return false;
	}
	return true;
}

static struct tui_cursor_target get_flame_cursor_target(const struct tui *tui)
{
	const struct profile *profile = &tui->selection->profile;
	const struct tree *tree = &tui->flame.stacks.tree;
	struct tui_cursor_target target = { .thread_key = NR_SORT_KEYS };
	u32 node = tui->flame.cursor_node, label = tree->nodes.items[node].label;

	if (label_get_kind(&tree->labels, label) != LABEL_THREAD) {
		target.symbol = label_get_name(&tree->labels, label);
		target.object = label_get_object(&tree->labels, label);
	}
	while (label_get_kind(&tree->labels, tree->nodes.items[node].label) != LABEL_THREAD)
		node = tree->nodes.items[node].parent;
	for (size_t i = 0; node && i < profile->threads.count; i++) {
		u32 comm = profile->threads.items[i].comm;
		__cleanup_free char *name =
			text_escape_unprintable(profile_get_comm(profile, comm));

		if (!strcmp(name, get_node_name(tree, node)))
			return (struct tui_cursor_target){ target.symbol, target.object, SORT_COMM,
							   comm };
	}
	return target;
}

const struct tui_screen flame_screen = {
	.hints = "Arrows move  Enter zoom  Esc back  g callers/callees  / search  v table  ? help",
	.build = build_flame_screen,
	.release = release_flame_screen,
	.draw = draw_flame_screen,
	.handle_key = handle_flame_key,
	.get_cursor_target = get_flame_cursor_target,
};
