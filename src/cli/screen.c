#include "cli/screen.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <glib-unix.h>
#include <readline/history.h>
#include <readline/readline.h>

#include "base/text.h"
#include "cli/cli.h"

#define MOST_HISTORY 1000

struct Screen {
	ScreenLine *on_line;
	void *data;
	guint keyboard;
	char *prompt;
	bool editing;  /* readline has the terminal */
	bool drawn;    /* its line is on the screen */
	int rows;      /* of the preview above that */
	bool finished; /* readline has handed over line */
	char *line;
};

/* Readline's callbacks take no pointer. */
static Screen *the_screen;

/* Leaves the cursor where the preview began. */
static void
erase(Screen *screen)
{
	if (screen->drawn)
		rl_clear_visible_line();
	if (screen->rows)
		printf("\033[%dA\033[J", screen->rows);
	screen->drawn = false;
	screen->rows = 0;
}

/* text as rows of at most width columns, so that we know how many there are to erase. */
static GPtrArray *
wrap(const char *text, int width)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
	const char *start = text, *at = text;
	for (int used = 0; *at;) {
		if (*at == '\033') {
			at += strcspn(at, "m");
			at += *at != '\0';
			continue;
		}
		gunichar letter = g_utf8_get_char(at);
		int columns = *at == '\t'           ? 8 - used % 8
		    : g_unichar_iszerowidth(letter) ? 0
		                                    : 1 + g_unichar_iswide(letter);
		if (*at != '\n' && (!used || used + columns <= width)) {
			used += columns;
			at = g_utf8_next_char(at);
			continue;
		}
		g_ptr_array_add(rows, g_strndup(start, at - start));
		start = at += *at == '\n';
		used = 0;
	}
	if (*start)
		g_ptr_array_add(rows, g_strdup(start));
	return rows;
}

static void
on_finished(char *line)
{
	rl_callback_handler_remove();
	the_screen->editing = the_screen->drawn = false;
	the_screen->finished = true;
	the_screen->line = line;
}

void
screen_draw(Screen *screen, const char *preview)
{
	erase(screen);
	int height = 0, width = 0;
	rl_get_screen_size(&height, &width);
	g_autofree char *typed =
	    g_utf8_make_valid(screen->editing ? rl_line_buffer : "", -1);
	g_autofree char *line = g_strconcat(screen->prompt, typed, " ", NULL);
	g_autoptr(GPtrArray) rows = wrap(preview, width - 1),
	                     taken = wrap(line, width - 1);

	/* A row that has scrolled off could not be erased. */
	screen->rows = MIN((int)rows->len, MAX(height - (int)taken->len - 2, 0));
	for (guint i = rows->len - screen->rows; i < rows->len; i++)
		printf("%s\n", (const char *)rows->pdata[i]);
	fputs(screen->rows ? cli_style(STYLE_PLAIN) : "", stdout);
	if (screen->editing)
		rl_forced_update_display();
	else
		rl_callback_handler_install(screen->prompt, on_finished);
	screen->editing = screen->drawn = true;
	fflush(stdout);
}

/* Before a key that may move the line, the preview goes, or it would be left behind. */
static int
read_key(FILE *stream)
{
	int key = rl_getc(stream);
	if (the_screen->rows && key > 0 && strchr("\r\n\004\014\017", key))
		screen_draw(the_screen, "");
	return key;
}

static gboolean
on_key(G_GNUC_UNUSED int fd, GIOCondition condition, void *data)
{
	Screen *screen = data;
	if (condition & (G_IO_HUP | G_IO_ERR)) {
		screen->keyboard = 0;
		raise(SIGHUP);
		return G_SOURCE_REMOVE;
	}
	rl_callback_read_char();
	if (!screen->finished)
		return G_SOURCE_CONTINUE;
	screen->finished = false;
	g_autofree char *raw = g_steal_pointer(&screen->line);
	g_autofree char *line =
	    raw ? g_strchomp(text_decode(raw, strlen(raw), NULL)) : NULL;
	screen->on_line(line, screen->data);
	return G_SOURCE_CONTINUE;
}

Screen *
screen_new(ScreenLine *on_line, void *data)
{
	Screen *screen = the_screen = g_new(Screen, 1);
	*screen = (Screen){ .on_line = on_line, .data = data, .prompt = g_strdup("> ") };
	screen->keyboard =
	    g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_key, screen);
	rl_readline_name = "nightdesk";
	rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
	rl_inhibit_completion = 1;
	rl_getc_function = read_key;
	rl_variable_bind("enable-bracketed-paste", "on");
	rl_variable_bind("enable-active-region", "off");
	rl_initialize();
	stifle_history(MOST_HISTORY);
	return screen;
}

void
screen_free(Screen *screen)
{
	erase(screen);
	if (screen->editing)
		rl_callback_handler_remove();
	fflush(stdout);
	g_clear_handle_id(&screen->keyboard, g_source_remove);
	g_free(screen->prompt);
	g_clear_pointer(&the_screen, g_free);
}

void
screen_print(Screen *screen, const char *text)
{
	erase(screen);
	fputs(text, stdout);
}

void
screen_set_prompt(Screen *screen, const char *prompt)
{
	erase(screen);
	g_free(screen->prompt);
	screen->prompt = g_strdup(prompt);
	rl_set_prompt(prompt);
}

void
screen_remember(G_GNUC_UNUSED Screen *screen, const char *line)
{
	const HIST_ENTRY *last = history_get(history_base + history_length - 1);
	if (*line && !(last && g_str_equal(last->line, line)))
		add_history(line);
	using_history();
}

bool
screen_has_typing(const Screen *screen)
{
	return screen->editing && rl_end > 0;
}

void
screen_clear_typing(Screen *screen)
{
	/* These may redraw the line, so it is erased after them. */
	rl_callback_sigcleanup();
	rl_free_line_state();
	erase(screen);
	rl_callback_handler_remove();
	screen->editing = false;
}

void
screen_resize(Screen *screen)
{
	erase(screen);
	rl_reset_screen_size();
}

void
screen_suspend(Screen *screen)
{
	erase(screen);
	rl_deprep_terminal();
	fflush(stdout);
	raise(SIGSTOP);
	rl_prep_terminal(1);
	rl_reset_screen_size();
}
