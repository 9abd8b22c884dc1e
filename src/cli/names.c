#include "cli/names.h"

#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "state/pause.h"
#include "state/thread_row.h"
#include "state/timer_row.h"
#include "timers/timer.h"

#define MOST_SHOWN 6

static bool
is_thread(const Cli *cli, const Table *table, const char *name)
{
	g_autofree char *transcript = layout_transcript(name);
	return g_str_equal(name, "main") || thread_row_exists(table, name) ||
	    file_exists(cli->root, transcript);
}

static bool
is_timer(const Cli *cli, const Table *table, const char *name)
{
	g_autofree char *path = timer_path(name);
	return file_exists(cli->root, path) || pause_is_set(table, PAUSE_TIMER, name);
}

/* Adds to the set found the names, without suffix, of the files that start like this. */
static void
add_files(json_t *found, const Cli *cli, const char *dir, const char *suffix,
    bool escaped, const char *typed)
{
	g_autoptr(GPtrArray) entries = file_list(cli->root, dir);
	for (guint i = 0; *typed && i < entries->len; i++) {
		char *entry = entries->pdata[i];
		if (file_is_temporary(entry) || !g_str_has_suffix(entry, suffix))
			continue;
		entry[strlen(entry) - strlen(suffix)] = '\0';
		g_autofree char *name =
		    escaped ? g_uri_unescape_string(entry, NULL) : g_strdup(entry);
		if (name && g_str_has_prefix(name, typed))
			json_object_set_new(found, name, json_true());
	}
}

static json_t *
timers_like(const Cli *cli, const char *typed)
{
	json_t *found = json_object();
	add_files(found, cli, TIMERS_DIR, ".md", false, typed);
	return found;
}

static json_t *
threads_like(const Cli *cli, const Table *table, const char *typed)
{
	json_t *found = json_object();
	add_files(found, cli, THREADS_DIR, ".jsonl", true, typed);
	/* A thread that has not run yet has no transcript. */
	g_autoptr(GPtrArray) rows = thread_row_list(table, STATE_BIT(STATE_QUEUED));
	for (guint i = 0; *typed && i < rows->len; i++) {
		const ThreadRow *row = rows->pdata[i];
		if (g_str_has_prefix(row->name, typed))
			json_object_set_new(found, row->name, json_true());
	}
	return found;
}

static char *
only_one(json_t *found, const char *typed, GError **err)
{
	g_autofree const char **names = json_keys(found);
	size_t count = json_object_size(found);
	if (count <= 1)
		return g_strdup(names[0]);
	names[MIN(count, MOST_SHOWN)] = NULL;
	g_autofree char *list = g_strjoinv(", ", (char **)names),
	                *plain = text_plain(list);
	fail(err, EX_USAGE, "'%s' is the start of %zu names: %s%s", typed, count, plain,
	    count > MOST_SHOWN ? ", ..." : "");
	return NULL;
}

char *
names_find_timer(const Cli *cli, const Table *table, const char *typed, GError **err)
{
	if (is_timer(cli, table, typed))
		return g_strdup(typed);
	g_autoptr(json_t) found = timers_like(cli, typed);
	return only_one(found, typed, err);
}

char *
names_need_timer(const Cli *cli, const Table *table, const char *typed, GError **err)
{
	char *name = names_find_timer(cli, table, typed, err);
	if (!name && !*err)
		fail(err, EX_NOINPUT, "no timer '%s'; 'nightdesk timers' lists them",
		    typed);
	return name;
}

/* Whether every thread found is named after the timer. */
static bool
are_firings(json_t *threads, const char *timer)
{
	g_autofree char *prefix = g_strconcat(timer, "-", NULL);
	g_autofree const char **names = json_keys(threads);
	for (const char **name = names; *name; name++)
		if (!g_str_has_prefix(*name, prefix))
			return false;
	return true;
}

bool
names_find_either(const Cli *cli, const Table *table, const char *typed, char **thread,
    char **timer, GError **err)
{
	if (is_thread(cli, table, typed)) {
		*thread = g_strdup(typed);
		return true;
	}
	if (is_timer(cli, table, typed)) {
		*timer = g_strdup(typed);
		return true;
	}
	g_autoptr(json_t) timers = timers_like(cli, typed),
	                  threads = threads_like(cli, table, typed);
	const char *first = json_object_iter_key(json_object_iter(timers));
	if (json_object_size(timers) == 1 && are_firings(threads, first)) {
		*timer = g_strdup(first);
		return true;
	}
	json_object_update(timers, threads);
	*thread = only_one(timers, typed, err);
	return *thread || !json_object_size(timers);
}

char *
names_find_thread(const Cli *cli, const Table *table, const char *typed, GError **err)
{
	char *thread = NULL;
	g_autofree char *timer = NULL;
	if (!names_find_either(cli, table, typed, &thread, &timer, err) || !timer)
		return thread;
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autoptr(Zones) zones = zones_new(zone);
	g_autoptr(TimerRow) row = timer_row_get(table, timer, zones);
	return g_strdup(row->thread);
}

char *
names_expand_thread(const Cli *cli, const char *typed, GError **err)
{
	g_autofree char *transcript = layout_transcript(typed);
	g_autoptr(Table) table =
	    file_exists(cli->root, transcript) ? NULL : store_peek(cli->root, NULL);
	g_autoptr(GError) several = NULL;
	char *thread = table ? names_find_thread(cli, table, typed, &several) : NULL;
	if (!several)
		return thread ?: g_strdup(typed);
	g_propagate_error(err, g_steal_pointer(&several));
	return NULL;
}
