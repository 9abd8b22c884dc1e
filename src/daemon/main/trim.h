/*
 * trim.h - drop the old sessions from the transcript of a thread that lives on.
 *
 * The rest is copied to a draft off the main loop, and renamed into place if the thread
 * has not run meanwhile. A crash leaves either file, and both add up to the same thread.
 */
#pragma once

#include "daemon/desk/desk.h"

typedef struct Trim Trim;

/*
 * Drafts path without the sessions that ended by limit. NULL if there are none, or if
 * they are few and a later trim will do. From any thread.
 */
Trim *trim_prepare(int root, const char *path, Time limit, GTimeSpan slack);

/*
 * Call it once a checkpoint has emptied the log, whose appends name old offsets. False if
 * the thread has run since.
 */
bool trim_install(Trim *trim, Desk *desk);

void trim_free(Trim *trim);
