/*
 * media.h - the kinds of file that a model can be shown.
 */
#pragma once

#include <stddef.h>

/* The MIME type of a PNG, JPEG, GIF, WebP or PDF; else NULL. */
const char *media_type(const void *bytes, size_t size);
