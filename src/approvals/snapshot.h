/*
 * snapshot.h - the state of the files in work/ that a call's arguments name.
 *
 * A name is a whole string, or a word of one, as in a command line. It stands
 * for what a tool would reach by it: links are followed, folders are entered.
 * A file that appears later makes the snapshot differ too.
 */
#pragma once

#include "base/json.h"

/* {path: digest}. desk is absolute. It fails only if the names cover too many files. */
json_t *snapshot_take(const char *desk, const json_t *args, GError **err);
