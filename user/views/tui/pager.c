// SPDX-License-Identifier: GPL-2.0-or-later
/* The TUI's pager, which shows help, metadata and annotations. */
#include "views/tui/internal.h"

#include "base/text.h"

void pager_open(struct pager *pager, const char *text)
{
	pager_close(pager);
	do {
		size_t length = strcspn(text, "\n");
		__cleanup_free char *line = xstrndup(text, length);

		*array_push(&pager->lines) = text_escape_unprintable(line);
		text += length + !!text[length];
	} while (*text);
}

void pager_close(struct pager *pager)
{
	array_for_each(line, &pager->lines)
		free(*line);
	array_deinit(&pager->lines);
	pager->scroller = (struct scroller){};
}

/* Returns the number of valid scroll offsets. The pager's cursor is its first visible line. */
static size_t count_scroll_offsets(const struct pager *pager)
{
	return pager->lines.count - MIN(pager->lines.count, (size_t)BODY_HEIGHT) + 1;
}

void pager_draw(struct pager *pager)
{
	struct scroller *scroller = &pager->scroller;

	scroller_clamp(scroller, count_scroll_offsets(pager), BODY_HEIGHT);
	for (int y = 0; y < BODY_HEIGHT && scroller->cursor + y < pager->lines.count; y++) {
		const char *line = pager->lines.items[scroller->cursor + y];

		terminal_put_text(BODY_TOP + y, 0, COLS, A_NORMAL,
				  line + text_get_prefix_length(line, scroller->first_column));
	}
}

void pager_handle_key(struct pager *pager, int key)
{
	if (key == 'q' || key == KEY_ESCAPE || key == KEY_ENTER)
		pager_close(pager);
	else
		scroller_handle_key(&pager->scroller, key, count_scroll_offsets(pager),
				    BODY_HEIGHT);
}
