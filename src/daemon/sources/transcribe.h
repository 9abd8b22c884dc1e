/*
 * transcribe.h - the config's transcription: section, an endpoint in OpenAI's form.
 *
 * A file is described as in daemon/sources/intake.h.
 */
#pragma once

#include "daemon/desk/desk.h"

bool transcribe_check(Config *config, GError **err);

/* The call of sys/api_call.h that uploads this file. */
json_t *transcribe_call(Desk *desk, const json_t *file, size_t size, GError **err);

/* The words in a successful answer, whose cost is charged to the day. */
char *transcribe_read(
    Desk *desk, const json_t *file, size_t size, const json_t *answer, GError **err);
