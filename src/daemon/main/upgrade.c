/*
 * upgrade.c - bring a desk of format 1 to format 2.
 *
 *	format   the format of the rows; format 1 had no such row
 *
 * The format's file is raised first, which keeps an older program away from the new rows.
 * The rows then change in one transaction, which a crash leaves to the next start.
 */
#include "daemon/main/parts.h"

#include <string.h>

#include "approvals/request.h"
#include "base/file.h"
#include "base/labels.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/events/spill.h"
#include "daemon/history/history.h"
#include "daemon/outbox/dispatch.h"
#include "daemon/timers/reload.h"
#include "state/event_row.h"
#include "state/replay.h"
#include "state/thread_row.h"
#include "state/timer_text.h"
#include "timers/timer.h"

#define ROW "format"
#define MOST_ANCESTORS 3

static bool
raise_format_file(Desk *desk, GError **err)
{
	g_autoptr(GBytes) before = file_read(desk->root, FORMAT_FILE, KIB, err);
	g_autoptr(GBytes) after = g_bytes_new_static(FORMAT_TEXT, strlen(FORMAT_TEXT));
	if (!before)
		return false;
	/* On an upgraded desk, it is git that has checked out an old version. */
	if (g_bytes_equal(before, after) ||
	    (table_has(desk->table, ROW) && history_is_frozen(desk)))
		return true;
	if (!layout_write_format(desk->root, err))
		return false;
	history_write(desk, ROW, FORMAT_FILE, before, after);
	history_commit(desk, ROW,
	    &(Commit){
	        .subject = "Upgrade the desk to format " G_STRINGIFY(FORMAT_VERSION) });
	return true;
}

/*
 * Format 1 has a thread's labels only in its transcript, and a sub-task's privacy only in
 * its ancestors'. A transcript that cannot be read counts as having both labels.
 */
static Labels
labels_within(Desk *desk, const char *name, int ancestors)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(Thread) thread = thread_new(name);
	g_autoptr(Transcript) transcript = transcript_of(desk->root, name, &err);
	if (!transcript ||
	    !replay_transcript(transcript, transcript_size(transcript), thread, &err))
		return (Labels){ !error_is_missing(err), !error_is_missing(err) };
	const char *parent = ancestors ? thread->settings->parent : NULL;
	return (Labels){ thread->session.tainted,
		thread->session.private ||
		    (parent && labels_within(desk, parent, ancestors - 1).private) };
}

static Labels
labels_of(Desk *desk, const char *name)
{
	return labels_within(desk, name, MOST_ANCESTORS);
}

/* Other threads are now shown what is waited for, unless its labels forbid that. */
static void
label_waits(Desk *desk)
{
	g_autoptr(GPtrArray) rows = thread_row_list(desk->table, ANY_STATE);
	for (guint i = 0; i < rows->len; i++) {
		ThreadRow *row = rows->pdata[i];
		if (json_array_size(row->waits) != 1)
			continue;
		Wait wait = waits_get(row->waits, 0);
		Labels labels = labels_of(desk, row->name);
		wait.tainted |= labels.tainted;
		wait.private |= labels.private;
		waits_put(row->waits, wait);
		thread_row_save(desk->store, row);
	}
}

/* Its text is in git already, but the answer, the outcome and a reissue stay out. */
static void
label_request(Desk *desk, const char *id)
{
	g_autoptr(Request) request = request_load(desk->table, id);
	for (size_t i = 0; i < json_array_size(request->waiters); i++) {
		Waiter waiter = request_waiter(request, i);
		waiter.private |= labels_of(desk, waiter.thread).private;
		request->private |= waiter.private;
		json_array_set_new(request->waiters, i, waiter_to_json(&waiter));
	}
	requests_replace(desk, id, request);
}

static void
label_requests(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "request/", 0);
	for (guint i = 0; i < rows->len; i++)
		label_request(desk, ((const Row *)rows->pdata[i])->name);
}

static bool
has_changed(const json_t *record, void *path)
{
	return strings_have(json_object_get(record, "changed"), path);
}

