/* SPDX-License-Identifier: GPL-2.0-or-later */
/* State and functions shared by the source files of the TUI. */
#ifndef VIEWS_TUI_INTERNAL_H
#define VIEWS_TUI_INTERNAL_H

#include "views/tui/tui.h"
#include "views/report/table.h"
#include "views/name_search.h"
#include "analysis/stack_tree.h"
#include "views/tui/terminal.h"

#define BODY_TOP 2 /* number of header lines above a screen's body */
#define BODY_HEIGHT MAX(LINES - BODY_TOP - 1, 1)
#define MAX_SEARCH_INPUT 256

/* The item under the cursor. Strings are escaped for display, and NULL if unknown. */
struct tui_cursor_target {
	const char *symbol;
	const char *object;
	enum sort_key thread_key; /* SORT_COMM, SORT_PID, SORT_TID, or NR_SORT_KEYS for none */
	u32 thread; /* PID, TID or string id of the command name, according to @thread_key */
};

/* The operations of a screen: the table or the flame graph. */
struct tui_screen {
	const char *hints; /* key summary for the bottom line */
	/* Builds the screen's state from @selection, which is valid only during the call. */
	void (*build)(struct tui *tui, const struct selection *selection);
	/* Frees what build() allocated. */
	void (*release)(struct tui *tui);
	void (*draw)(struct tui *tui);
	/* Returns whether the screen handled @key. */
	bool (*handle_key)(struct tui *tui, int key);
	struct tui_cursor_target (*get_cursor_target)(const struct tui *tui);
};

extern const struct tui_screen table_screen;
extern const struct tui_screen flame_screen;

/*
 * Returns the path hash of the child @name of the path @parent. Table lines and flame graph frames
 * are identified by path hashes, which remain valid across tui_update().
 */
u64 tui_hash_path(u64 parent, const char *name);

struct table_state {
	struct report_table report;
	ARRAY(struct table_line {
		const struct ranking_row *row;
		u64 path; /* hash from tui_hash_path() */
		u64 weight; /* call graph lines only */
		u32 label; /* call graph lines only */
		u32 indent; /* columns; 0 for the row's own line, nonzero for call graph lines */
		char marker; /* '+' if collapsed, '-' if expanded, ' ' if not expandable */
		bool is_elided; /* see struct graph_line */
	})
	lines;
	ARRAY(u64) toggled_paths; /* paths whose expansion is the opposite of their default */
	bool expand_all; /* rows of at least graph_min_percent are expanded by default */
	int column_widths[NR_SORT_KEYS];
	struct scroller scroller;
	u64 cursor_path;
};

struct flame_state {
	struct stack_tree stacks;
	ARRAY(struct flame_cell {
		u32 node;
		int depth;
		int x;
		int width;
	})
	cells; /* visible frames, by increasing depth and then from left to right */
	u32 zoom_node;
	u32 cursor_node;
	u64 zoom_path; /* path hash that restores @zoom_node after a rebuild */
	u64 cursor_path; /* path hash that restores @cursor_node after a rebuild */
	int bottom_depth; /* lowest visible depth */
	bool is_reversed; /* stacks are merged from the leaf end */
	bool *label_matches; /* for each label, whether it matches the search */
	u64 *matched_weights; /* for each node, the weight of its stacks that contain a match */
};

/* Scrollable text that replaces the screen's body. A zeroed pager is closed. */
struct pager {
	ARRAY(char *) lines;
	struct scroller scroller;
};

/* Replaces the contents of @pager with a copy of @text. */
void pager_open(struct pager *pager, const char *text);
void pager_close(struct pager *pager);
void pager_draw(struct pager *pager);
/* Scrolls @pager, or closes it if @key is q, Escape or Enter. */
void pager_handle_key(struct pager *pager, int key);

/* The filter that selects the displayed samples. */
struct zoom {
	enum sort_key thread_key; /* see struct tui_cursor_target */
	u32 thread;
	char *object; /* object name escaped for display, or NULL */
	bool kernel;
};

struct tui {
	const struct selection *selection;
	struct report_options options;
	const char *extra_help;
	size_t event_index; /* index of the displayed event in @selection->events */
	struct selected_event shown_event; /* the displayed event, with the totals of the zoom */
	struct zoom zoom;
	struct name_search search;
	bool is_editing_search;
	char search_input[MAX_SEARCH_INPUT];
	char *status;
	char *message;
	const struct tui_screen *screen;
	struct table_state table;
	struct flame_state flame;
	struct pager pager;
};

/* Opens the pager with the annotation of the function under the cursor. */
void tui_annotate(struct tui *tui);

/*
 * Sets @filtered to a shallow copy of the selection with only the displayed event and the samples
 * that pass the zoom, and updates @tui->shown_event. Release @filtered with zoom_release().
 */
void zoom_filter_selection(struct tui *tui, struct selection *filtered);
/* Frees the samples of @filtered if zoom_filter_selection() copied them. */
void zoom_release(const struct tui *tui, struct selection *filtered);
/* Handles @key if it is a zoom key. Returns whether the zoom changed. */
bool zoom_handle_key(struct tui *tui, int key);
/* Appends a description of the zoom to @text, such as ", thread 12". */
void zoom_describe(const struct tui *tui, char **text);

#endif
