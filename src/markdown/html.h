/*
 * html.h - the model's Markdown as HTML, for the page.
 */
#pragma once

#include <glib.h>

/* Tags come only from a fixed table. Line ends are kept, for white-space: pre-wrap. */
void markdown_append_html(GString *out, const char *source);