/* Whether a thread was private when its call, approved or not, wrote this file. */
static bool
wrote_in_private(Desk *desk, const char *name, char *path)
{
	g_autoptr(Transcript) transcript = transcript_of(desk->root, name, NULL);
	if (!transcript)
		return false;
	off_t size = transcript_size(transcript);
	off_t at = transcript_find_back(transcript, size, "result", has_changed, path);
	if (at < 0)
		at =
		    transcript_find_back(transcript, size, "decision", has_changed, path);
	g_autoptr(Thread) thread = thread_new(name);
	return at >= 0 && replay_transcript(transcript, at, thread, NULL) &&
	    thread->session.private;
}

/* Every thread is now shown the text of a timer, unless its file is a stub. */
static bool
seal_if_private(Desk *desk, const char *name)
{
	g_autofree char *path = timer_path(name);
	g_autoptr(GBytes) before = store_read(desk->store, path, TIMER_MAX_SIZE, NULL);
	g_autofree char *text = before ? text_decode_strict(before, path, NULL) : NULL;
	g_autoptr(Note) note = text ? note_parse(text, path, NULL) : NULL;
	if (!note)
		return false;
	json_t *fields = note->front->root;
	const char *thread = field_str(fields, "thread")
	    ?: field_str(json_object_get(fields, "inherited"), "origin");
	if (!thread || field_str(fields, "digest") ||
	    !wrote_in_private(desk, thread, path) || !history_may_write(desk, path, NULL))
		return false;
	field_set_str(fields, "text", g_strchomp(note->body));
	timer_text_seal(desk->store, name, fields);
	json_object_del(fields, "text");
	g_autoptr(GBytes) after = bytes_take_text(note_render(fields, TIMER_STUB));
	history_write(desk, ROW, path, before, after);
	return true;
}

static void
seal_timers(Desk *desk)
{
	g_autoptr(json_t) timers = timer_files_all(desk);
	bool sealed = false;
	const char *name;
	json_t *fields;
	json_object_foreach(timers, name, fields)
		sealed |= timer_is_agents(fields) && seal_if_private(desk, name);
	if (sealed)
		history_commit(desk, ROW,
		    &(Commit){ .subject = "Replace private timers with stubs" });
}

static void
upgrade_events(Desk *desk)
{
	g_autoptr(GPtrArray) rows = event_rows(desk->table, NULL, 0);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		spill_make_permanent(desk, &event, event.text);
		if (event.settings.parent &&
		    labels_of(desk, event.settings.parent).private) {
			event.private = true;
			event_row_put(desk->store, &event);
		}
	}
}

/* An input has one text for all its events, so the others' attachments are kept too. */
static void
keep_owners_files_of(Desk *desk, const json_t *input)
{
	const json_t *events = json_object_get(input, "events");
	g_autofree char *words = strings_join(json_object_get(input, "owner"), "\n");
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *taken = json_array_get(events, i);
		Event event = { .source = field_str(taken, "source"),
			.message = field_bool(taken, "message"),
			.text = *words ? words : NULL,
			.data = field_str(input, "text") };
		spill_make_permanent(desk, &event, event.text);
	}
}

static void
keep_owners_files(Desk *desk)
{
	g_autoptr(GPtrArray) kept = file_list(desk->root, KEPT_DIR);
	g_autoptr(GPtrArray) names = file_list(desk->root, THREADS_DIR);
	for (guint i = 0; kept->len && i < names->len; i++) {
		g_autofree char *path =
		    g_build_filename(THREADS_DIR, names->pdata[i], NULL);
		g_autoptr(Transcript) transcript =
		    transcript_open(desk->root, path, NULL);
		size_t size = 0;
		for (const char *line;
		     transcript && (line = transcript_line(transcript, &size));) {
			g_autoptr(json_t) record = strstr(line, KEPT_DIR "/")
			    ? json_from_text(line, size, NULL)
			    : NULL;
			if (field_is(record, "type", "input"))
				keep_owners_files_of(desk, record);
		}
	}
}

static bool
start(Desk *desk, GError **err)
{
	if (!raise_format_file(desk, err))
		return false;
	if (table_has(desk->table, ROW))
		return true;
	label_waits(desk);
	label_requests(desk);
	seal_timers(desk);
	upgrade_events(desk);
	keep_owners_files(desk);
	dispatch_index_held(desk);
	store_put(desk->store, ROW, json_integer(FORMAT_VERSION));
	return true;
}

const Part upgrade_part = { .start = start };
