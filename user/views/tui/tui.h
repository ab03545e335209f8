/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The TUI: an interactive table whose rows expand into call graphs, and a flame graph. */
#ifndef VIEWS_TUI_TUI_H
#define VIEWS_TUI_TUI_H

#include "views/report/report.h"

enum {
	TUI_NO_KEY = -1,
	TUI_QUIT = -2,
};

struct tui;

/*
 * Opens the terminal and creates a TUI for @selection, which must outlive it. @extra_help has help
 * lines for the keys that the caller handles, and may be NULL. Returns NULL on failure.
 */
struct tui *tui_create(const struct selection *selection, const struct report_options *options,
		       const char *extra_help);
/* Restores the terminal and frees @tui, which may be NULL. */
void tui_destroy(struct tui *tui);

/* Runs the event loop until the user quits. */
void tui_run(struct tui *tui);

/* The functions below are for callers that run their own event loop. */

/* Returns a descriptor that is readable when a key may be pending. */
int tui_get_fd(const struct tui *tui);

/*
 * Handles pending keys without blocking. Returns the first key that the TUI does not handle, or
 * TUI_QUIT. If neither occurs, draws the screen and returns TUI_NO_KEY.
 */
int tui_process_keys(struct tui *tui);

/* Rebuilds the current screen after the selection's samples change. Preserves the cursor. */
void tui_update(struct tui *tui);

/* Forces a full redraw, for when other output such as a notice may have reached the terminal. */
void tui_repaint(struct tui *tui);

/* Sets the status @text at the right end of the title line. */
void tui_set_status(struct tui *tui, const char *text);

/* Shows a message on the bottom line until the next key press. */
void tui_show_message(struct tui *tui, const char *format, ...) __printf(2, 3);

#endif
