/*
 * edit.h - the memory tool's view of a text, and its edits.
 *
 * The model sees and writes LF alone. An edit works on the file as it lies on
 * disk, in its line ends, and changes no byte that it was not asked to.
 *
 * Returned strings are the caller's, and errors are worded for the model.
 */
#pragma once

#include "base/json.h"

/* Lines first to last (-1 is the end) of decoded text, numbered, in about max bytes. */
char *edit_number(const char *text, gint64 first, gint64 last, size_t max, GError **err);

/* The whole replaced by new. text is NULL if there is no file yet. */
char *edit_create(const char *text, const char *new);

char *edit_replace(const char *text, const char *old, const char *new, GError **err);

/* new after that many lines; but never above the front matter, which would end it. */
char *edit_insert(const char *text, gint64 line, const char *new, GError **err);
char *edit_append(const char *text, const char *new);

/* Whichever of these the arguments of a create, str_replace or insert call ask for. */
char *edit_apply(const json_t *args, const char *text, GError **err);
