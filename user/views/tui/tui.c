// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The parts of the TUI that both screens share: header and bottom lines, search and key dispatch.
 */
#include "views/tui/internal.h"

#include <ctype.h>
#include <stdarg.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "base/text.h"
#include "views/heading.h"

static const char help_text[] =
	"Arrows, PgUp, PgDn  Move; Home and End go to the start and the end\n"
	"Enter, +            Expand or collapse a row or a branch; zoom to a frame\n"
	"e, E, C             Fully expand this row; expand all rows; collapse all rows\n"
	"g                   Show callers or callees\n"
	"o                   Sort rows by Children or by Self\n"
	"v                   Switch between the table and the flame graph\n"
	"/                   Search for text or a regular expression\n"
	"t, d, k             Zoom to this thread, this object or the kernel, and back\n"
	"Esc                 Clear the search, or else leave a zoom\n"
	"a                   Annotate this function\n"
	"Tab, Shift-Tab      Show the next or the previous event\n"
	"i                   Show the profile's metadata and quality\n"
	"q                   Quit\n";

u64 tui_hash_path(u64 parent, const char *name)
{
	return XXH3_64bits_withSeed(name, strlen(name), parent);
}

static void build_screen(struct tui *tui)
{
	struct selection filtered;

	zoom_filter_selection(tui, &filtered);
	tui->screen->build(tui, &filtered);
	zoom_release(tui, &filtered);
}

void tui_update(struct tui *tui)
{
	tui->screen->release(tui);
	build_screen(tui);
}

void tui_repaint(struct tui *tui)
{
	clearok(stdscr, true);
}

void tui_set_status(struct tui *tui, const char *text)
{
	free(tui->status);
	tui->status = text_escape_unprintable(text);
}

void tui_show_message(struct tui *tui, const char *format, ...)
{
	__cleanup_free char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	free(tui->message);
	tui->message = text_escape_unprintable(text);
}

struct tui *tui_create(const struct selection *selection, const struct report_options *options,
		       const char *extra_help)
{
	const struct profile *profile = &selection->profile;
	struct tui *tui = XCNEW(struct tui);

	*tui = (struct tui){
		.selection = selection,
		.options = *options,
		.extra_help = extra_help,
		.zoom.thread_key = NR_SORT_KEYS,
		.screen = &table_screen,
	};
	if (report_finalize_keys(&tui->options, profile) || terminal_open()) {
		free(tui);
		return NULL;
	}
	tui_set_status(tui, profile_get_metadata(profile, "target") ?: "");
	if (profile->warnings.count)
		tui_show_message(tui, "Warning: %s",
				 profile_get_string(profile, profile->warnings.items[0]));
	build_screen(tui);
	return tui;
}

void tui_destroy(struct tui *tui)
{
	if (!tui)
		return;
	terminal_close();
	tui->screen->release(tui);
	array_deinit(&tui->table.toggled_paths);
	pager_close(&tui->pager);
	name_search_set_query(&tui->search, "");
	free(tui->zoom.object);
	free(tui->message);
	free(tui->status);
	free(tui);
}

int tui_get_fd(const struct tui *tui)
{
	return terminal_get_fd();
}

static void draw_title(const struct tui *tui)
{
	const struct profile *profile = &tui->selection->profile;
	const struct event *event = &profile->events.items[tui->shown_event.id];
	__cleanup_free char *text = xstrdup(profile_get_event_name(profile, tui->shown_event.id));
	__cleanup_free char *weight = describe_weight(event, tui->shown_event.weight);
	__cleanup_free char *printable = NULL;
	int x;

	zoom_describe(tui, &text);
	if (tui->search.query)
		text_append(&text, ", search /%s/", tui->search.query);
	text_append(&text, ": 100%% is %s",
		    event->unit == UNIT_NANOSECONDS && !event->decimals ?
			    format_duration(tui->shown_event.weight).text :
			    weight);
	printable = text_escape_unprintable(text);
	terminal_put_text(0, 0, COLS, terminal_get_style(STYLE_BAR), printable);
	x = MAX(COLS - (int)text_get_width(tui->status), (int)text_get_width(printable) + 3);
	terminal_put_text(0, x, COLS, terminal_get_style(STYLE_BAR), tui->status);
}

static void draw_quality(const struct tui *tui)
{
	const struct quality *quality = &tui->shown_event.quality;
	__cleanup_free char *counters = quality_describe_counters(quality, false);
	__cleanup_free char *text = xstrdup(format_count(tui->shown_event.sample_count).text);

	if (tui->shown_event.sample_count != quality->samples)
		text_append(&text, " of %s", format_count(quality->samples).text);
	text_append(&text, " sample%s; %s", get_plural_suffix(quality->samples), counters);
	terminal_put_text(1, 0, COLS,
			  terminal_get_style(quality->lost ? STYLE_WARNING : STYLE_NORMAL), text);
}

static void draw_bottom_line(const struct tui *tui)
{
	__cleanup_free char *printable_input = text_escape_unprintable(tui->search_input);
	__cleanup_free char *prompt = xasprintf("Search: %s_", printable_input);
	const char *hints = tui->pager.lines.count ? "Arrows scroll  q back" : tui->screen->hints;
	const char *text = tui->is_editing_search ? prompt : tui->message;

	terminal_put_text(LINES - 1, 0, COLS, terminal_get_style(text ? STYLE_TITLE : STYLE_DIM),
			  text ?: hints);
}

