/*
 * access.h - what a call's program may see and write, and what its outcome then carries.
 *
 *	access_lock() --held--> access_begin() --> access_label() --> access_free()
 */
#pragma once

#include "daemon/tools/folders.h"
#include "sys/sandbox_work.h"
#include "tools/tool.h"

/* Gives the call a lock on all that the tool could write, unless it has one. */
void access_lock(Call *call, const Tool *tool);

/* What the tool's programs see of work/. It borrows from the call. */
WorkView access_view(const Call *call, const Tool *tool);

typedef struct Access Access;

/* Readies the call's folder, in the caller's transaction. */
Access *access_begin(const Call *call, const Tool *tool, GError **err);
void access_free(Access *access);

bool access_is_private(const Access *access);

/* Sets the outcome's labels and its seen, which lasts as long as access. */
void access_label(Access *access, Outcome *outcome);

/*
 * [[start, end]], in nanoseconds by the clock that stamps files: when tools of this
 * session could write the common area.
 */
json_t *access_write_times(const Thread *thread);
