/*
 * kept.h - the names of the files in work/kept/, and how a text names them.
 */
#pragma once

#include "base/json.h"

/* What the whole of a long text is called, after its digest. */
#define KEPT_WHOLE "whole.txt"

/* The path in the desk for a file of this name, whose bytes have this text_digest(). */
char *kept_path(const char *digest, const char *name, bool private);

/* The name that follows the digest in a kept file's path. */
const char *kept_own_name(const char *path);

/* Adds to paths each kept file and media file that the daemon's remarks in text name. */
void kept_find(const char *text, json_t *paths);
