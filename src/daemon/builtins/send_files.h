/*
 * send_files.h - the files of a call to `send`.
 */
#pragma once

#include "daemon/tools/call.h"

/*
 * Copies them from the call's folder into the outbox, in the caller's transaction: all,
 * or with an error none. Returns their paths, and appends each size to sizes.
 */
json_t *send_files_copy(const Call *call, json_t *sizes, GError **err);

/* For the model: a line for each of the message's files that a channel cannot carry. */
char *send_files_remarks(Desk *desk, const Message *message, const json_t *sizes);
