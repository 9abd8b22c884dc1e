/*
 * transcript.h - read a thread's records, to show them.
 */
#pragma once

#include "base/json.h"

/* An array. A line that is no record, such as one half written, is left out. */
json_t *transcript_read(int root, const char *thread, GError **err);

/* The same for its last size bytes; *whole says whether that is all of it. */
json_t *transcript_tail(
    int root, const char *thread, size_t size, bool *whole, GError **err);
