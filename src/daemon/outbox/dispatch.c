#include "daemon/outbox/dispatch.h"

#include <string.h>

#include "approvals/request.h"
#include "base/id.h"
#include "base/layout.h"
#include "daemon/outbox/delivery.h"
#include "daemon/outbox/sender.h"
#include "inbox/arrivals.h"
#include "outbox/channel.h"
#include "outbox/digest.h"
#include "outbox/lane.h"
#include "outbox/rules.h"
#include "state/held_row.h"
#include "sys/alarm.h"

#define QUIET "outbox-quiet/"
#define DIGEST "outbox-digest/"
#define TODAY "outbox-today"

typedef struct Dispatch {
	Senders *senders;
	Arrivals *arrivals;
	GQueue untracked; /* the names of files in queue/ that have no row */
	Alarm *alarm;
	bool waking;
	Time last_id;
} Dispatch;

static void wake(void *data);

static void
wake_soon(Desk *desk)
{
	/*
	 * Other parts send messages before this one has started, and after it has
	 * stopped.
	 */
	if (!desk->dispatch || desk->dispatch->waking)
		return;
	desk->dispatch->waking = true;
	store_then(desk->store, wake, desk);
}

/* Whether the owner waits for the message: a reply, or what comes in place of one. */
static bool
is_awaited(const Desk *desk, const Message *message)
{
	if (message->service)
		return true;
	if (message->kind == MESSAGE_REPLY || message->kind == MESSAGE_UPDATE)
		return message->kind == MESSAGE_REPLY;
	return desk_owes_reply(desk, message->thread);
}

static bool
waits_for_quiet_end(const Desk *desk, const Message *message)
{
	Time end = rules_quiet_until(desk->config, desk_now(desk));
	g_autoptr(Request) request =
	    end && message->request ? request_load(desk->table, message->request) : NULL;
	return end && !(request && request->expires <= end);
}

/* Counts an update against its topic and the day's cap, unless either forbids it. */
static Dispatched
take_quota(Desk *desk, const Message *message)
{
	g_autofree char *folded = g_utf8_casefold(message->topic ?: "", -1);
	g_autofree char *topic = *folded ? id_key(OUTBOX_UNTIL "topic/", folded) : NULL;
	bool exempt = message->priority == PRIORITY_HIGH || message->timed;
	if (!exempt && topic && delivery_holds(desk, topic))
		return DISPATCH_TOPIC_RAISED;

	Time now = desk_now(desk);
	gint64 cap = rules_cap(desk->config);
	if (!exempt && cap < G_MAXINT64) {
		g_autofree char *day = time_format_as(now, desk->config->zone, "%F");
		g_autoptr(json_t) today = table_get(desk->table, TODAY);
		json_int_t count =
		    field_is(today, "day", day) ? field_int(today, "count") : 0;
		if (count >= cap)
			return DISPATCH_OVER_CAP;
		store_put(desk->store, TODAY,
		    json_pack("{ss sI}", "day", day, "count", count + 1));
	}
	if (topic)
		store_put(desk->store, topic,
		    json_integer(rules_topic_until(desk->config, now)));
	return DISPATCH_UNDER_WAY;
}

static Dispatched
classify(Desk *desk, const Message *message)
{
	bool update = message->kind == MESSAGE_UPDATE;
	if (update && message->priority == PRIORITY_LOW && !message->timed)
		return DISPATCH_LOW_PRIORITY;
	if (message->priority != PRIORITY_HIGH && waits_for_quiet_end(desk, message))
		return DISPATCH_AFTER_QUIET;
	return update ? take_quota(desk, message) : DISPATCH_UNDER_WAY;
}

/* Files the message that is held on a topic under cur/, so that old news never comes
 * last. */
static void
supersede(Desk *desk, const Message *message)
{
	g_autofree char *id = held_row_outdated_by(desk->table, message);
	if (!id)
		return;
	g_autofree char *quiet = id_key(QUIET, id), *digest = id_key(DIGEST, id);
	store_delete(desk->store, quiet);
	store_delete(desk->store, digest);
	held_row_take(desk->store, id);
	g_autoptr(QueueFile) queued = queue_file_read_id(desk, id, NULL);
	if (queued) {
		queue_file_remove(desk, queued);
		queue_file_write(desk, "cur", &queued->message);
	}
}

