/*
 * text.h - bytes into text, and text made fit for where it goes.
 *
 * Returned strings are the caller's.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* What `forget` puts in place of a text. */
#define REDACTED "(forgotten)"

#define NOT_UTF8                                                                         \
	"not UTF-8; save the file as UTF-8, not as UTF-16 (\"Unicode\") or Latin-1"

/*
 * UTF-8 without a BOM, with LF line ends. Bad bytes are replaced, and *bad_line
 * is the first line that had any, or 0. bad_line may be NULL.
 */
char *text_decode(const void *bytes, size_t size, int *bad_line);
char *text_decode_bytes(GBytes *bytes, int *bad_line);

/* Like text_decode(), but a bad byte is an error that starts with "name:LINE: ". */
char *text_decode_strict(GBytes *bytes, const char *name, GError **err);

/* Control and direction characters, but for LF and tab, spelled out as \u001b. */
char *text_plain(const char *text);

/* Plain text on one line, of at most max characters. */
char *text_line(const char *text, size_t max);

/* The columns that one line of text takes in a terminal. */
size_t text_width(const char *text);

/* About max bytes of text: its head, its tail, and a remark that names path, if any. */
char *text_clip(const char *text, size_t max, const char *path);

/* The line on which place lies in text, from 1. */
int text_line_number(const char *text, const char *place);

/* Whether bytes have no NUL, and so can be handled as a string. */
bool bytes_are_text(GBytes *bytes);

/* For g_ptr_array_sort(), on strings. */
int text_order(const void *a, const void *b);

bool text_is_blank(const char *text);

/* Whether word, in any letter case, is one of words, which have a space between them. */
bool text_is_among(const char *word, const char *words);

/* The first 32 hex digits of the SHA-256. */
char *text_digest(const void *bytes, size_t size);

/* The one of the NULL-terminated choices that word is a likely slip for, or NULL. */
const char *text_suggest(const char *word, const char *const *choices);
