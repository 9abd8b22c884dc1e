#include "daemon/timers/reload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/id.h"
#include "daemon/history/history.h"
#include "daemon/outbox/send.h"
#include "daemon/run/models.h"
#include "daemon/timers/timers.h"
#include "daemon/timers/watched.h"
#include "state/pause.h"
#include "state/timer_text.h"
#include "timers/timer.h"

#define FILES TIMER_FILE_ROWS
#define AGENTS "timer-agent/"

/* How long a removed timer's records are kept, and its slots known if it comes back. */
#define KEEP_GONE (7 * G_TIME_SPAN_DAY)

static json_t *
file_row(Desk *desk, const char *name)
{
	g_autofree char *key = id_key(FILES, name);
	return table_get(desk->table, key);
}

json_t *
timer_files_fields(Desk *desk, const char *name)
{
	return timer_row_fields(desk->table, name);
}

size_t
timer_files_count_agents(Desk *desk)
{
	return table_count(desk->table, AGENTS);
}

static void
index_agents(Desk *desk, const char *name, bool agents)
{
	g_autofree char *key = id_key(AGENTS, name);
	if (agents && !table_has(desk->table, key))
		store_put(desk->store, key, json_true());
	else if (!agents && table_has(desk->table, key))
		store_delete(desk->store, key);
}

json_t *
timer_files_all(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, FILES, 0);
	json_t *selected = json_object();
	for (guint i = 0; i < rows->len; i++) {
		const json_t *row = ((Row *)rows->pdata[i])->value;
		json_t *fields = json_object_get(row, "fields");
		if (fields)
			json_object_set(selected, field_str(row, "name"), fields);
	}
	return selected;
}

void
timer_files_hold(Desk *desk, TimerRow *timer_row)
{
	g_autoptr(json_t) row = file_row(desk, timer_row->name);
	const json_t *fields = json_object_get(row, "fields");
	Fate hold = FATE_NONE;
	if (!fields)
		hold = row ? FATE_BROKEN : FATE_REMOVED;
	else if (field_bool(fields, "paused") ||
	    pause_is_set(desk->table, PAUSE_TIMER, timer_row->name))
		hold = FATE_PAUSED;
	Slots slots = plan_hold(&timer_row->cursor, hold, desk_now(desk));
	timer_row_record(desk->store, timer_row, &slots, NULL);
}

void
timer_files_put(Desk *desk, TimerRow *timer_row)
{
	Time next = timer_row->cursor.hold ? 0 : cursor_next(&timer_row->cursor);
	Fate hold = timer_row->cursor.hold;
	/* A timer whose file says paused: may still be fired by command. */
	if (hold && (hold != FATE_PAUSED || timer_row->extra != EXTRA_BY_COMMAND))
		timer_row->extra = EXTRA_NONE;
	if (timer_row->extra >= EXTRA_LATE)
		next = next ? MIN(next, timer_row->extra_slot) : timer_row->extra_slot;
	if (hold == FATE_REMOVED)
		timer_row_put(
		    desk->store, timer_row, QUEUE_GONE, desk_now(desk) + KEEP_GONE);
	else if (pause_is_set(desk->table, PAUSE_TIMER, timer_row->name))
		timer_row_put(desk->store, timer_row, QUEUE_PAUSED, 0);
	else
		timer_row_put(
		    desk->store, timer_row, next ? QUEUE_DUE : QUEUE_NONE, next);
}

typedef struct {
	GPtrArray *entries;
	GHashTable *listed; /* by their rows' keys */
} EntryList;

static bool
add_if_unlisted(const char *key, const char *value, size_t size, void *data)
{
	const EntryList *listing = data;
	if (!g_hash_table_contains(listing->listed, key)) {
		g_autoptr(json_t) row = json_from_text(value, size, NULL);
		g_ptr_array_add(listing->entries, timer_entry(field_str(row, "name")));
	}
	return true;
}

GPtrArray *
timer_files_entries(Desk *desk)
{
	GPtrArray *entries = file_list(desk->root, TIMERS_DIR);
	g_autoptr(GHashTable) listed =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < entries->len; i++) {
		g_autofree char *name = timer_name(entries->pdata[i], NULL);
		if (name)
			g_hash_table_add(listed, id_key(FILES, name));
	}
	table_scan(desk->table, FILES, add_if_unlisted, &(EntryList){ entries, listed });
	return entries;
}

