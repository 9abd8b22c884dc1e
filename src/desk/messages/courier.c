#include "desk/messages/courier.h"

#include <string.h>

#include "approvals/request.h"
#include "desk/messages/delivery.h"
#include "outbox/channel.h"
#include "outbox/lane.h"
#include "outbox/rules.h"
#include "sys/alarm.h"

#define FIRST_WAIT G_TIME_SPAN_SECOND
#define FAIR_TRIES 8
#define LONGEST_WAIT (15 * G_TIME_SPAN_MINUTE)

/* So many of a chat's messages are remembered; a new one takes the oldest's slot. */
#define CHAT_SLOTS 10000

struct Couriers {
	Desk *desk;
	Alarm *alarm;
	GHashTable *by_target;
	int busy;
};

typedef struct {
	Couriers *couriers;
	char *target;
	Time rests_until; /* as its service has asked */
	/* Of the part in hand. */
	char *thread, *request;
	gint64 user;
	bool repeat;
	Sending *sending;
} Courier;

static char *
chat_key(gint64 user, gint64 number)
{
	return g_strdup_printf("outbox-chat/%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT, user,
	    number % CHAT_SLOTS);
}

json_t *
couriers_recall(const Desk *desk, gint64 user, gint64 number)
{
	g_autofree char *key = chat_key(user, number);
	g_autoptr(json_t) row = table_get(desk->table, key);
	return field_int(row, "number") == number ? g_steal_pointer(&row) : NULL;
}

static void
end_message(Desk *desk, Lane *lane, const char *reason)
{
	g_autofree char *id = g_strdup(lane->id);
	bool unsure = reason && (lane->unsure || lane->part);
	lane_pop(desk->store, lane);
	delivery_settle(desk, id, lane->target, reason, unsure);
}

static void
succeed(Courier *courier, Lane *lane, const Receipt *receipt)
{
	Desk *desk = courier->couriers->desk;
	if (receipt->number) {
		g_autofree char *key = chat_key(courier->user, receipt->number);
		store_put(desk->store, key,
		    json_pack("{sI ss ss*}", "number", (json_int_t)receipt->number,
		        "thread", lane->thread, "request", courier->request));
	}
	if (!receipt->more) {
		end_message(desk, lane, NULL);
		return;
	}
	lane->part++;
	lane->failures = 0;
	lane->unsure = false;
	lane->due = 0;
	lane_save(desk->store, lane);
}

/* Time alone is not enough: the desk may have slept through it, and woken offline. */
static bool
is_hopeless(const Desk *desk, const Lane *lane)
{
	GTimeSpan patience = rules_give_up(desk->config);
	return desk_now(desk) - lane->since >= patience &&
	    (lane->failures >= FAIR_TRIES || FIRST_WAIT << lane->failures >= patience);
}

static void
fall_short(Courier *courier, Lane *lane, const Receipt *receipt)
{
	Desk *desk = courier->couriers->desk;
	Time now = desk_now(desk);
	g_autofree char *reason = secrets_quote(desk->secrets, receipt->reason, 300);
	lane->unsure = courier->repeat || receipt->fate == FATE_UNKNOWN;
	desk_count(desk, "delivery_failures", 1);
	if (receipt->fate == FATE_REFUSED || is_hopeless(desk, lane)) {
		report("message %s was not delivered to %s: %s", lane->id, lane->target,
		    reason);
		end_message(desk, lane, reason);
		return;
	}
	if (!lane->failures++)
		report("message %s is delayed at %s: %s", lane->id, lane->target, reason);
	courier->rests_until = now + receipt->wait;
	lane->due =
	    now + MAX(receipt->wait, backoff(lane->failures, FIRST_WAIT, LONGEST_WAIT));
	lane_save(desk->store, lane);
}

static void
sent(const Receipt *receipt, void *data)
{
	Courier *courier = data;
	Couriers *couriers = courier->couriers;
	g_autoptr(Lane) lane =
	    lane_load(couriers->desk->table, courier->target, courier->thread);
	if (receipt->fate == FATE_DELIVERED)
		succeed(courier, lane, receipt);
	else
		fall_short(courier, lane, receipt);
	courier->sending = NULL;
	g_clear_pointer(&courier->thread, g_free);
	g_clear_pointer(&courier->request, g_free);
	couriers->busy--;
	couriers_wake(couriers);
}

