#include "daemon/outbox/sender.h"

#include <string.h>

#include "approvals/approvers.h"
#include "approvals/form.h"
#include "approvals/request.h"
#include "daemon/outbox/chat_parts.h"
#include "daemon/outbox/delivery.h"
#include "outbox/chat.h"
#include "outbox/lane.h"
#include "outbox/rules.h"
#include "sys/alarm.h"

#define FIRST_WAIT G_TIME_SPAN_SECOND
#define MIN_TRIES 8
#define LONGEST_WAIT (15 * G_TIME_SPAN_MINUTE)

struct Senders {
	Desk *desk;
	Alarm *alarm;
	GHashTable *by_target;
	int busy;
};

typedef struct {
	Senders *senders;
	char *target;
	Time retry_after; /* as its service has asked */
	/* Of the part in hand. */
	char *thread, *request;
	char *user; /* in a chat */
	bool repeat;
	bool hurried; /* since this try began, so that its failure is stale */
	Sending *sending;
} Sender;

static void
end_message(Desk *desk, Lane *lane, const char *reason)
{
	g_autofree char *id = g_strdup(lane->id);
	bool unsure = reason && (lane->unsure || lane->part);
	lane_pop(desk->store, lane);
	delivery_settle(desk, id, lane->target, reason, unsure);
}

static void
record_success(Sender *sender, Lane *lane, const Receipt *receipt)
{
	Desk *desk = sender->senders->desk;
	if (*receipt->ref)
		chat_part_put(desk, sender->user, receipt->ref,
		    json_pack("{ss ss ss* si}", "message", lane->id, "thread",
		        lane->thread, "request", sender->request, "offer",
		        (int)receipt->offer));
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

/*
 * Giving up takes a number of tries as well as time: the desk may have slept through the
 * time, and woken offline.
 */
static bool
should_give_up(const Desk *desk, const Lane *lane)
{
	GTimeSpan give_up_after = rules_give_up(desk->config);
	return desk_now(desk) - lane->since >= give_up_after &&
	    (lane->failures >= MIN_TRIES ||
	        FIRST_WAIT << lane->failures >= give_up_after);
}

static void
record_failure(Sender *sender, Lane *lane, const Receipt *receipt)
{
	Desk *desk = sender->senders->desk;
	Time now = desk_now(desk);
	g_autofree char *reason = secrets_quote(desk->secrets, receipt->reason, 300);
	lane->unsure = sender->repeat || receipt->status == SEND_UNKNOWN;
	desk_count(desk, "delivery_failures", 1);
	if (receipt->status == SEND_REFUSED || should_give_up(desk, lane)) {
		report_or_drop("message %s was not delivered to %s: %s", lane->id,
		    lane->target, reason);
		end_message(desk, lane, reason);
		return;
	}
	if (!lane->failures++)
		report_or_drop(
		    "message %s is delayed at %s: %s", lane->id, lane->target, reason);
	sender->retry_after = now + receipt->wait;
	GTimeSpan pause =
	    sender->hurried ? 0 : backoff(lane->failures, FIRST_WAIT, LONGEST_WAIT);
	lane->due = now + MAX(receipt->wait, pause);
	lane_save(desk->store, lane);
}

/* The text has arrived, so a file that is refused does not fail its message. */
static void
skip_file(Sender *sender, Lane *lane, const Receipt *receipt)
{
	Desk *desk = sender->senders->desk;
	g_autofree char *reason = secrets_quote(desk->secrets, receipt->reason, 200);
	record_success(sender, lane, receipt);
	delivery_file_refused(
	    desk, sender->target, sender->thread, receipt->file, reason);
}

static void
on_sent(const Receipt *receipt, void *data)
{
	Sender *sender = data;
	Senders *senders = sender->senders;
	g_autoptr(Lane) lane =
	    lane_load(senders->desk->table, sender->target, sender->thread);
	if (receipt->status == SEND_DELIVERED)
		record_success(sender, lane, receipt);
	else if (receipt->status == SEND_REFUSED && receipt->file)
		skip_file(sender, lane, receipt);
	else
		record_failure(sender, lane, receipt);
	sender->sending = NULL;
	g_clear_pointer(&sender->thread, g_free);
	g_clear_pointer(&sender->request, g_free);
	g_clear_pointer(&sender->user, g_free);
	senders->busy--;
	senders_wake(senders);
}

static unsigned
offer_for(const Request *request, bool to_owner)
{
	if (!request || request->stage != STAGE_OPEN)
		return OFFER_NOTHING;
	if (request->kind == REQUEST_QUESTION)
		return OFFER_ANSWER | OFFER_REJECT;
	return OFFER_APPROVE | OFFER_REJECT |
	    (to_owner && request->offers_always ? OFFER_ALWAYS : 0) |
	    (to_owner && *request->trust ? OFFER_TRUST : 0);
}

/* A request as it reads above a chat's buttons, where shell commands are of no use. */
static char *
request_in_chat(
    const Desk *desk, const char *announced, const Request *request, unsigned offer)
{
	GString *text = g_string_new(NULL);
	g_autofree char *asked = form_without_deciding(announced);
	g_string_append(text, asked);
	if (offer != OFFER_NOTHING) {
		g_autofree char *expiry = form_expiry(request, desk->config->zone);
		g_string_append_printf(
		    text, "\n\nThis is request %s. %s", request->id, expiry);
	}
	if (offer & OFFER_ALWAYS)
		g_string_append(text, "\nAlways allows exactly this call from now on.");
	if (offer & OFFER_TRUST)
		g_string_append_printf(text,
		    "\nTrust lets %s see whatever the agent knows from now on.",
		    request->trust);
	return g_string_free(text, FALSE);
}

static Sending *
send_part(Sender *sender, const Lane *lane, GError **err)
{
	Desk *desk = sender->senders->desk;
	g_autoptr(QueueFile) queued = queue_file_read_id(desk, lane->id, err);
	if (!queued)
		return NULL;
	g_auto(GStrv) names = g_strsplit(sender->target, "@", 2);
	const char *channel = names[0] ?: "", *approver = names[0] ? names[1] : NULL;
	const json_t *settings = channel_settings(desk->config, channel);
	const char *type =
	    channel_chat(desk->config, channel) ? field_str(settings, "type") : NULL;
	if (type && approver)
		sender->user = g_strdup(field_str(
		    json_object_get(config_get(desk->config, "approvers"), approver),
		    type));
	else if (type)
		sender->user = chat_owner(settings);
	if (approver && !sender->user) {
		fail(err, EX_CONFIG,
		    "there is no such channel or approver in " CONFIG_FILE);
		return NULL;
	}

	Message message = queued->message;
	g_autoptr(Request) request =
	    message.request ? request_load(desk->table, message.request) : NULL;
	g_autoptr(json_t) state = type ? table_get(desk->table, type) : NULL;
	bool to_owner =
	    !approver || g_str_equal(approvers_person(desk->config, approver), OWNER);
	unsigned offer = offer_for(request, to_owner);
	g_autofree char *shorter =
	    type && message.kind == MESSAGE_REQUEST && message.request
	    ? request_in_chat(desk, message.text, request, offer)
	    : NULL;
	message.text = shorter ?: message.text;
	sender->request = g_strdup(message.request);
	return channel_send(
	    &(Envelope){ .config = desk->config,
	        .channel = channel,
	        .user = sender->user,
	        .state = state,
	        .message = &message,
	        .part = lane->part,
	        .repeat = sender->repeat || delivery_is_repeat(desk, lane->id),
	        .offer = offer,
	        .trust = request ? request->trust : NULL,
	        .now = desk_now(desk),
	        .desk = desk->path,
	        .root = desk->root,
	        .secrets = desk->secrets,
	        .http = desk->http,
	        .done = on_sent,
	        .data = sender },
	    err);
}

static void
start_send(void *data)
{
	Sender *sender = data;
	g_autoptr(Lane) lane =
	    lane_load(sender->senders->desk->table, sender->target, sender->thread);
	g_autoptr(GError) err = NULL;
	sender->sending = send_part(sender, lane, &err);
	if (!sender->sending)
		on_sent(
		    &(Receipt){ .status = SEND_REFUSED, .reason = err->message }, sender);
}

static void
take_next(Sender *sender)
{
	Desk *desk = sender->senders->desk;
	g_autoptr(Lane) lane = lane_first(desk->table, sender->target);
	/* A first try waits for nothing, even if the clock has been set back. */
	Time now = desk_now(desk);
	Time due = MAX(lane->failures ? lane->due : 0, sender->retry_after);
	if (due > now && due - now <= G_TIME_SPAN_DAY) {
		alarm_set_by(sender->senders->alarm, due);
		return;
	}
	sender->senders->busy++;
	sender->thread = g_strdup(lane->thread);
	sender->repeat = lane->unsure;
	sender->hurried = false;
	lane->unsure = true;
	lane_save(desk->store, lane);
	store_then(desk->store, start_send, sender);
}

void
senders_wake(Senders *senders)
{
	alarm_set(senders->alarm, 0);
	if (desk_is_leaving(senders->desk) || desk_is_paused(senders->desk, NULL))
		return;
	g_autoptr(json_t) targets = lane_targets(senders->desk->table);
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		Sender *sender = g_hash_table_lookup(senders->by_target, target);
		if (!sender) {
			sender = g_new(Sender, 1);
			*sender =
			    (Sender){ .senders = senders, .target = g_strdup(target) };
			g_hash_table_insert(senders->by_target, sender->target, sender);
		}
		if (!sender->thread)
			take_next(sender);
	}
}

