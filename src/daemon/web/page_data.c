#include "daemon/web/page_data.h"

#include <string.h>

#include "approvals/pending.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/note.h"
#include "base/transcript.h"
#include "daemon/events/events.h"
#include "daemon/sources/intake.h"
#include "history/commit_info.h"
#include "state/overview.h"
#include "state/pause.h"
#include "state/spend_row.h"
#include "state/thread_row.h"
#include "state/timer_row.h"
#include "state/timer_text.h"
#include "timers/describe.h"

#define REQUESTS 20
#define MESSAGES 15
#define THREADS_PER_STATE 6
#define RUNS 10
#define DAYS 30

/* How far back to look for those, among things of other kinds. */
#define FILES_SEARCHED 200
#define COMMITS_SEARCHED 200

#define TIMERS 200

/* Of a transcript: on its own page, and on the home page. */
#define RECORDS 400
#define HOME_RECORDS 40
#define BYTES_PER_RECORD (3 * KIB)

void
page_data_requests(Desk *desk, json_t *view, size_t from)
{
	Time now = desk_now(desk);
	size_t waiting = pending_count(desk->root, desk->table, now);
	from = from < waiting ? from : 0;
	g_autoptr(json_t) list = pending_list(
	    desk->root, desk->table, now, desk->config->zone, from + REQUESTS);
	json_t *shown = json_array();
	for (size_t i = from; i < json_array_size(list); i++)
		json_array_append(shown, json_array_get(list, i));
	json_object_update_new(view,
	    json_pack("{so sI sI}", "requests", shown, "from", (json_int_t)from,
	        "waiting", (json_int_t)waiting));
}

static int
newest_first(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(b, a);
}

/* Keeps the greatest names, which are the newest, in a tree from name to folder. */
static void
note_newest(const Desk *desk, const char *folder, GTree *names)
{
	g_autofree char *path = g_build_filename(desk->path, OUTBOX_DIR, folder, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	g_autofree char *floor = NULL;
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		if (g_strcmp0(name, floor) <= 0 || !g_str_has_suffix(name, ".md"))
			continue;
		g_tree_insert(names, g_strdup(name), (void *)folder);
		if (g_tree_nnodes(names) > FILES_SEARCHED) {
			g_free(floor);
			floor = g_strdup(g_tree_node_key(g_tree_node_last(names)));
			g_tree_remove(names, floor);
		}
	}
}

/* Messages of kind request are skipped: the request's card shows them. */
static void
add_message(const Desk *desk, const char *folder, const char *name, json_t *messages)
{
	g_autofree char *path = g_build_filename(OUTBOX_DIR, folder, name, NULL);
	g_autofree char *text = file_read_text(desk->root, path, 4 * MIB, NULL);
	g_autoptr(Note) note = text ? note_parse(text, path, NULL) : NULL;
	if (!note || !field_str(note->front->root, "id") ||
	    field_is(note->front->root, "kind", "request"))
		return;
	field_set_str(note->front->root, "text", note->body);
	field_set_str(note->front->root, "folder", folder);
	json_array_append(messages, note->front->root);
}

static json_t *
read_messages(const Desk *desk)
{
	static const char *const folders[] = { "queue", "new", "cur", "dead" };
	g_autoptr(GTree) names = g_tree_new_full(newest_first, NULL, g_free, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		note_newest(desk, folders[i], names);
	json_t *messages = json_array();
	for (GTreeNode *node = g_tree_node_first(names);
	     node && json_array_size(messages) < MESSAGES; node = g_tree_node_next(node))
		add_message(
		    desk, g_tree_node_value(node), g_tree_node_key(node), messages);
	return messages;
}

/* Git has the runs in order, which a folder of transcripts does not. */
static json_t *
read_runs(const Desk *desk)
{
	json_t *runs = json_array();
	g_autoptr(Repo) repo = repo_open(desk->path, false, NULL);
	g_autoptr(git_commit) commit = NULL;
	if (!repo || !repo_tip(repo, &commit, NULL))
		return runs;
	for (int i = 0; commit && i < COMMITS_SEARCHED && json_array_size(runs) < RUNS;
	     i++, commit_info_step_back(&commit)) {
		g_autoptr(json_t) info = commit_info_read(commit, desk->config->zone);
		g_autofree char *path =
		    layout_transcript(field_str(info, "thread") ?: "");
		if (field_is(info, "kind", "run") && file_exists(desk->root, path))
			json_array_append(runs, info);
	}
	return runs;
}

/* The owner's messages that the thread has in hand, and has not read yet. */
static json_t *
read_unread(const Desk *desk, const char *thread, const json_t *records)
{
	g_autoptr(json_t) taken = json_array();
	for (size_t i = 0; i < json_array_size(records); i++) {
		const json_t *events =
		    json_object_get(json_array_get(records, i), "events");
		for (size_t j = 0; j < json_array_size(events); j++)
			json_array_append(
			    taken, json_object_get(json_array_get(events, j), "uid"));
	}
	json_t *texts = json_array();
	g_autoptr(GPtrArray) rows = events_of(desk, thread, MESSAGES);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		if (event_is_owners_message(&event) && !strings_have(taken, event.uid))
			json_array_append_new(
			    texts, json_string(*event.text ? event.text : "(a file)"));
	}
	return texts;
}

