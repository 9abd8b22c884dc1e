/*
 * styled.h - text with styles, for terminals and chats.
 *
 * Lists, quotes and tables are laid out in the text itself. So it can be cut anywhere,
 * and still reads well where no style can be shown.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef enum {
	TEXT_BOLD = 1 << 0,
	TEXT_ITALIC = 1 << 1,
	TEXT_STRIKE = 1 << 2,
	TEXT_LINK = 1 << 3, /* the text is the address */
	TEXT_CODE = 1 << 4,
	TEXT_LISTING = 1 << 5, /* whole lines of fixed width, in no other style */
	TEXT_ANY_STYLE = (1 << 6) - 1,
} TextStyle;

typedef struct {
	GString *text;
	GString *styles; /* for each byte of text, a set of TextStyle */
} StyledText;

/* Literal text. */
StyledText *styled_new(const char *text);
StyledText *styled_from_markdown(const char *source);
void styled_free(StyledText *styled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StyledText, styled_free)

void styled_append(StyledText *styled, const char *text, unsigned styles);
void styled_append_slice(
    StyledText *styled, const StyledText *from, size_t start, size_t size);

/*
 * Ends lines between words, so that they fit in width columns. Code is left as it is, to
 * be copied, and so is a word that would fit no line.
 */
void styled_wrap(StyledText *styled, size_t width);

/* The end of the run from start on in which the styles among mask do not change. */
size_t styled_run_end(const StyledText *styled, size_t start, unsigned mask);

/* Calls write for each run of text in the same styles, and returns what it wrote. */
typedef void StyledWrite(GString *out, const char *text, unsigned styles);
char *styled_render(const StyledText *styled, StyledWrite *write);

/* Writers: with a terminal's escapes; and without any, but ~~ around what is struck out.
 */
StyledWrite styled_write_ansi, styled_write_plain;
