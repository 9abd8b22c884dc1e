/*
 * pipeline.h - run the owner's own programs as a shell would, without a shell.
 *
 * They keep our terminal and stderr, so they ask and complain for themselves.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct {
	const char *const *argv; /* ending in NULL; argv[0] is looked for in PATH */
	int harmless;            /* an exit status that is as good as 0 */
} Filter;

/*
 * filters ends in an empty one. The first reads in, or nothing if that is -1; the
 * last writes out, or our stdout.
 */
bool pipeline_run(const Filter *filters, int in, int out, GError **err);