/* queued is its file in queue/, or NULL. */
static Dispatched
admit(Desk *desk, const Message *message, const QueueFile *queued)
{
	if (message->topic &&
	    (message->kind == MESSAGE_UPDATE || message->kind == MESSAGE_REPLY))
		supersede(desk, message);
	bool awaited = is_awaited(desk, message);
	Dispatched verdict = awaited ? DISPATCH_UNDER_WAY : classify(desk, message);
	if (verdict != DISPATCH_UNDER_WAY) {
		g_autofree char *key =
		    id_key(verdict == DISPATCH_AFTER_QUIET ? QUIET : DIGEST, message->id);
		store_put(desk->store, key, json_integer(desk_now(desk)));
		if (message->kind == MESSAGE_UPDATE)
			held_row_put(desk->store, message);
		if (!queued)
			queue_file_write(desk, "queue", message);
	} else if (!delivery_begin(desk, message, queued, awaited)) {
		return DISPATCH_DELIVERED;
	}
	wake_soon(desk);
	return verdict;
}

Dispatched
dispatch_submit(Desk *desk, const Message *message)
{
	return admit(desk, message, NULL);
}

static void
index_held(Desk *desk, const char *prefix)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 0);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(QueueFile) queued =
		    queue_file_read_id(desk, ((const Row *)rows->pdata[i])->name, NULL);
		if (queued && queued->message.id &&
		    queued->message.kind == MESSAGE_UPDATE)
			held_row_put(desk->store, &queued->message);
	}
}

void
dispatch_index_held(Desk *desk)
{
	index_held(desk, DIGEST);
	index_held(desk, QUIET);
}

void
dispatch_retry(Desk *desk, const char *thread)
{
	queue_file_requeue(desk, thread);
	lanes_hurry(desk->store, NULL, thread);
	wake_soon(desk);
}

void
dispatch_hurry(Desk *desk, const char *channel)
{
	senders_hurry(desk->dispatch->senders, channel);
	wake_soon(desk);
}

static char *
new_id(Desk *desk)
{
	desk->dispatch->last_id = MAX(desk_now(desk), desk->dispatch->last_id + 1);
	return id_new(desk->dispatch->last_id);
}

/* The message held under row; NULL if a person broke or deleted its file. */
static QueueFile *
take_held(Desk *desk, const Row *row)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *name = g_strconcat(row->name, ".md", NULL);
	QueueFile *queued = queue_file_read_id(desk, row->name, &err);
	store_delete(desk->store, row->key);
	bool timed = held_row_take(desk->store, row->name);
	if (queued)
		queued->message.timed = timed;
	else
		queue_file_reject(desk, name, err);
	return queued;
}

static void
end_quiet(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, QUIET, 0);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(QueueFile) queued = take_held(desk, rows->pdata[i]);
		if (queued)
			admit(desk, &queued->message, queued);
	}
}

/* The digest takes the place of its members, which it holds whole. */
static void
send_digest(Desk *desk, Digest *digest, GPtrArray *members)
{
	if (members->len == 1) {
		const QueueFile *only = members->pdata[0];
		delivery_begin(desk, &only->message, only, false);
	} else if (members->len) {
		for (guint i = 0; i < members->len; i++)
			queue_file_remove(desk, members->pdata[i]);
		g_autofree char *id = new_id(desk), *text = digest_text(digest);
		delivery_begin(desk,
		    &(Message){ .id = id,
		        .thread = "main",
		        .kind = MESSAGE_UPDATE,
		        .priority = PRIORITY_LOW,
		        .topic = "digest",
		        .text = text,
		        .markdown = !digest->literal,
		        .tainted = digest->tainted,
		        .private = digest->private,
		        .personal = digest->personal,
		        .time = desk_now(desk) },
		    NULL, false);
	}
	digest_clear(digest);
	g_ptr_array_set_size(members, 0);
}

static void
send_digests(Desk *desk)
{
	g_auto(Digest) digest = { 0 };
	g_autoptr(GPtrArray) members =
	    g_ptr_array_new_with_free_func((GDestroyNotify)queue_file_free);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, DIGEST, 0);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(QueueFile) queued = take_held(desk, rows->pdata[i]);
		if (queued && (queued->message.to || queued->message.files)) {
			delivery_begin(desk, &queued->message, queued, false);
		} else if (queued) {
			digest_add(&digest, &queued->message, desk->config->zone);
			g_ptr_array_add(members, g_steal_pointer(&queued));
		}
		if (digest_is_full(&digest))
			send_digest(desk, &digest, members);
	}
	send_digest(desk, &digest, members);
}