/* NULL if there is no such thread. */
static json_t *
read_talk(const Desk *desk, const char *name, size_t count)
{
	bool whole = true, arriving = intake_has(desk, name);
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, name);
	bool active = !state_is_final(row->state);
	/* Read far back while it is at work, to know which of its messages it has taken.
	 */
	g_autoptr(json_t) records = transcript_tail(desk->root, name,
	    (active ? RECORDS : count) * BYTES_PER_RECORD, &whole, NULL);
	if (!records && !active && !arriving && !g_str_equal(name, "main"))
		return NULL;
	size_t first = json_array_size(records) - MIN(json_array_size(records), count);
	json_t *shown = json_array();
	for (size_t i = first; i < json_array_size(records); i++)
		json_array_append(shown, json_array_get(records, i));
	return json_pack("{ss ss* ss* so sb so}", "thread", name, "state",
	    arriving     ? "reading files"
	        : active ? state_name(row->state)
	                 : NULL,
	    "reason", row->reason, "records", shown, "whole", whole && !first, "unread",
	    read_unread(desk, name, records));
}

void
page_data_desk(Desk *desk, json_t *view)
{
	json_object_set_new(view, "talk", read_talk(desk, "main", HOME_RECORDS));
	json_t *overview = overview_read(
	    desk->root, desk->table, desk->config, desk_now(desk), THREADS_PER_STATE);
	/*
	 * Drop backlog_seconds: it is not shown, and would change the digest every
	 * second.
	 */
	json_object_del(overview, "backlog_seconds");
	json_object_update_new(view,
	    json_pack("{so so so so}", "overview", overview, "messages",
	        read_messages(desk), "runs", read_runs(desk), "days",
	        spend_row_days(desk->table, desk->config->zone, desk_now(desk), DAYS)));
}

bool
page_data_thread(Desk *desk, json_t *view, const char *name)
{
	json_t *talk = read_talk(desk, name, RECORDS);
	if (!talk)
		return false;
	json_t *requests = json_array();
	g_autofree char *prefix = request_thread_prefix(name);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, REQUESTS);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(Request) request = request_load(
		    desk->table, json_string_value(((const Row *)rows->pdata[i])->value));
		if (request && request->stage == STAGE_OPEN)
			json_array_append_new(
			    requests, pending_describe(request, desk->config->zone));
	}
	json_object_update_new(view,
	    json_pack("{ss so so}", "title", name, "talk", talk, "requests", requests));
	return true;
}

static void
set_time(const Desk *desk, json_t *object, const char *key, Time time)
{
	g_autofree char *text = time ? time_format(time, desk->config->zone) : NULL;
	field_set_str(object, key, text);
}

/* NULL for a timer whose file is gone, or has a mistake. */
static json_t *
read_timer(const Desk *desk, const char *name, Zones *zones)
{
	g_autoptr(json_t) fields = timer_row_fields(desk->table, name);
	if (!fields)
		return NULL;
	g_autoptr(json_t) unsealed = timer_text_unseal(desk->table, fields);
	g_autoptr(TimerRow) row = timer_row_get(desk->table, name, zones);
	g_autofree char *schedule =
	    row->cursor.schedule.kind ? schedule_describe(&row->cursor.schedule) : NULL;
	json_t *timer = json_pack("{ss ss* ss* sb sb}", "name", name, "text",
	    field_str(unsealed ?: fields, "text"), "schedule", schedule, "paused",
	    field_bool(fields, "paused") || pause_is_set(desk->table, PAUSE_TIMER, name),
	    "tainted", field_is(fields, "trust", "external"));
	set_time(desk, timer, "next",
	    field_bool(timer, "paused") ? 0 : timer_row_next(desk->table, name));
	g_autoptr(GPtrArray) records = timer_row_records(desk->table, name);
	if (records->len) {
		const json_t *last =
		    ((const Row *)records->pdata[records->len - 1])->value;
		Slots slots = slots_from_json(last);
		field_set_str(timer, "outcome", fate_outcome(slots.fate));
		field_set_str(timer, "reason", fate_reason(slots.fate));
		field_set_str(timer, "thread", field_str(last, "thread"));
		set_time(desk, timer, "last", slots.last);
	}
	return timer;
}

void
page_data_timers(Desk *desk, json_t *view)
{
	g_autoptr(Zones) zones = zones_new(desk->config->zone);
	g_autoptr(json_t) names = json_array(),
	                  upcoming = timer_row_upcoming(desk->table, TIMERS);
	g_autoptr(GPtrArray) all = timer_row_names(desk->table, TIMERS + 1);
	for (size_t i = 0; i < json_array_size(upcoming); i++)
		strings_add(names, field_str(json_array_get(upcoming, i), "name"));
	for (guint i = 0; i < all->len && json_array_size(names) < TIMERS; i++)
		strings_add(names, all->pdata[i]);
	json_t *timers = json_array();
	for (size_t i = 0; i < json_array_size(names); i++)
		json_array_append_new(timers,
		    read_timer(desk, json_string_value(json_array_get(names, i)), zones));
	json_object_update_new(view,
	    json_pack("{ss so sb}", "title", "Timers", "timers", timers, "whole",
	        all->len <= TIMERS));
}