void
senders_hurry(Senders *senders, const char *channel)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, senders->by_target);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		Sender *sender = value;
		g_auto(GStrv) names = g_strsplit(sender->target, "@", 2);
		sender->hurried |= g_strcmp0(names[0], channel) == 0;
	}
	lanes_hurry(senders->desk->store, channel, NULL);
}

void
senders_clock_stepped(Senders *senders, GTimeSpan step)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, senders->by_target);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		Sender *sender = value;
		sender->retry_after = time_shift(sender->retry_after, step);
	}
	lanes_shift(senders->desk->store, step);
	senders_wake(senders);
}

bool
senders_are_busy(const Senders *senders)
{
	return senders->busy > 0;
}

static void
sender_free(void *data)
{
	Sender *sender = data;
	g_clear_pointer(&sender->sending, channel_cancel);
	g_free(sender->target);
	g_free(sender->thread);
	g_free(sender->request);
	g_free(sender->user);
	g_free(sender);
}

static void
on_alarm(void *senders)
{
	senders_wake(senders);
}

Senders *
senders_new(Desk *desk)
{
	Senders *senders = g_new(Senders, 1);
	*senders = (Senders){ .desk = desk,
		.alarm = alarm_new(desk->clock, on_alarm, senders),
		.by_target =
		    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sender_free) };
	return senders;
}

void
senders_free(Senders *senders)
{
	g_hash_table_unref(senders->by_target);
	alarm_free(senders->alarm);
	g_free(senders);
}
