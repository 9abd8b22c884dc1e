/*
 * restored.h - the first thing that a desk does when it is a backup, or another copy.
 *
 * The desk that it was copied from went on, and we cannot know how far. So nothing
 * runs until the owner says so, no approval from before counts, and a call that was
 * under way is never simply made again.
 */
#pragma once

#include "daemon/desk/desk.h"

/* what completes "This desk ...". */
void restored_begin(Desk *desk, const char *what);
