/*
 * charset.h - text that others wrote, in the charset that they declared.
 *
 * Nothing is guessed. A BOM says what the bytes are; else the label does, read as
 * browsers read it; else they are UTF-8.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct {
	char *text;   /* as text_decode() gives it */
	char *remark; /* for the reader, if bytes were replaced; else NULL */
} Decoded;

/* label may be NULL. */
Decoded charset_decode(const void *bytes, size_t size, const char *label);
Decoded charset_decode_bytes(GBytes *bytes, const char *label);

void decoded_clear(Decoded *decoded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decoded, decoded_clear)

/* The charset= of a Content-Type, or NULL. */
char *charset_of_type(const char *type);

/* Whether bytes are meant as text: they have a BOM, or no NUL near their start. */
bool charset_is_text(GBytes *bytes);
