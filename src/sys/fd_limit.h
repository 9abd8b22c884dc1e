/*
 * fd_limit.h - the limit on open files, and how it is shared out.
 *
 * Those who can open many take only a share, so that the store always finds one free.
 */
#pragma once

#include <glib.h>

/* Raises the soft limit as far as is useful and allowed. */
void fd_limit_raise(void);

/* At most wanted, and as many connections as fit in their share. */
guint fd_limit_connections(guint wanted);

/* At most wanted, and as many runs, with their tools, as fit in theirs. */
guint fd_limit_runs(guint wanted);
