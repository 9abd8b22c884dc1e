/*
 * mime_text.h - a mail's headers and parts, decoded as charset.h decodes.
 *
 * GMime's own conversion takes labels at their word, and drops what does not fit them.
 */
#pragma once

#include <stdbool.h>

#include "extract/gmime.h"

/* A header's value as one line of at most max characters, or NULL. */
char *mime_header_text(GMimeMessage *message, const char *name, size_t max);

/* A part's bytes, without their transfer encoding. */
GBytes *mime_part_bytes(GMimePart *part);

/* A part's Content-Type, with its charset. */
char *mime_part_type(GMimeObject *part);

/* The text of a text/plain or text/html part. *replaced is set if it has a remark. */
char *mime_part_text(GMimeObject *part, bool *replaced);
