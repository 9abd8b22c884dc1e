/*
 * documents.h - the text of the PDFs, Office files and the like among the knowledge.
 *
 * Converting is slow, so one update spends only so long on it, and leaves the rest to
 * the next.
 */
#pragma once

#include "search/sources.h"

/* extract_text() of extract/extract.h. */
typedef char *ConvertDocument(const char *desk, const json_t *converters,
    const char *name, GBytes *bytes, const int *stop, json_t *missing, GError **err);

/* For one lookup. Its owner sets convert, and clears it afterwards. */
typedef struct {
	ConvertDocument *convert;
	json_t *missing; /* the converters that were not installed, or NULL */
	guint waiting;   /* documents for which the last update had no time */

	GTimeSpan spent;
	json_t *unreadable; /* the extensions that need what is missing */
} Conversions;

void conversions_clear(Conversions *conversions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Conversions, conversions_clear)

/*
 * The text of the open file, or NULL. *again is set if it is worth another try, when
 * there is time or a converter.
 */
char *conversions_read(Conversions *conversions, const Sources *sources, const char *path,
    int fd, const int *stop, bool *again);
