/*
 * note.h - the one file format: Markdown with optional YAML front matter.
 *
 * Front matter is read as people type it. A value with a colon in it, or one
 * that starts with a character that YAML reserves, needs no quotes; and the
 * values of cron: and when: are taken as typed.
 */
#pragma once

#include "base/yaml.h"

typedef struct {
	Yaml *front; /* empty if there is none */
	char *body;  /* without the blank lines before it */
	int body_line;
} Note;

/* text is what text_decode() gives. Errors start with "name:LINE: ". */
Note *note_parse(const char *text, const char *name, GError **err);
void note_free(Note *note);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Note, note_free)

/* No text in fields or body can become a field of its own. */
char *note_render(const json_t *fields, const char *body);

/* Appends "key:", for a value that the caller lays out. */
void note_append_key(GString *out, const char *key);

/* Appends "key: value" and a newline, quoting whatever YAML could misread. */
void note_append_field(GString *out, const char *key, const json_t *value);
