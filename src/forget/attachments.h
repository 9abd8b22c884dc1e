/*
 * attachments.h - the kept files that go when a thread is forgotten.
 */
#pragma once

#include "base/json.h"

/* The paths of the attachments and long texts that a transcript names, and that exist. */
json_t *attachments_of(int root, GBytes *transcript);

/* Moves the paths that this other file names too from attachments to shared. */
void attachments_spare(json_t *attachments, GBytes *other, GPtrArray *shared);
