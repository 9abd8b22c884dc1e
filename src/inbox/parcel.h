/*
 * parcel.h - the owner's words and outside content, in one file.
 *
 * `send` writes it, so that its text, stdin and attachments arrive in one rename.
 * A line of JSON has the event's fields, "text", and "parts": [{name, size}];
 * the parts' bytes follow. A part without a name is stdin.
 *
 * The daemon writes one for a message with files from a chat or the page, and adds
 * "source" and "replies_to".
 */
#pragma once

#include "base/json.h"

typedef struct {
	char *name; /* or NULL */
	GBytes *bytes;

	/* Set by drop.h. */
	bool convertible; /* its text is to come from nightdesk-extract */
	bool original; /* it is the dropped file itself, in which bytes were replaced */
} ParcelPart;

ParcelPart *parcel_part_new(const char *name, GBytes *bytes);
void parcel_part_free(void *part);

/* Whether one parcel may have so many. */
bool parcel_check_parts(size_t count, GError **err);

GString *parcel_pack(json_t *fields, const GPtrArray *parts);

/* Returns the parts, and sets *fields, which are the caller's even on failure. */
GPtrArray *parcel_unpack(GBytes *bytes, json_t **fields, GError **err);
