/*
 * media.h - the kinds of file that a model can be shown.
 */
#pragma once

#include <stddef.h>

/* "image/png", "image/jpeg", "image/gif", "image/webp" or "application/pdf"; else NULL.
 */
const char *media_type(const void *bytes, size_t size);
