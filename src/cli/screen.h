/*
 * screen.h - a terminal with a line editor at its foot, on the main loop.
 *
 *	printed text    scrolls away, and stays
 *	the preview     is replaced as it changes, and leaves no trace
 *	the prompt      with the line that readline edits
 *
 * Readline's state is global, so a process has at most one Screen. Text may hold escapes
 * for styles, and must hold no other.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct Screen Screen;

/* Gets a line, which has line ends in it if it was pasted; or NULL for Ctrl-D. */
typedef void ScreenLine(const char *line, void *data);

Screen *screen_new(ScreenLine *on_line, void *data);
void screen_free(Screen *screen);

/* text ends with a line end. Neither shows its effect in full before screen_draw(). */
void screen_print(Screen *screen, const char *text);
void screen_set_prompt(Screen *screen, const char *prompt);

/* Shows as many of preview's last lines as fit, and the prompt. */
void screen_draw(Screen *screen, const char *preview);

/* Adds a line to those that the arrow keys bring back. */
void screen_remember(Screen *screen, const char *line);

bool screen_has_typing(const Screen *screen);
void screen_clear_typing(Screen *screen);

/* For SIGWINCH; and for SIGTSTP, which returns once the process is continued. */
void screen_resize(Screen *screen);
void screen_suspend(Screen *screen);
