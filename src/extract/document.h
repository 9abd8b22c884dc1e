/*
 * document.h - any file as text: the one path of what is dropped, attached, fetched
 * or indexed.
 *
 * This and the parsers that it calls are for nightdesk-extract alone: the daemon does
 * not link their libraries.
 */
#pragma once

#include "base/json.h"
#include "extract/links.h"

/* What is known of the file, and what came of reading it. Strings may be "". */
typedef struct {
	const char *type; /* its Content-Type */
	const char *name;
	const char *url;          /* what its links are relative to */
	LinkList *links;          /* NULL leaves links whole in the text */
	const json_t *converters; /* the config's convert: */
	gint64 deadline;          /* monotonic; no converter runs past it. 0 is none */
	bool by_entry;            /* a feed is to fill entries, and have no text */

	json_t *entries; /* as from feed_to_entries(), or NULL; the caller's */
	bool replaced;   /* some bytes were, and the text says so */
	json_t *missing; /* if given, the programs that were not there are added */
} Reading;

/* The error says why there is no text, in words for the model. */
char *document_to_text(GBytes *bytes, Reading *reading, GError **err);
