/*
 * output.h - what a program printed, decoded, redacted and cut for a model.
 */
#pragma once

#include "daemon/tools/call.h"
#include "sys/spawn.h"

/* Its stdout, and stderr if asked for, decoded and redacted; NULL if blank. */
char *output_text(const Desk *desk, const SpawnResult *result, bool with_stderr);

/* spill_file(), for a file in a result. Of a document it says how to read it. */
char *output_file(
    Desk *desk, const char *name, GBytes *bytes, json_t *media, bool private);

/*
 * The result of a program that succeeded, as part of the caller's transaction.
 * Long text is cut; an image or a PDF is kept as a file and added to media.
 */
char *output_spill(
    const Call *call, const SpawnResult *result, json_t *media, bool private);
