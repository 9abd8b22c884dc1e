#include "daemon/outbox/delivery.h"

#include <string.h>

#include "approvals/approvers.h"
#include "approvals/request.h"
#include "base/id.h"
#include "base/layout.h"
#include "daemon/outbox/send.h"
#include "outbox/chat.h"
#include "outbox/lane.h"
#include "outbox/rules.h"

#define ROWS "outbox-delivery/"
#define BROKEN OUTBOX_UNTIL "broken/"

bool
delivery_holds(const Desk *desk, const char *key)
{
	g_autoptr(json_t) until = table_get(desk->table, key);
	return json_integer_value(until) > desk_now(desk);
}

static void
set_for_a_day(Desk *desk, const char *key)
{
	store_put(desk->store, key, json_integer(desk_now(desk) + G_TIME_SPAN_DAY));
}

static char *
heard_key(const char *channel, const char *thread)
{
	g_autofree char *prefix = g_strconcat(OUTBOX_UNTIL "heard/", channel, "/", NULL);
	return id_key(prefix, thread);
}

void
delivery_heard(Desk *desk, const char *channel, const char *thread)
{
	g_autofree char *key = heard_key(channel, thread);
	set_for_a_day(desk, key);
}

/* Approvers are sent requests for calls only; questions and limits go to the owner. */
static void
add_approvers(Desk *desk, const Message *message, const char *chat, json_t *targets)
{
	g_autoptr(Request) request = request_load(desk->table, message->request);
	if (!request || request->kind != REQUEST_CALL)
		return;
	const json_t *settings = channel_settings(desk->config, chat);
	g_autofree char *owner = chat_owner(settings);
	const char *name;
	json_t *fields;
	json_object_foreach(config_get(desk->config, "approvers"), name, fields) {
		const char *user = field_str(fields, field_str(settings, "type"));
		if (user && !g_str_equal(user, owner))
			json_array_append_new(targets, json_sprintf("%s@%s", chat, name));
	}
}

json_t *
delivery_targets(Desk *desk, const Message *message, bool awaited)
{
	json_t *targets = rules_route(desk->config, message);
	const char *name;
	G_GNUC_UNUSED json_t *settings;
	json_object_foreach(config_get(desk->config, "channels"), name, settings) {
		if (message->to || !channel_chat(desk->config, name))
			continue;
		g_autofree char *heard = heard_key(name, message->thread);
		if (awaited && delivery_holds(desk, heard))
			strings_add(targets, name);
		if (message->request)
			add_approvers(desk, message, name, targets);
	}
	return targets;
}

static bool
has_reached_owner(const json_t *delivered)
{
	for (size_t i = 0; i < json_array_size(delivered); i++)
		if (!strchr(json_string_value(json_array_get(delivered, i)), '@'))
			return true;
	return false;
}

static void
note_delivered(Desk *desk, const Message *message, json_t *delivered, const char *target)
{
	bool known = has_reached_owner(delivered);
	strings_add(delivered, target);
	if (known || message->service || !has_reached_owner(delivered))
		return;
	Message told = *message;
	told.time = desk_now(desk);
	desk_message_delivered(desk, &told);
}

static void
finish(Desk *desk, const QueueFile *queued, const json_t *delivered)
{
	queue_file_remove(desk, queued);
	if (!strings_have(delivered, FILE_CHANNEL))
		queue_file_write(desk, "cur", &queued->message);
}

bool
delivery_begin(Desk *desk, const Message *message, const QueueFile *queued, bool awaited)
{
	g_autoptr(json_t) targets = delivery_targets(desk, message, awaited);
	g_autoptr(json_t) marks = queued ? queue_file_marks(queued) : NULL;
	g_autoptr(json_t) delivered =
	    json_copy(json_object_get(marks, "delivered")) ?: json_array();
	g_autoptr(json_t) left = json_array();
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		if (strings_have(delivered, target) || strings_have(left, target))
			continue;
		if (g_str_equal(target, FILE_CHANNEL)) {
			queue_file_write(desk, "new", message);
			note_delivered(desk, message, delivered, target);
			continue;
		}
		g_autoptr(Lane) lane = lane_load(desk->table, target, message->thread);
		lane_push(desk->store, lane, message->id, desk_now(desk),
		    awaited || message->priority == PRIORITY_HIGH);
		strings_add(left, target);
	}

	if (!json_array_size(left)) {
		if (queued)
			finish(desk, queued, delivered);
		return false;
	}
	if (!queued)
		queue_file_write(desk, "queue", message);
	g_autofree char *key = id_key(ROWS, message->id);
	store_put(desk->store, key,
	    json_pack("{sO sO s{} sb}", "left", left, "delivered", delivered, "reasons",
	        "resumed", field_bool(marks, "repeat")));
	return true;
}

