#include "daemon/memory/note_sync.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "daemon/memory/subjects.h"
#include "daemon/memory/versions.h"
#include "daemon/outbox/send.h"
#include "memory/note_scan.h"
#include "memory/passed_over.h"
#include "memory/place.h"
#include "sys/job.h"

#define INDEXED_ROW "recall/shelved"
#define SCANNED_ROW "recall/scanned"
#define PASSED_ROWS "recall/passed/"

/* Directory entries that the main loop scans: always, and when nothing is saved yet. */
#define QUICK_SCAN_ENTRIES 200
#define FIRST_SCAN_ENTRIES 10000
#define MOST_TOLD 10

struct NoteSync {
	Desk *desk;
	void (*scanned)(Desk *desk);
	NoteIndex *notes;
	GHashTable *edited;
	json_t *missed;  /* as in NoteScan, until the owner is told */
	bool needs_scan; /* edited is incomplete */
	bool large;      /* a quick scan does not see everything */
	Job *job;
	NoteScan scan; /* the job's */
};

static void
index_file(NoteSync *sync, const char *path)
{
	Desk *desk = sync->desk;
	NoteTimes times = { .modified = desk_now(desk) };
	struct stat status;
	if (fstatat(desk->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		times = (NoteTimes){ time_from_timespec(status.st_mtim),
			time_from_timespec(status.st_ctim) };
		g_autofree char *valid = g_utf8_make_valid(path, -1);
		field_set_str(sync->missed, valid, passed_over_why(path, &status));
	}
	if (index_kind_for_file(path) == INDEX_NONE)
		return;
	g_autoptr(GBytes) bytes = store_read(desk->store, path, INDEX_MAX_FILE, NULL);
	subjects_put(desk, path, bytes);
	versions_keep(desk, path, bytes);
	sync->needs_scan |= note_index_put(
	    sync->notes, path, bytes, times, desk->config->zone, desk_now(desk));
}

static void
mark_edited(NoteSync *sync, const json_t *paths)
{
	for (size_t i = 0; i < json_array_size(paths); i++)
		g_hash_table_add(
		    sync->edited, g_strdup(json_string_value(json_array_get(paths, i))));
}

static bool
index_edited(NoteSync *sync)
{
	if (!g_hash_table_size(sync->edited))
		return false;
	GHashTableIter each;
	g_hash_table_iter_init(&each, sync->edited);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
		index_file(sync, path);
	g_hash_table_remove_all(sync->edited);
	if (!sync->large)
		return true;

	g_autoptr(json_t) paths = note_index_paths(sync->notes);
	g_autoptr(json_t) saved = table_get(sync->desk->table, INDEXED_ROW);
	if (!json_equal(paths, saved))
		store_put(sync->desk->store, INDEXED_ROW, g_steal_pointer(&paths));
	return true;
}

/* The owner hears of each file once, however often it changes. */
static void
tell_missed(NoteSync *sync)
{
	Desk *desk = sync->desk;
	g_autoptr(GString) lines = g_string_new(NULL);
	guint count = 0;
	const char *path;
	json_t *why;
	json_object_foreach(sync->missed, path, why) {
		g_autofree char *digest = text_digest(path, strlen(path));
		g_autofree char *key = g_strdup_printf(PASSED_ROWS "%.16s", digest);
		if (table_has(desk->table, key))
			continue;
		store_put(desk->store, key, json_true());
		g_autofree char *name = text_line(path, 300);
		if (++count <= MOST_TOLD)
			g_string_append_printf(
			    lines, "\n%s: %s.", name, json_string_value(why));
	}
	json_object_clear(sync->missed);
	if (count > MOST_TOLD)
		g_string_append_printf(
		    lines, "\nAnd %u more: see nightdesk-memory(7).", count - MOST_TOLD);
	if (count)
		messages_notice(desk, NULL, NULL,
		    "The agent passes over these in its memory:%s", lines->str);
}

static NoteScan
scan_begin(const Desk *desk, size_t max_entries, Time since)
{
	return (NoteScan){ .root = desk->root,
		.zone = g_time_zone_ref(desk->config->zone),
		.now = desk_now(desk),
		.max_entries = max_entries,
		.since = since,
		.paths = json_array(),
		.missed = json_object() };
}

static void
scan_end(NoteSync *sync, NoteScan *scan)
{
	mark_edited(sync, scan->paths);
	json_object_update(sync->missed, scan->missed);
	g_time_zone_unref(scan->zone);
	json_decref(scan->paths);
	json_decref(scan->missed);
}

static bool
scan_now(NoteSync *sync, size_t max_entries)
{
	NoteScan scan = scan_begin(sync->desk, max_entries, 0);
	bool complete = note_scan_run(&scan);
	scan_end(sync, &scan);
	return complete;
}

static void
scan_all(void *sync)
{
	note_scan_run(&((NoteSync *)sync)->scan);
}

static void
on_scan_done(void *data)
{
	NoteSync *sync = data;
	g_clear_pointer(&sync->job, job_free);
	if (sync->scan.latest != sync->scan.since)
		store_put(
		    sync->desk->store, SCANNED_ROW, json_integer(sync->scan.latest));
	scan_end(sync, &sync->scan);
	sync->scanned(sync->desk);
}

static void
start_scan(NoteSync *sync)
{
	Desk *desk = sync->desk;
	g_autoptr(json_t) paths = note_index_paths(sync->notes);
	g_autoptr(json_t) saved = table_get(desk->table, INDEXED_ROW);
	g_autoptr(json_t) scanned = table_get(desk->table, SCANNED_ROW);
	mark_edited(sync, paths);
	mark_edited(sync, saved);
	sync->needs_scan = false;
	sync->large = !scan_now(sync, QUICK_SCAN_ENTRIES);
	if (sync->large && !scanned)
		scan_now(sync, FIRST_SCAN_ENTRIES);
	if (sync->large) {
		sync->scan = scan_begin(desk, SIZE_MAX, json_integer_value(scanned));
		sync->job = job_start(scan_all, on_scan_done, sync);
	} else if (saved) {
		store_delete(desk->store, INDEXED_ROW);
		store_delete(desk->store, SCANNED_ROW);
	}
}

NoteSync *
note_sync_new(Desk *desk, void (*scanned)(Desk *desk))
{
	NoteSync *sync = g_new(NoteSync, 1);
	*sync = (NoteSync){ .desk = desk,
		.scanned = scanned,
		.notes = note_index_new(),
		.edited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.missed = json_object() };
	return sync;
}

void
note_sync_free(NoteSync *sync)
{
	if (sync->job) {
		g_atomic_int_set(&sync->scan.cancelled, true);
		job_free(sync->job);
		scan_end(sync, &sync->scan);
	}
	note_index_free(sync->notes);
	g_hash_table_unref(sync->edited);
	json_decref(sync->missed);
	g_free(sync);
}

bool
note_sync_notify(NoteSync *sync, const char *path, bool folder)
{
	bool listed = !path || index_kind_for_folder(path) != INDEX_NONE;
	bool crowded = g_hash_table_size(sync->edited) >= QUICK_SCAN_ENTRIES;
	if (path && (strstr(path, "/.") || place_area(path) == AREA_SENT))
		return false;
	if (!listed && (folder || crowded))
		return false;
	if (!path || folder || crowded)
		sync->needs_scan = true;
	else
		g_hash_table_add(sync->edited, g_strdup(path));
	return true;
}

bool
note_sync_apply(NoteSync *sync)
{
	bool any = index_edited(sync);
	if (sync->needs_scan && !sync->job) {
		start_scan(sync);
		any |= index_edited(sync);
	}
	if (json_object_size(sync->missed))
		tell_missed(sync);
	return any;
}

const NoteIndex *
note_sync_index(const NoteSync *sync)
{
	return sync->notes;
}

bool
note_sync_is_busy(const NoteSync *sync)
{
	return sync->job;
}
