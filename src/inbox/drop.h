/*
 * drop.h - what a file in the inbox means.
 *
 * Its name says whose words it holds, and nothing in it can raise that:
 *
 *	*.md                 the owner's words
 *	*.parcel             the owner's words, and outside content (parcel.h)
 *	*.log, *.csv, ...    outside content, as is JSON without "text"
 *	*.pdf, *.docx, ...   outside content, once it is converted (base/doctype.h)
 *	*.eml                mail
 *	anything else        text to act on that taints its thread; or an attachment
 */
#pragma once

#include "base/event.h"
#include "base/file.h"
#include "inbox/parcel.h"

#define DROP_LIMIT (64 * MIB)

/* How `send` begins the names of its files, which would tell a model nothing. */
#define DROP_SENT "send."

typedef struct {
	Event event;              /* borrows from the rest */
	bool is_mail;             /* then nothing else is set */
	GPtrArray *parts;         /* attachments, as ParcelPart */
	const json_t *converters; /* only while it is parsed */
	json_t *fields;
	GString *text, *data;
} Drop;

/* converters is the config's convert:, or NULL. Errors start with name. */
Drop *drop_parse(const char *name, GBytes *bytes, const json_t *converters, GError **err);
void drop_free(Drop *drop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drop, drop_free)

/* Appends the text of an attachment to data. The event's own pointer is then stale. */
void drop_add_data(Drop *drop, const char *name, const char *text);

/* A key of its own that looks like a slip for the field *meant, or NULL. */
const char *drop_slip(const Drop *drop, const char **meant);

/* Checks an event's fields, read as people type them. */
bool drop_check_fields(json_t *fields, const char *name, GError **err);
