// SPDX-License-Identifier: GPL-2.0-or-later
/* Curses setup, colors, key input, scrolling, and terminal restoration on fatal signals. */
#include "views/tui/terminal.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "base/error.h"
#include "base/text.h"

#define ESCAPE_DELAY_MS 50
#define HORIZONTAL_SCROLL_COLUMNS 8
#define DEFAULT_COLOR (-1)

static const int fatal_signals[] = {
	SIGHUP,	 SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,
	SIGSEGV, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU
};

/* Terminal state. It is global because the signal handler needs it; curses state is global too. */
static struct {
	SCREEN *screen;
	FILE *input;
	bool uses_colors;
	struct termios saved_termios;
	char reset_sequence[256]; /* replaces endwin(), which is not async-signal-safe */
	size_t reset_length;
	sigset_t caught_signals; /* signals that have our handler installed */
	pid_t owner_pid; /* children inherit the handlers, but must not reset the terminal */
} terminal;

static void handle_fatal_signal(int signal_number)
{
	if (getpid() == terminal.owner_pid) {
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.saved_termios);
		(void)!write(STDOUT_FILENO, terminal.reset_sequence, terminal.reset_length);
	}
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

/*
 * Installs the handler for each fatal signal that has its default action. Must run before
 * newterm(), which would otherwise handle some of them by exiting with status 1.
 */
static void install_signal_handlers(void)
{
	sigemptyset(&terminal.caught_signals);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		struct sigaction old_action;

		if (sigaction(fatal_signals[i], NULL, &old_action) ||
		    old_action.sa_handler != SIG_DFL)
			continue;
		sigaddset(&terminal.caught_signals, fatal_signals[i]);
		signal(fatal_signals[i], handle_fatal_signal);
	}
}

static void build_reset_sequence(void)
{
	static const char *const capabilities[] = { "sgr0", "rmkx", "cnorm", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]) ?: "";
		size_t length = strcspn(sequence, "$"); /* omit any terminfo delay */

		if (length > sizeof(terminal.reset_sequence) - terminal.reset_length)
			continue;
		memcpy(terminal.reset_sequence + terminal.reset_length, sequence, length);
		terminal.reset_length += length;
	}
}

static short get_frame_color_pair(enum label_kind kind, bool shade)
{
	return NR_STYLES + 2 * kind + shade;
}

static void init_color_pairs(void)
{
	/*
	 * The foreground color and then the background, which has two shades with 256 colors.
	 * Threads have a dark background, so that the cursor is visible on them.
	 */
	static const struct {
		short colors_256[3];
		short colors_8[2];
	} palette[NR_LABEL_KINDS] = {
		[LABEL_USER] = { { 16, 214, 221 }, { COLOR_BLACK, COLOR_YELLOW } },
		[LABEL_KERNEL] = { { 16, 74, 153 }, { COLOR_BLACK, COLOR_CYAN } },
		[LABEL_JIT] = { { 16, 78, 151 }, { COLOR_BLACK, COLOR_GREEN } },
		[LABEL_INTERRUPT] = { { 16, 170, 176 }, { COLOR_BLACK, COLOR_MAGENTA } },
		[LABEL_TRUNCATED] = { { 231, 124, 124 }, { COLOR_WHITE, COLOR_RED } },
		[LABEL_THREAD] = { { 231, 239, 241 }, { DEFAULT_COLOR, DEFAULT_COLOR } },
	};
	bool has_256_colors = COLORS == 256;

	use_default_colors();
	init_pair(STYLE_HOT, COLOR_RED, DEFAULT_COLOR);
	init_pair(STYLE_WARNING, COLOR_RED, DEFAULT_COLOR);
	init_pair(STYLE_MATCH, has_256_colors ? 231 : COLOR_WHITE,
		  has_256_colors ? 56 : COLOR_BLUE);
	for (enum label_kind kind = LABEL_USER; kind < NR_LABEL_KINDS; kind++) {
		const short *pair =
			has_256_colors ? palette[kind].colors_256 : palette[kind].colors_8;

		init_pair(get_frame_color_pair(kind, false), pair[0], pair[1]);
		init_pair(get_frame_color_pair(kind, true), pair[0], pair[1 + has_256_colors]);
	}
}

