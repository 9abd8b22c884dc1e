/*
 * instructions.h - memory/instructions.md, as the model is to read it.
 */
#pragma once

#include "base/file.h"
#include "daemon/desk/desk.h"

#define MAX_INSTRUCTIONS (16 * MIB)

/* About share bytes at most. The model and the owner are told of what is left out.
 * While the file has conflict markers, this is its last version without them. */
char *instructions_read(Desk *desk, size_t share);
