#include "state/pause.h"

#include "base/id.h"

static const char *const prefixes[] = {
	[PAUSE_DESK] = "paused/desk",
	[PAUSE_THREAD] = "paused/thread/",
	[PAUSE_TIMER] = "paused/timer/",
};

static char *
key_of(PauseScope scope, const char *name)
{
	return scope == PAUSE_DESK ? g_strdup(prefixes[scope])
	                           : id_key(prefixes[scope], name);
}

void
pause_set(Store *store, PauseScope scope, const char *name, Time now)
{
	g_autofree char *key = key_of(scope, name);
	store_put(store, key, json_integer(now));
}

void
pause_clear(Store *store, PauseScope scope, const char *name)
{
	g_autofree char *key = key_of(scope, name);
	store_delete(store, key);
}

bool
pause_is_set(const Table *table, PauseScope scope, const char *name)
{
	if (scope != PAUSE_DESK && !name)
		return false;
	g_autofree char *key = key_of(scope, name);
	return table_has(table, key);
}

size_t
pause_count(const Table *table, PauseScope scope)
{
	return table_count(table, prefixes[scope]);
}
