#include "sys/fd_limit.h"

#include <sys/resource.h>

/* Children inherit the limit, and some close every descriptor up to it. */
#define ENOUGH 16384

/* For the store, git, the search index, the alarms and the channels. */
#define RESERVE 64

/* A model's connection, or a tool's pipes and proxy. */
#define PER_RUN 8

void
fd_limit_raise(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= ENOUGH)
		return;
	limit.rlim_cur = MIN(limit.rlim_max, ENOUGH);
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Connections and runs each get half of what the reserve leaves. */
static guint
share(void)
{
	struct rlimit limit = { ENOUGH, ENOUGH };
	getrlimit(RLIMIT_NOFILE, &limit);
	return (guint)(CLAMP(limit.rlim_cur, RESERVE + 2 * PER_RUN, G_MAXINT) - RESERVE) /
	    2;
}

guint
fd_limit_connections(guint wanted)
{
	return MIN(wanted, share());
}

guint
fd_limit_runs(guint wanted)
{
	return MIN(wanted, share() / PER_RUN);
}
