/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Terminal input and output through curses. Exit and fatal signals both restore the terminal. */
#ifndef VIEWS_TUI_TERMINAL_H
#define VIEWS_TUI_TERMINAL_H

#define NCURSES_NOMACROS
#include <curses.h>

#include "analysis/labels.h"

#define KEY_ESCAPE 27
#define KEY_CONTROL(letter) ((letter) & 31)
#define KEY_HANGUP (KEY_MAX + 1)

enum style {
	STYLE_NORMAL,
	STYLE_BAR,
	STYLE_TITLE,
	STYLE_CURSOR,
	STYLE_DIM,
	STYLE_HOT,
	STYLE_WARNING,
	STYLE_MATCH,
	NR_STYLES
};

/*
 * Starts curses on standard output. Only one terminal can be open at a time. Keys are read from
 * /dev/tty, since standard input may be the profile. Returns 0, or -1 on failure.
 */
int terminal_open(void);
/* Restores the terminal. Does nothing unless this process has it open. */
void terminal_close(void);

/* Returns a descriptor that is readable when a key may be pending. */
int terminal_get_fd(void);

/*
 * Reads a key, and blocks if @wait. Returns a byte, a KEY_* code, KEY_HANGUP if the terminal hung
 * up, or ERR if no key is pending. Enter is always KEY_ENTER, and Backspace KEY_BACKSPACE.
 */
int terminal_read_key(bool wait);

attr_t terminal_get_style(enum style style);
/*
 * Returns the attributes of a flame graph frame of @kind, or A_NORMAL if colors are disabled. The
 * hues match the SVG output. Each has two shades, and @shade selects one.
 */
attr_t terminal_get_frame_style(enum label_kind kind, bool shade);

/* Writes @text, which must be printable, at (@y, @x), truncated or padded to @width columns. */
void terminal_put_text(int y, int x, int width, attr_t style, const char *text);

/* The cursor and scroll offsets of a list of lines. */
struct scroller {
	size_t cursor; /* index of the selected line */
	size_t top; /* index of the first visible line */
	size_t first_column; /* horizontal scroll offset */
};

/*
 * Moves @scroller according to @key, in a list of @line_count lines of which @height are visible.
 * Returns whether @key is a movement key.
 */
bool scroller_handle_key(struct scroller *scroller, int key, size_t line_count, size_t height);
/* Limits the cursor to @line_count lines, and scrolls it into the @height visible lines. */
void scroller_clamp(struct scroller *scroller, size_t line_count, size_t height);

#endif