static int start_screen(void)
{
	const char *no_color = getenv("NO_COLOR");

	terminal.screen = newterm(NULL, stdout, terminal.input);
	if (!terminal.screen || !tigetstr("cup"))
		return fail("unsupported terminal type '%s'", getenv("TERM") ?: "");
	build_reset_sequence();
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	terminal.uses_colors = has_colors() && !(no_color && *no_color) && start_color() == OK;
	if (terminal.uses_colors)
		init_color_pairs();
	return 0;
}

int terminal_open(void)
{
	if (tcgetattr(STDOUT_FILENO, &terminal.saved_termios))
		return fail("standard output is not a terminal");
	if (tcgetpgrp(STDOUT_FILENO) != getpgrp())
		return fail("cannot read keys: not in the terminal's foreground process group");
	terminal.input = fopen("/dev/tty", "re");
	if (!terminal.input)
		return fail("cannot open /dev/tty: %m");
	terminal.owner_pid = getpid();
	/* Restore the terminal if an allocation failure exits the process. */
	atexit(terminal_close);
	install_signal_handlers();
	if (!start_screen())
		return 0;
	terminal_close();
	return -1;
}

void terminal_close(void)
{
	if (getpid() != terminal.owner_pid)
		return;
	if (terminal.screen) {
		endwin();
		delscreen(terminal.screen);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		if (sigismember(&terminal.caught_signals, fatal_signals[i]))
			signal(fatal_signals[i], SIG_DFL);
	}
	fclose(terminal.input);
	memset(&terminal, 0, sizeof(terminal));
}

int terminal_get_fd(void)
{
	return fileno(terminal.input);
}

int terminal_read_key(bool wait)
{
	struct pollfd poll_fd = { terminal_get_fd() };
	int key;

	nodelay(stdscr, !wait);
	key = getch();
	if (key == ERR && poll(&poll_fd, 1, 0) > 0)
		return KEY_HANGUP;
	if (key == '\n' || key == '\r')
		return KEY_ENTER;
	return key == '\b' || key == 127 ? KEY_BACKSPACE : key;
}

attr_t terminal_get_style(enum style style)
{
	static const attr_t attributes[NR_STYLES] = {
		[STYLE_BAR] = A_REVERSE,
		[STYLE_TITLE] = A_BOLD,
		[STYLE_CURSOR] = A_REVERSE | A_BOLD,
		[STYLE_DIM] = A_DIM,
		[STYLE_WARNING] = A_BOLD,
		[STYLE_MATCH] = A_BOLD,
	};

	if (style == STYLE_MATCH && !terminal.uses_colors)
		return A_BOLD | A_UNDERLINE;
	return attributes[style] |
	       (terminal.uses_colors && style >= STYLE_HOT ? COLOR_PAIR(style) : 0);
}

attr_t terminal_get_frame_style(enum label_kind kind, bool shade)
{
	return terminal.uses_colors ? (attr_t)COLOR_PAIR(get_frame_color_pair(kind, shade)) :
				      A_NORMAL;
}

void terminal_put_text(int y, int x, int width, attr_t style, const char *text)
{
	width = MIN(width, COLS - x);
	if (width <= 0 || move(y, x) == ERR)
		return;
	attrset(style);
	hline(' ' | style, width);
	addnstr(text, text_get_prefix_length(text, width));
}

bool scroller_handle_key(struct scroller *scroller, int key, size_t line_count, size_t height)
{
	size_t step = key == KEY_UP || key == KEY_DOWN ? 1 : height;

	switch (key) {
	case KEY_UP:
	case KEY_PPAGE:
		scroller->cursor -= MIN(scroller->cursor, step);
		break;
	case KEY_DOWN:
	case KEY_NPAGE:
	case ' ':
		scroller->cursor += step;
		break;
	case KEY_HOME:
	case KEY_END:
		scroller->cursor = key == KEY_END ? line_count : 0;
		break;
	case KEY_LEFT:
		scroller->first_column -= MIN(scroller->first_column, HORIZONTAL_SCROLL_COLUMNS);
		break;
	case KEY_RIGHT:
		scroller->first_column += HORIZONTAL_SCROLL_COLUMNS;
		break;
	default:
		return false;
	}
	scroller_clamp(scroller, line_count, height);
	return true;
}

void scroller_clamp(struct scroller *scroller, size_t line_count, size_t height)
{
	scroller->cursor = MIN(scroller->cursor, line_count - !!line_count);
	scroller->top =
		MIN(scroller->top, MIN(scroller->cursor, line_count - MIN(line_count, height)));
	if (scroller->cursor >= scroller->top + height)
		scroller->top = scroller->cursor + 1 - height;
}
