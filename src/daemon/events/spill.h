/*
 * spill.h - files for what is too large, or not text enough, for a transcript.
 *
 * Both are part of the caller's transaction.
 */
#pragma once

#include "daemon/desk/desk.h"

/* text itself or, if it is large, its head, its tail and the path of the whole. */
char *spill_text(Desk *desk, const char *text);

/*
 * Keeps an attachment in work/ and returns a line about it for the model. An
 * image or a PDF is also added to media, an array of {type, path}.
 */
char *spill_file(Desk *desk, const char *name, GBytes *bytes, json_t *media);