/* Since when the first of these rows has waited, or 0. */
static Time
waiting_since(const Desk *desk, const char *prefix)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 1);
	return rows->len ? json_integer_value(((Row *)rows->pdata[0])->value) : 0;
}

Time
dispatch_release_time(const Desk *desk, Dispatched status)
{
	if (status < DISPATCH_AFTER_QUIET)
		return 0;
	Time due = desk_now(desk);
	if (status != DISPATCH_AFTER_QUIET)
		due = MAX(due,
		    rules_next_digest(
		        desk->config, MIN(waiting_since(desk, DIGEST), due)));
	return rules_quiet_until(desk->config, due) ?: due;
}

/* Releases what has waited long enough. Returns when to look again, or 0. */
static Time
release(Desk *desk)
{
	if (!waiting_since(desk, QUIET) && !waiting_since(desk, DIGEST))
		return 0;
	Time now = desk_now(desk), quiet_until = rules_quiet_until(desk->config, now);
	if (quiet_until)
		return quiet_until;
	end_quiet(desk);

	Time since = waiting_since(desk, DIGEST);
	Time due = since ? rules_next_digest(desk->config, MIN(since, now)) : 0;
	if (!due || due > now)
		return due;
	send_digests(desk);
	return 0;
}

static bool
is_tracked(const Desk *desk, const char *name)
{
	if (strlen(name) < ID_LENGTH || !g_str_equal(name + ID_LENGTH, ".md"))
		return false;
	g_autofree char *id = g_strndup(name, ID_LENGTH);
	g_autofree char *quiet = id_key(QUIET, id), *digest = id_key(DIGEST, id);
	return delivery_is_under_way(desk, id) || table_has(desk->table, quiet) ||
	    table_has(desk->table, digest);
}

static void
adopt(Desk *desk, const char *name)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(QueueFile) queued = queue_file_read(desk, name, &err);
	if (!error_is_missing(err))
		queue_file_reset(desk, name);
	if (!queued) {
		queue_file_reject(desk, name, err);
	} else if (queued->message.id) {
		/*
		 * A message with our id was moved back by a person, so it skips all
		 * holds.
		 */
		delivery_begin(desk, &queued->message, queued, false);
	} else {
		g_autofree char *id = new_id(desk);
		queued->message.id = id;
		queue_file_remove(desk, queued);
		admit(desk, &queued->message, NULL);
	}
}

static void
wake(void *data)
{
	Desk *desk = data;
	Dispatch *dispatch = desk->dispatch;
	dispatch->waking = false;
	for (char *name; (name = g_queue_pop_head(&dispatch->untracked)); g_free(name))
		if (!is_tracked(desk, name) && !queue_file_drop_reason(desk, name))
			adopt(desk, name);
	alarm_set(dispatch->alarm, release(desk));
	senders_wake(dispatch->senders);
}

/*
 * Defer reading the file until the store has settled: a transaction may be about to move
 * one of the same name.
 */
static void
on_arrival(const char *name, void *data)
{
	Desk *desk = data;
	if (is_tracked(desk, name))
		return;
	g_queue_push_tail(&desk->dispatch->untracked, g_strdup(name));
	wake_soon(desk);
}

static bool
check(Config *config, GError **err)
{
	return channels_check(config, err) && rules_check(config, err);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->dispatch = g_new(Dispatch, 1);
	*desk->dispatch = (Dispatch){ .senders = senders_new(desk),
		.alarm = alarm_new(desk->clock, wake, desk),
		.arrivals = arrivals_new(
		    desk->watch, desk->root, OUTBOX_DIR "/queue", on_arrival, desk) };
	return true;
}

static bool
busy(Desk *desk)
{
	return senders_are_busy(desk->dispatch->senders) ||
	    arrivals_are_due(desk->dispatch->arrivals);
}

static void
stop(Desk *desk)
{
	Dispatch *dispatch = desk->dispatch;
	senders_free(dispatch->senders);
	arrivals_free(dispatch->arrivals);
	g_queue_clear_full(&dispatch->untracked, g_free);
	alarm_free(dispatch->alarm);
	g_clear_pointer(&desk->dispatch, g_free);
}

static void
clock_stepped(Desk *desk, GTimeSpan step)
{
	senders_clock_stepped(desk->dispatch->senders, step);
}

const Part dispatch_part = {
	.check = check,
	.start = start,
	.configure = wake_soon,
	.resume = wake_soon,
	.busy = busy,
	.foreground = true,
	.stop = stop,
	.clock_stepped = clock_stepped,
};
