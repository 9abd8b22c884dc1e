/*
 * transcript.h - read a thread's records, to show them.
 */
#pragma once

#include "base/json.h"

/* An array. Lines that are no record, as the last may be while it is written, are left
 * out. */
json_t *transcript_read(int root, const char *thread, GError **err);
