/*
 * page.h - whatever a web server sent, as text.
 *
 * For nightdesk-extract alone.
 */
#pragma once

#include <glib.h>

/* type is the Content-Type, which may be "". A NUL follows the bytes. */
char *page_to_text(GBytes *bytes, const char *type, const char *url);
