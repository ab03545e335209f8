// SPDX-License-Identifier: GPL-2.0-or-later
/* The TUI's annotation of the function under the cursor. */
#include "views/tui/internal.h"

#include "base/number_format.h"
#include "base/error.h"
#include "base/text.h"
#include "views/annotate/annotate.h"

static bool is_target_label(const struct labels *labels, u32 label,
			    const struct tui_cursor_target *target)
{
	return !strcmp(label_get_name(labels, label), target->symbol) &&
	       (!*target->object || !strcmp(label_get_object(labels, label), target->object));
}

/*
 * Prints the self weight of @target by source line or offset. This is the fallback when the
 * disassembly is unavailable, and needs only the recording.
 */
static void print_location_weights(FILE *out, const struct selection *filtered,
				   const struct tui_cursor_target *target)
{
	u32 sort_keys = SORT_BIT(SORT_DSO) | SORT_BIT(SORT_SYMBOL) | SORT_BIT(SORT_SRCLINE);
	struct ranking ranking __cleanup(ranking_deinit);
	const struct labels *labels = &ranking.tree.labels;
	u64 self = 0;

	ranking_init(&ranking, &filtered->profile, filtered->events.items[0].id, sort_keys, false);
	array_for_each(row, &ranking.rows)
		self += is_target_label(labels, row->label, target) ? row->self : 0;
	fprintf(out, "%s has a self weight of %.2f%%\n\n", target->symbol,
		get_percent(self, ranking_get_total(&ranking)));
	array_for_each(row, &ranking.rows) {
		if (is_target_label(labels, row->label, target))
			fprintf(out, "%7.2f%%  %s\n", get_percent(row->self, self),
				label_get_line(labels, row->label));
	}
}

/*
 * Prints the annotation of @target to @out. Returns an allocated error message if any matching
 * function cannot be annotated, or else NULL.
 */
static char *print_annotation(FILE *out, const struct selection *filtered,
			      const struct tui_cursor_target *target)
{
	struct annotate_options options = { .symbol = target->symbol,
					    .object = *target->object ? target->object : NULL,
					    .quiet = true };
	char *error_message = annotate_write(out, filtered, &options) ?
				      xasprintf("No disassembly: %s\n\n", error_get_message()) :
				      NULL;

	if (!ftell(out))
		print_location_weights(out, filtered, target);
	return error_message;
}

void tui_annotate(struct tui *tui)
{
	struct tui_cursor_target target = tui->screen->get_cursor_target(tui);
	__cleanup_free char *text = NULL, *pager_text = NULL;
	struct selection filtered;
	size_t size;
	FILE *out;

	if (!target.symbol || !*target.symbol ||
	    tui->selection->profile.missing_fields & MISSING_OBJECTS) {
		tui_show_message(tui, "No function under the cursor to annotate");
		return;
	}
	out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(BUFSIZ);
	zoom_filter_selection(tui, &filtered);
	pager_text = print_annotation(out, &filtered, &target);
	zoom_release(tui, &filtered);
	if (fclose(out))
		xmalloc_failed(BUFSIZ);
	text_append(&pager_text, "%s", text);
	pager_open(&tui->pager, pager_text);
	tui_repaint(tui);
}
