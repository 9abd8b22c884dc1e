/*
 * addition.h - files that a command lays into a desk: all or none, as one commit.
 *
 * An addition overwrites nothing. It makes new files, and extends those that it has
 * read itself.
 */
#pragma once

#include "base/json.h"
#include "base/secrets.h"

typedef struct {
	const char *desk; /* its path; borrowed */
	int root;
	Secrets *secrets;
	GPtrArray *files;
	GHashTable *by_path;
	json_t *left_out; /* lines for the owner: what is not added, and why */
} Addition;

Addition *addition_new(const char *desk, int root);
void addition_free(Addition *addition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addition, addition_free)

/* Whether path is in the desk, or in the addition. */
bool addition_has(const Addition *addition, const char *path);

/*
 * Adds a new file. False if there is one already, or if bytes hold a credential;
 * that is noted in left_out, unless the file that is there has the same bytes.
 */
bool addition_put(Addition *addition, const char *path, GBytes *bytes, bool executable);
bool addition_put_text(Addition *addition, const char *path, const char *text);

/* The file as it will be, decoded; "" if there is none. */
char *addition_read(const Addition *addition, const char *path, GError **err);

/* Gives a file, such as the config, new contents made from addition_read(). */
void addition_edit(Addition *addition, const char *path, const char *text);

void addition_leave_out(Addition *addition, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints left_out under a heading, if it has any lines. */
void addition_print_left_out(const Addition *addition);

/*
 * Writes the files, or on failure takes them back. If git cannot commit them now,
 * that is reported, and the daemon will commit them as an edit.
 */
bool addition_apply(Addition *addition, const char *message, GError **err);