static Offer
offer_for(const Desk *desk, const Message *message)
{
	g_autoptr(Request) request =
	    message->request ? request_load(desk->table, message->request) : NULL;
	if (!request || request->stage != STAGE_OPEN)
		return OFFER_NOTHING;
	return request->kind == REQUEST_QUESTION ? OFFER_ANSWER : OFFER_DECISION;
}

static Sending *
send_part(Courier *courier, const Lane *lane, GError **err)
{
	Desk *desk = courier->couriers->desk;
	g_autoptr(Queued) queued = queued_read_id(desk, lane->id, err);
	if (!queued)
		return NULL;
	g_auto(GStrv) names = g_strsplit(courier->target, "@", 2);
	const char *user = names[0] && names[1]
	    ? field_str(json_object_get(config_get(desk->config, "approvers"), names[1]),
	          "telegram")
	    : NULL;
	if (!names[0] || (names[1] && !user)) {
		fail(err, EX_CONFIG,
		    "there is no such channel or approver in " CONFIG_FILE);
		return NULL;
	}
	courier->request = g_strdup(queued->message.request);
	courier->user = user
	    ? g_ascii_strtoll(user, NULL, 10)
	    : field_int(channel_settings(desk->config, names[0]), "owner");
	return channel_send(
	    &(Envelope){ .config = desk->config,
	        .channel = names[0],
	        .user = user,
	        .message = &queued->message,
	        .part = lane->part,
	        .repeat = courier->repeat || delivery_is_repeat(desk, lane->id),
	        .offer = offer_for(desk, &queued->message),
	        .now = desk_now(desk),
	        .desk = desk->path,
	        .secrets = desk->secrets,
	        .http = desk->http,
	        .done = sent,
	        .data = courier },
	    err);
}

static void
set_out(void *data)
{
	Courier *courier = data;
	g_autoptr(Lane) lane =
	    lane_load(courier->couriers->desk->table, courier->target, courier->thread);
	g_autoptr(GError) err = NULL;
	courier->sending = send_part(courier, lane, &err);
	if (!courier->sending)
		sent(&(Receipt){ .fate = FATE_REFUSED, .reason = err->message }, courier);
}

static void
take_next(Courier *courier)
{
	Desk *desk = courier->couriers->desk;
	g_autoptr(Lane) lane = lane_first(desk->table, courier->target);
	/* A first try waits for nothing, even if the clock has been set back. */
	Time now = desk_now(desk);
	Time due = MAX(lane->failures ? lane->due : 0, courier->rests_until);
	if (due > now && due - now <= G_TIME_SPAN_DAY) {
		alarm_set_by(courier->couriers->alarm, due);
		return;
	}
	courier->couriers->busy++;
	courier->thread = g_strdup(lane->thread);
	courier->repeat = lane->unsure;
	lane->unsure = true;
	lane_save(desk->store, lane);
	store_then(desk->store, set_out, courier);
}

void
couriers_wake(Couriers *couriers)
{
	alarm_set(couriers->alarm, 0);
	if (couriers->desk->leaving || desk_is_paused(couriers->desk, NULL))
		return;
	g_autoptr(json_t) targets = lane_targets(couriers->desk->table);
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		Courier *courier = g_hash_table_lookup(couriers->by_target, target);
		if (!courier) {
			courier = g_new(Courier, 1);
			*courier =
			    (Courier){ .couriers = couriers, .target = g_strdup(target) };
			g_hash_table_insert(
			    couriers->by_target, courier->target, courier);
		}
		if (!courier->thread)
			take_next(courier);
	}
}

bool
couriers_are_busy(const Couriers *couriers)
{
	return couriers->busy > 0;
}

static void
courier_free(void *data)
{
	Courier *courier = data;
	g_clear_pointer(&courier->sending, channel_cancel);
	g_free(courier->target);
	g_free(courier->thread);
	g_free(courier->request);
	g_free(courier);
}

static void
ring(void *couriers)
{
	couriers_wake(couriers);
}

Couriers *
couriers_new(Desk *desk)
{
	Couriers *couriers = g_new(Couriers, 1);
	*couriers = (Couriers){ .desk = desk,
		.alarm = alarm_new(ring, couriers),
		.by_target =
		    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, courier_free) };
	return couriers;
}

void
couriers_free(Couriers *couriers)
{
	g_hash_table_unref(couriers->by_target);
	alarm_free(couriers->alarm);
	g_free(couriers);
}