bool
delivery_is_under_way(const Desk *desk, const char *id)
{
	g_autofree char *key = id_key(ROWS, id);
	return table_has(desk->table, key);
}

bool
delivery_is_repeat(const Desk *desk, const char *id)
{
	g_autofree char *key = id_key(ROWS, id);
	g_autoptr(json_t) row = table_get(desk->table, key);
	return field_bool(row, "resumed");
}

/* The notice skips every failing channel, so notices about notices cannot loop. */
static void
notify_failure(Desk *desk, const char *target, const char *reason)
{
	g_autofree char *key = id_key(BROKEN, target);
	if (delivery_holds(desk, key))
		return;
	set_for_a_day(desk, key);

	g_autofree char *text = g_strdup_printf(
	    "A message was not delivered to %s: %s\nIt is in " OUTBOX_DIR
	    "/dead/, where others may join it. Once the cause is mended, run 'nightdesk retry'.",
	    target, reason);
	Message notice = { .kind = MESSAGE_NOTICE, .text = text, .tainted = true };
	g_autoptr(json_t) usual = rules_route(desk->config, &notice);
	g_autoptr(json_t) working = json_pack("[s]", FILE_CHANNEL);
	for (size_t i = 0; i < json_array_size(usual); i++) {
		const char *name = json_string_value(json_array_get(usual, i));
		g_autofree char *broken = id_key(BROKEN, name);
		if (!delivery_holds(desk, broken))
			strings_add(working, name);
	}
	notice.to = working;
	messages_send(desk, &notice);
}

static void
put_dead(Desk *desk, const QueueFile *queued, json_t *row)
{
	g_autoptr(json_t) lines = json_array(), marks = json_object();
	const char *target;
	json_t *reason;
	json_object_foreach(json_object_get(row, "reasons"), target, reason) {
		json_array_append_new(
		    lines, json_sprintf("%s: %s", target, json_string_value(reason)));
		notify_failure(desk, target, json_string_value(reason));
	}
	if (json_array_size(json_object_get(row, "delivered")))
		json_object_set(marks, "delivered", json_object_get(row, "delivered"));
	if (field_bool(row, "repeat"))
		json_object_set_new(marks, "repeat", json_true());
	g_autofree char *reasons = strings_join(lines, "; ");
	queue_file_put_dead(desk, queued, marks, reasons);
}

/* Takes a target off those that are left, and says whether it was the last. */
static bool
remove_target(json_t *left, const char *target)
{
	for (size_t i = json_array_size(left); i-- > 0;)
		if (g_str_equal(json_string_value(json_array_get(left, i)), target))
			json_array_remove(left, i);
	return !json_array_size(left);
}

void
delivery_settle(
    Desk *desk, const char *id, const char *target, const char *reason, bool unsure)
{
	g_autofree char *key = id_key(ROWS, id), *broken = id_key(BROKEN, target);
	g_autoptr(json_t) row = table_get(desk->table, key);
	json_t *delivered = json_object_get(row, "delivered");
	g_autoptr(GError) err = NULL;
	g_autoptr(QueueFile) queued = queue_file_read_id(desk, id, &err);
	if (!reason)
		store_delete(desk->store, broken);
	if (!reason && queued)
		note_delivered(desk, &queued->message, delivered, target);
	field_set_str(json_object_get(row, "reasons"), target, reason);
	if (unsure)
		json_object_set_new(row, "repeat", json_true());
	if (!remove_target(json_object_get(row, "left"), target)) {
		store_put(desk->store, key, json_incref(row));
		return;
	}

	store_delete(desk->store, key);
	g_autofree char *name = g_strconcat(id, ".md", NULL);
	if (!queued)
		queue_file_reject(desk, name, err);
	else if (json_object_size(json_object_get(row, "reasons")))
		put_dead(desk, queued, row);
	else
		finish(desk, queued, delivered);
}

void
delivery_file_refused(Desk *desk, const char *target, const char *thread,
    const char *path, const char *reason)
{
	g_autofree char *text =
	    g_strdup_printf("%s could not be sent here: %s\nIt is at %s/%s",
	        message_file_name(path), reason, desk->path, path);
	messages_tell(desk, target, thread, text);

	/* The model hears of it once an hour, or it might send the file again for ever.
	 */
	g_autofree char *key = id_key(OUTBOX_UNTIL "refused/", thread);
	if (delivery_holds(desk, key))
		return;
	store_put(desk->store, key, json_integer(desk_now(desk) + G_TIME_SPAN_HOUR));
	desk_file_refused(desk, thread, target);
}
