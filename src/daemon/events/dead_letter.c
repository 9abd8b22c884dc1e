#include "daemon/events/dead_letter.h"

#include <string.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/note.h"
#include "daemon/events/events.h"
#include "daemon/outbox/send.h"
#include "state/event_row.h"

/* The most notices about unreadable files in an hour: a broken script can drop thousands.
 */
#define MOST_NOTICES 20

#define DEAD_DIR INBOX_DIR "/dead/"

static char *
row_key(const char *file)
{
	g_autofree char *uid = g_strndup(file, ID_LENGTH);
	return id_key("dead/", uid);
}

static void
record(Desk *desk, const char *file, const char *reason, json_t *event)
{
	g_autofree char *key = row_key(file);
	g_autofree char *path = g_strconcat(DEAD_DIR, file, DEAD_REASON, NULL);
	g_autofree char *redacted = secrets_redact(desk->secrets, reason);
	g_autoptr(GBytes) text = bytes_take_text(g_strconcat(redacted, "\n", NULL));
	store_create(desk->store, path, text);
	store_put(desk->store, key,
	    json_pack("{ss ss sI so*}", "file", file, "reason", redacted, "time",
	        (json_int_t)desk_now(desk), "event", event));
	desk_count(desk, "dead", 1);
}

static void
move_to_dead(Desk *desk, const char *file)
{
	g_autofree char *from = g_strconcat(INBOX_DIR "/cur/", file, NULL);
	g_autofree char *to = g_strconcat(DEAD_DIR, file, NULL);
	store_move(desk->store, from, to);
}

/* How many files have been unreadable in the hour since the first, with this one. */
static gint64
count_unreadable(Desk *desk)
{
	g_autoptr(json_t) row = table_get(desk->table, "unreadable");
	Time now = desk_now(desk), since = field_int(row, "since");
	bool fresh = ABS(now - since) >= G_TIME_SPAN_HOUR;
	gint64 count = fresh ? 1 : field_int(row, "count") + 1;
	store_put(desk->store, "unreadable",
	    json_pack("{sI sI}", "since", (json_int_t)(fresh ? now : since), "count",
	        (json_int_t)count));
	return count;
}

void
dead_put_file(Desk *desk, const char *file, const char *reason)
{
	move_to_dead(desk, file);
	record(desk, file, reason, NULL);
	gint64 count = count_unreadable(desk);
	if (count <= MOST_NOTICES)
		messages_notice(desk, NULL, NULL,
		    "A file in the inbox could not be read: %s\nIt is " DEAD_DIR
		    "%s; mend it and move it back to new/.",
		    reason, file);
	else if (count == MOST_NOTICES + 1)
		messages_notice(desk, NULL, NULL,
		    "Yet more files in the inbox cannot be read. For up to an hour they go to " DEAD_DIR
		    ", each with its reason, without a notice.");
}

/* An event that never was a file gets one, for a person to read and to move. */
static char *
write_out(Desk *desk, const Event *event)
{
	g_autofree char *uid = events_new_uid(desk);
	char *file = g_strconcat(uid, ".event.md", NULL);
	g_autofree char *path = g_strconcat(DEAD_DIR, file, NULL);
	g_autoptr(json_t) fields = json_pack("{ss ss ss*}", "thread", event->thread,
	    "kind", event->message ? "message" : "event", "trust",
	    event->own || event_taints(event) ? "external" : NULL);
	g_autofree char *body = g_strconcat(
	    event->text ? event->text : "", event->data ? "\n" : "", event->data, NULL);
	g_autoptr(GBytes) note = bytes_take_text(note_render(fields, body));
	store_create(desk->store, path, note);
	return file;
}

void
dead_put(Desk *desk, const Event *event, const char *reason)
{
	g_autofree char *file =
	    event->file ? g_strdup(event->file) : write_out(desk, event);
	if (event->file)
		move_to_dead(desk, file);
	record(desk, file, reason, event_to_json(event));

	Event without_file = *event;
	without_file.file = NULL;
	events_finish(desk, &without_file);
}

static void
delete_row(Desk *desk, const char *key, const json_t *row)
{
	g_autofree char *reason =
	    g_strconcat(DEAD_DIR, field_str(row, "file"), DEAD_REASON, NULL);
	store_discard(desk->store, reason);
	store_delete(desk->store, key);
}

static bool
has_dead_row(const Desk *desk, const char *name)
{
	if (strlen(name) <= ID_LENGTH || name[ID_LENGTH] != '.')
		return false;
	g_autofree char *key = row_key(name);
	return table_has(desk->table, key);
}

const char *
dead_own_name(const Desk *desk, const char *name)
{
	return has_dead_row(desk, name) ? name + ID_LENGTH + 1 : name;
}

json_t *
dead_take(Desk *desk, const char *name)
{
	if (!has_dead_row(desk, name))
		return NULL;
	g_autofree char *key = row_key(name);
	json_t *row = table_get(desk->table, key);
	delete_row(desk, key, row);
	return row;
}

void
dead_resume(Desk *desk, const char *thread, const json_t *uids)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "dead/", 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		Event event = event_from_json(json_object_get(row->value, "event"));
		if (g_strcmp0(event.thread, thread) != 0 ||
		    field_bool(row->value, "resumed") || !strings_have(uids, event.uid))
			continue;
		event.file = NULL;
		event_row_put(desk->store, &event);
		field_set_flag(row->value, "resumed", true);
		store_put(desk->store, row->key, json_incref(row->value));
	}
}

json_t *
dead_files(const Desk *desk, const char *thread, const char *timer)
{
	json_t *files = json_array();
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "dead/", 0);
	for (guint i = 0; i < rows->len; i++) {
		const json_t *row = ((const Row *)rows->pdata[i])->value;
		Event event = event_from_json(json_object_get(row, "event"));
		if ((!thread || g_strcmp0(event.thread, thread) == 0) &&
		    (!timer || g_strcmp0(event.settings.timer, timer) == 0))
			json_array_append(files, json_object_get(row, "file"));
	}
	return files;
}

void
dead_sweep(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "dead/", 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		g_autofree char *path =
		    g_strconcat(DEAD_DIR, field_str(row->value, "file"), NULL);
		/* A missing file may be on its way back to new/, so wait a week. */
		bool old =
		    desk_now(desk) - field_int(row->value, "time") > 7 * G_TIME_SPAN_DAY;
		if (old && !file_exists(desk->root, path))
			delete_row(desk, row->key, row->value);
	}
}
