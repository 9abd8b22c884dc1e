#include "daemon/memory/unanswered.h"

#include "approvals/request.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/outbox/queue_file.h"

#define ROWS "recall/unanswered/"
#define TOPICS_ROW "recall/topics"
#define MOST_KEPT 5 /* of updates, and of questions */
#define MOST_TOPICS 20
#define MAX_TEXT (32 * KIB)

static json_t *
with_labels(json_t *entry, bool tainted, bool private)
{
	field_set_flag(entry, "tainted", tainted);
	field_set_flag(entry, "private", private);
	return entry;
}

static json_t *
entry_of(const Desk *desk, const Message *message)
{
	g_autoptr(Request) request =
	    message->request ? request_load(desk->table, message->request) : NULL;
	bool question = request && request->kind == REQUEST_QUESTION;
	g_autofree char *text =
	    text_clip(question ? request->why : message->text, MAX_TEXT, NULL);
	json_t *entry =
	    with_labels(json_pack("{ss sI ss* ss ss*}", "id", message->id, "at",
	                    (json_int_t)message->time, "thread", message->thread, "text",
	                    text, "request", question ? request->id : NULL),
	        message->tainted, message->private || (request && request->private));
	field_set_flag(entry, "personal", message->personal);
	for (size_t i = 0; question && i < json_array_size(request->waiters); i++)
		field_set_flag(entry, "personal", request_waiter(request, i).personal);
	return entry;
}

static char *
today(const Desk *desk)
{
	return time_format_as(desk_now(desk), desk->config->zone, "%F");
}

json_t *
unanswered_topics(Desk *desk)
{
	g_autoptr(json_t) row = table_get(desk->table, TOPICS_ROW);
	g_autofree char *day = row ? today(desk) : NULL;
	return row && field_is(row, "day", day)
	    ? json_incref(json_object_get(row, "topics"))
	    : NULL;
}

static void
add_topic(Desk *desk, const Message *message)
{
	g_autoptr(json_t) topics = unanswered_topics(desk) ?: json_array();
	for (size_t i = 0; i < json_array_size(topics); i++)
		if (field_is(json_array_get(topics, i), "topic", message->topic))
			return;
	json_array_append_new(topics,
	    with_labels(json_pack("{ss}", "topic", message->topic), message->tainted,
	        message->private));
	if (json_array_size(topics) > MOST_TOPICS)
		json_array_remove(topics, 0);
	g_autofree char *day = today(desk);
	store_put(
	    desk->store, TOPICS_ROW, json_pack("{ss sO}", "day", day, "topics", topics));
}

/* A question's reminder takes the place of its first announcement. */
static void
make_room(Desk *desk, const char *question)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	for (guint i = rows->len, kept = 1; i-- > 0;) {
		const Row *row = rows->pdata[i];
		const char *request = field_str(row->value, "request");
		if (!request == !question &&
		    ((request && g_str_equal(request, question)) || ++kept > MOST_KEPT))
			store_delete(desk->store, row->key);
	}
}

void
unanswered_add(Desk *desk, const Message *message)
{
	if (message->kind != MESSAGE_UPDATE && message->kind != MESSAGE_REQUEST)
		return;
	g_autoptr(json_t) entry = entry_of(desk, message);
	if (message->kind == MESSAGE_REQUEST && !field_str(entry, "request"))
		return;
	if (message->kind == MESSAGE_UPDATE && message->topic)
		add_topic(desk, message);
	make_room(desk, field_str(entry, "request"));
	g_autofree char *key = g_strdup_printf(
	    ROWS "%020" G_GINT64_FORMAT "/%s", message->time, message->id);
	store_put(desk->store, key, g_steal_pointer(&entry));
}

json_t *
unanswered_take(Desk *desk, Time until)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	json_t *entries = json_array();
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (field_int(row->value, "at") > until)
			break;
		const char *id = field_str(row->value, "request");
		g_autoptr(Request) request = id ? request_load(desk->table, id) : NULL;
		if (!id || request)
			json_array_append(entries, row->value);
		store_delete(desk->store, row->key);
	}
	return entries;
}

json_t *
unanswered_recall(Desk *desk, const char *id)
{
	g_autoptr(QueueFile) file = queue_file_read_delivered(desk, id);
	return file && file->message.id ? entry_of(desk, &file->message) : NULL;
}