static void draw_screen(struct tui *tui)
{
	erase();
	if (tui->pager.lines.count)
		pager_draw(&tui->pager);
	else
		tui->screen->draw(tui);
	draw_title(tui);
	draw_quality(tui);
	draw_bottom_line(tui);
	refresh();
}

static void set_search(struct tui *tui, const char *text)
{
	name_search_set_query(&tui->search, text);
	tui->table.scroller.cursor = tui->table.cursor_path = 0;
	tui_update(tui);
	if (!name_search_is_invalid(&tui->search))
		return;
	tui_show_message(tui, "'%s' is an invalid regular expression and matches no name", text);
	name_search_set_query(&tui->search, "");
	tui_update(tui);
}

static void edit_search_input(struct tui *tui, int key)
{
	char *input = tui->search_input;
	size_t length = strlen(input);

	tui->is_editing_search = key != KEY_ENTER && key != KEY_ESCAPE;
	if (key == KEY_ENTER) {
		set_search(tui, input);
	} else if (key == KEY_CONTROL('u')) {
		length = 0;
	} else if (key == KEY_BACKSPACE) {
		/* Delete one UTF-8 character: its continuation bytes and its first byte. */
		while (length && (input[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < MAX_SEARCH_INPUT) {
		input[length++] = key;
	}
	input[length] = '\0';
}

static void show_metadata(struct tui *tui)
{
	const struct profile *profile = &tui->selection->profile;
	struct heading heading __cleanup(heading_deinit) = {};
	__cleanup_free char *text = xstrdup("\n");

	heading_add_scope(&heading, tui->selection);
	heading_add(&heading, "Host", "%s", profile_get_metadata(profile, "host") ?: "");
	heading_add(&heading, "Kernel", "%s", profile_get_metadata(profile, "kernel") ?: "");
	heading_add(&heading, "CPU", "%s", profile_get_metadata(profile, "cpu") ?: "");
	heading_add_event(&heading, tui->selection, &tui->shown_event);
	heading_add_quality_causes(&heading, &tui->shown_event.quality);
	heading_add_notices(&heading, profile);
	heading_add_warnings(&heading, profile);
	array_for_each(line, &heading.lines)
		text_append(&text, "%-8s %s\n", line->key, line->text);
	pager_open(&tui->pager, text);
}

static void show_help(struct tui *tui)
{
	__cleanup_free char *text = concat("\n", help_text, tui->extra_help, NULL);

	pager_open(&tui->pager, text);
}

static void switch_screen(struct tui *tui)
{
	tui->screen->release(tui);
	tui->screen = tui->screen == &table_screen ? &flame_screen : &table_screen;
	build_screen(tui);
}

static void switch_event(struct tui *tui, bool forward)
{
	size_t event_count = tui->selection->events.count;

	tui->event_index = (tui->event_index + (forward ? 1 : event_count - 1)) % event_count;
	tui_update(tui);
}

static bool handle_common_key(struct tui *tui, int key)
{
	switch (key) {
	case '/':
		tui->is_editing_search = true;
		tui->search_input[0] = '\0';
		return true;
	case 'v':
		switch_screen(tui);
		return true;
	case '\t':
	case KEY_BTAB:
		switch_event(tui, key == '\t');
		return true;
	case 'a':
		tui_annotate(tui);
		return true;
	case 'i':
		show_metadata(tui);
		return true;
	case '?':
	case 'h':
	case KEY_F(1):
		show_help(tui);
		return true;
	case KEY_CONTROL('l'):
		tui_repaint(tui);
		return true;
	default:
		if (!zoom_handle_key(tui, key))
			return false;
		tui_update(tui);
		return true;
	}
}

/* Dispatches @key. Returns TUI_QUIT, @key if nothing handles it, or else TUI_NO_KEY. */
static int dispatch_key(struct tui *tui, int key)
{
	if (key == KEY_HANGUP)
		return TUI_QUIT;
	if (key == KEY_RESIZE || key == ERR)
		return TUI_NO_KEY;
	free(tui->message);
	tui->message = NULL;
	if (tui->is_editing_search)
		edit_search_input(tui, key);
	else if (tui->pager.lines.count)
		pager_handle_key(&tui->pager, key);
	else if (key == 'q')
		return TUI_QUIT;
	else if (key == KEY_ESCAPE && tui->search.query)
		set_search(tui, "");
	else if (!tui->screen->handle_key(tui, key) && !handle_common_key(tui, key))
		return key;
	return TUI_NO_KEY;
}

int tui_process_keys(struct tui *tui)
{
	for (int key; (key = terminal_read_key(false)) != ERR;) {
		int result = dispatch_key(tui, key);

		if (result != TUI_NO_KEY)
			return result;
	}
	draw_screen(tui);
	return TUI_NO_KEY;
}

void tui_run(struct tui *tui)
{
	for (int result = 0; result != TUI_QUIT;) {
		result = tui_process_keys(tui);
		if (result == TUI_NO_KEY)
			result = dispatch_key(tui, terminal_read_key(true));
	}
}
