/*
 * ooxml.h - the text of Office files that no converter in Debian gives.
 *
 * libarchive opens the zip and libxml2 parses its members; this only collects their
 * paragraphs.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Fails unless it is a zip whose markup, unpacked, has at most limit bytes. */
bool zip_check(GBytes *bytes, size_t limit, GError **err);

/* Each slide in the order of the show, with its tables, charts and notes. */
char *pptx_to_text(GBytes *bytes, GError **err);

/* What pandoc leaves out of a docx: headers, footers, text boxes and comments. */
char *docx_margins_to_text(GBytes *bytes);