/* All zero if there is no such file. */
static struct stat
status_of(Desk *desk, const char *path)
{
	struct stat status;
	bool found = fstatat(desk->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
	return found ? status : (struct stat){ 0 };
}

/* The stamp includes the desk's zone, since a file's meaning depends on it. */
static char *
stamp_of(Desk *desk, const struct stat *status)
{
	return g_strdup_printf("%ju %jd %jd.%ld %s", (uintmax_t)status->st_ino,
	    (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
	    status->st_ctim.tv_nsec, g_time_zone_get_identifier(desk->config->zone));
}

bool
timer_files_is_current(Desk *desk, const char *entry)
{
	g_autofree char *name = timer_name(entry, NULL);
	if (!name)
		return false;
	g_autofree char *path = timer_path(name);
	struct stat status = status_of(desk, path);
	g_autofree char *stamp = stamp_of(desk, &status);
	g_autoptr(json_t) row = file_row(desk, name);
	return field_is(row, "stamp", stamp);
}

static Timer *
parse(Desk *desk, GBytes *bytes, const char *path, GError **err)
{
	g_autoptr(Timer) timer = timer_text_parse(
	    desk->table, bytes, path, timers_zones(desk), desk_now(desk), err);
	if (!timer)
		return NULL;
	const char *model = field_str(timer->fields, "model");
	if (model && !models_has(desk->config, model)) {
		fail(err, EX_DATAERR, "model: '%s' is not under models: in " CONFIG_FILE,
		    model);
		yaml_blame(timer->note->front, err);
		return NULL;
	}
	return g_steal_pointer(&timer);
}

static void
tell_trouble(Desk *desk, const char *entry, const GError *err)
{
	g_autofree char *cause = id_key("timer/", entry);
	if (err)
		messages_notice(desk, NULL, cause,
		    "%s. This timer is off until that is mended.", err->message);
	else
		messages_all_clear(desk, cause);
}

/* Stores the row, and returns whether it says anything new. timer is NULL if bad. */
static bool
keep(Desk *desk, const char *name, const Timer *timer, const struct stat *status)
{
	json_t *fields = timer ? timer->fields : NULL;
	/* Without a stamp a file is read at every scan: more than its bytes decides. */
	bool lasting = fields && !field_str(fields, "model") && !timer_is_agents(fields);
	g_autofree char *stamp = lasting ? stamp_of(desk, status) : NULL;
	g_autoptr(json_t) row =
	    json_pack("{ss ss* sO*}", "name", name, "stamp", stamp, "fields", fields);
	if (fields)
		secrets_redact_json(desk->secrets, fields);

	index_agents(desk, name, timer_is_agents(fields));
	g_autoptr(json_t) old = file_row(desk, name);
	if (json_equal(old, row))
		return false;
	g_autofree char *key = id_key(FILES, name);
	store_put(desk->store, key, g_steal_pointer(&row));
	return true;
}

static void
drop(Desk *desk, TimerRow *timer_row)
{
	g_autofree char *key = id_key(FILES, timer_row->name);
	if (!table_has(desk->table, key))
		return;
	store_delete(desk->store, key);
	index_agents(desk, timer_row->name, false);
	timer_row->cursor.schedule.spelling = 0;
	timer_files_hold(desk, timer_row);
	timer_files_put(desk, timer_row);
}

static Time
written_at(Desk *desk, const struct stat *status)
{
	Time now = desk_now(desk);
	return status->st_mode ? MIN(status->st_mtim.tv_sec * G_TIME_SPAN_SECOND, now)
	                       : now;
}

static void
reschedule(
    Desk *desk, TimerRow *timer_row, const Schedule *schedule, const struct stat *status)
{
	Plan plan = plan_reschedule(
	    &timer_row->cursor, schedule, written_at(desk, status), desk_now(desk));
	timer_row_record(desk->store, timer_row, &plan.passed, NULL);
	timer_row_record(desk->store, timer_row, &plan.latest, NULL);
	if (plan.latest.count) {
		g_autofree char *path = timer_path(timer_row->name);
		g_autofree char *time = time_format(schedule->at, schedule->zone);
		messages_notice(desk, NULL, NULL,
		    "%s: %s was already past when the file was written, so it does not fire.",
		    path, time);
	}
}

static void
retire(Desk *desk, TimerRow *timer_row, const char *path, GBytes *bytes)
{
	g_autofree char *owner = id_key("timer/", timer_row->name);
	g_autofree char *subject =
	    g_strdup_printf("Remove %s, whose time has come", path);
	history_write(desk, owner, path, bytes, NULL);
	history_commit(desk, owner, &(Commit){ .subject = subject });
	drop(desk, timer_row);
}

static bool
read_timer(Desk *desk, const char *name, const struct stat *status, GError **err)
{
	g_autofree char *path = timer_path(name);
	g_autoptr(TimerRow) timer_row =
	    timer_row_get(desk->table, name, timers_zones(desk));
	g_autoptr(GBytes) bytes = store_read(desk->store, path, TIMER_MAX_SIZE, err);
	if (!bytes && error_is_missing(*err)) {
		g_clear_error(err);
		drop(desk, timer_row);
		return true;
	}

	g_autoptr(Timer) timer = bytes ? parse(desk, bytes, path, err) : NULL;
	if (timer) {
		timer_count_from(timer, written_at(desk, status));
		timer_text_follow(desk->store, desk->root, name, timer->fields);
	}
	bool changed = keep(desk, name, timer, status);
	if (timer && !schedule_equal(&timer_row->cursor.schedule, &timer->schedule)) {
		reschedule(desk, timer_row, &timer->schedule, status);
		changed = true;
	}
	if (changed && timer) {
		g_autoptr(json_t) whole = timer_text_unseal(desk->table, timer->fields);
		watched_keep_only(desk, name, json_object_get(whole, "watch"));
	}
	if (changed) {
		timer_files_hold(desk, timer_row);
		timer_files_put(desk, timer_row);
	}
	if (timer && timer_is_agents(timer->fields) && !cursor_next(&timer_row->cursor))
		retire(desk, timer_row, path, bytes);
	return timer != NULL;
}

void
timer_files_read(Desk *desk, const char *entry)
{
	if (file_is_temporary(entry))
		return;
	g_autofree char *path = g_build_filename(TIMERS_DIR, entry, NULL);
	struct stat status = status_of(desk, path);
	g_autoptr(GError) err = NULL;
	g_autofree char *name = timer_name(entry, S_ISREG(status.st_mode) ? &err : NULL);
	if (name)
		read_timer(desk, name, &status, &err);
	tell_trouble(desk, entry, err);
}
