/*
 * telegram_poll.c - listen to a bot by long polling, so that no port is open.
 *
 * Asking for what follows an update tells Telegram to forget it. So the offset is
 * stored in the transaction that acts on the update, and is used only after that.
 *
 *	telegram   {bot, offset, at}
 */
#include "outbox/telegram.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/telegram_update.h"
#include "outbox/channel.h"

#define ROW "telegram"
#define POLL_SECONDS 50
#define PATIENCE (20 * G_TIME_SPAN_SECOND)
#define LONGEST_WAIT (5 * G_TIME_SPAN_MINUTE)

/* By then its updates have lapsed; after an idle week they are numbered afresh. */
#define OFFSET_LIFE (2 * G_TIME_SPAN_DAY)

typedef struct Telegram {
	json_t *settings; /* as last configured */
	Transfer *poll;
	char *bot; /* that is being polled */
	gint64 asked;
	bool draining; /* the poll asks only for what is there already */
	guint resting;
	bool storing;
	int failures;
	json_t *calls; /* to make, in order, once what was heard is durable */
	Transfer *call;
	gint64 stranger; /* the last one */
} Telegram;

static void poll_if_idle(Desk *desk);

static Transfer *
invoke(Desk *desk, const char *method, const json_t *body, GTimeSpan timeout,
    void (*done)(const HttpResponse *, void *), GError **err)
{
	g_autofree char *url =
	    telegram_url(desk->telegram->settings, desk->secrets, method, err);
	if (!url)
		return NULL;
	g_autoptr(GBytes) bytes = bytes_take_text(json_to_text(body));
	return http_start(desk->http,
	    &(HttpRequest){ .url = url,
	        .headers = (const char *[]){ "Content-Type: application/json", NULL },
	        .body = bytes,
	        .timeout = timeout,
	        .limit = 16 * MIB,
	        .done = done,
	        .data = desk });
}

static void call_next(Desk *desk);

static void
called(G_GNUC_UNUSED const HttpResponse *response, void *data)
{
	Desk *desk = data;
	desk->telegram->call = NULL;
	call_next(desk);
}

/* These only acknowledge a button, so each is tried once. */
static void
call_next(Desk *desk)
{
	Telegram *telegram = desk->telegram;
	while (
	    !telegram->call && !telegram->storing && json_array_size(telegram->calls)) {
		const json_t *call = json_array_get(telegram->calls, 0);
		if (telegram->settings)
			telegram->call = invoke(desk, field_str(call, "method"),
			    json_object_get(call, "body"), PATIENCE, called, NULL);
		json_array_remove(telegram->calls, 0);
	}
}

static gboolean
rested(void *data)
{
	Desk *desk = data;
	desk->telegram->resting = 0;
	poll_if_idle(desk);
	return G_SOURCE_REMOVE;
}

static void
poll_after(Desk *desk, GTimeSpan wait)
{
	if (!desk->once)
		desk->telegram->resting =
		    g_timeout_add(MAX(wait, 0) / G_TIME_SPAN_MILLISECOND, rested, desk);
}

static void
fall_short(Desk *desk, const char *reason, bool needs_person, GTimeSpan wait)
{
	g_autofree char *line = secrets_quote(desk->secrets, reason, 300);
	int failures = ++desk->telegram->failures;
	if (needs_person)
		messages_notice(desk, NULL, ROW, "Telegram cannot be heard: %s", line);
	else if (failures == 1)
		report("Telegram cannot be heard for now: %s", line);
	poll_after(desk, MAX(wait, backoff(failures, G_TIME_SPAN_SECOND, LONGEST_WAIT)));
}

static void
stored(void *data)
{
	Desk *desk = data;
	desk->telegram->storing = false;
	call_next(desk);
	poll_if_idle(desk);
}

static void
hear(Desk *desk, const json_t *updates)
{
	Telegram *telegram = desk->telegram;
	const char *channel = channel_of_type(desk->config, "telegram");
	json_int_t offset = telegram_offset_after(updates);
	for (size_t i = 0; i < json_array_size(updates); i++) {
		const json_t *update = json_array_get(updates, i);
		if (telegram_update_handle(desk, channel, update, telegram->calls))
			continue;
		desk_count(desk, "chat_strangers", 1);
		if (telegram_update_sender(update) != telegram->stranger)
			report("Telegram user %" G_GINT64_FORMAT
			       " is not paired, and is ignored",
			    telegram_update_sender(update));
		telegram->stranger = telegram_update_sender(update);
	}
	store_put(desk->store, ROW,
	    json_pack("{ss sI sI}", "bot", telegram->bot, "offset", offset, "at",
	        (json_int_t)desk_now(desk)));
	telegram->storing = true;
	store_then(desk->store, stored, desk);
}

static void
polled(const HttpResponse *response, void *data)
{
	Desk *desk = data;
	Telegram *telegram = desk->telegram;
	telegram->poll = NULL;
	g_autoptr(json_t) answer =
	    json_from_text(response->body->str, response->body->len, NULL);
	const json_t *updates = json_object_get(answer, "result");
	if (!field_bool(answer, "ok") || !json_is_array(updates)) {
		long status = response->status;
		g_autofree char *said = g_strdup_printf("HTTP %ld: %s", status,
		    field_str(answer, "description") ?: "not an answer of the Bot API");
		/* One conflict may be our own poll, from before a restart. */
		bool lasts = status == 401 || status == 404 ||
		    (status == 409 && telegram->failures > 2);
		fall_short(
		    desk, response->error ?: said, lasts, telegram_retry_after(answer));
		return;
	}

	telegram->failures = 0;
	messages_all_clear(desk, ROW);
	if (json_array_size(updates))
		hear(desk, updates);
	else /* at most once a second, should the server not hold the question */
		poll_after(
		    desk, telegram->asked + G_TIME_SPAN_SECOND - g_get_monotonic_time());
}

static json_t *
stored_offset(const Desk *desk)
{
	g_autoptr(json_t) row = table_get(desk->table, ROW);
	bool valid = field_is(row, "bot", desk->telegram->bot) &&
	    desk_now(desk) - field_int(row, "at") < OFFSET_LIFE;
	return valid ? json_integer(field_int(row, "offset")) : NULL;
}

/* A paused desk may be a restored copy, which must not take the real one's messages. */
static void
poll_if_idle(Desk *desk)
{
	Telegram *telegram = desk->telegram;
	if (!telegram->settings || telegram->poll || telegram->resting ||
	    telegram->storing || desk->leaving || desk_is_paused(desk, NULL))
		return;
	/* A token starts with its bot's id, which outlives it. */
	const char *token =
	    secrets_get(desk->secrets, field_str(telegram->settings, "token"), NULL)
	    ?: "";
	g_free(telegram->bot);
	telegram->bot = text_digest(token, strcspn(token, ":"));

	/* A worker may have been woken only for this, and must not leave unanswered. */
	telegram->draining = desk->once || (desk->idle && !telegram->asked);
	telegram->asked = g_get_monotonic_time();
	int seconds = telegram->draining ? 0 : POLL_SECONDS;
	g_autoptr(json_t) body =
	    json_pack("{so* si s[ss]}", "offset", stored_offset(desk), "timeout", seconds,
	        "allowed_updates", "message", "callback_query");
	g_autoptr(GError) err = NULL;
	telegram->poll = invoke(desk, "getUpdates", body,
	    seconds * G_TIME_SPAN_SECOND + PATIENCE, polled, &err);
	if (!telegram->poll)
		fall_short(desk, err->message, true, 0);
}

static void
stop_polling(Telegram *telegram)
{
	g_clear_pointer(&telegram->poll, http_cancel);
	g_clear_handle_id(&telegram->resting, g_source_remove);
}

static void
begin(void *desk)
{
	poll_if_idle(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->telegram = g_new0(Telegram, 1);
	desk->telegram->calls = json_array();
	return true;
}

static void
configure(Desk *desk)
{
	Telegram *telegram = desk->telegram;
	const char *channel = channel_of_type(desk->config, "telegram");
	json_t *settings = channel ? channel_settings(desk->config, channel) : NULL;
	if (json_equal(settings, telegram->settings))
		return;
	stop_polling(telegram);
	json_decref(telegram->settings);
	telegram->settings = json_deep_copy(settings);
	/* By then an order to pause, left while the daemon was down, has been obeyed. */
	if (settings)
		store_then(desk->store, begin, desk);
}

static bool
busy(Desk *desk)
{
	const Telegram *telegram = desk->telegram;
	return telegram->call || (telegram->poll && telegram->draining && !desk->leaving);
}

static bool
listens(const Desk *desk)
{
	return desk->telegram->settings && !desk_is_paused(desk, NULL);
}

static void
stop(Desk *desk)
{
	Telegram *telegram = desk->telegram;
	stop_polling(telegram);
	g_clear_pointer(&telegram->call, http_cancel);
	json_decref(telegram->settings);
	json_decref(telegram->calls);
	g_free(telegram->bot);
	g_clear_pointer(&desk->telegram, g_free);
}

const Part telegram_part = {
	.start = start,
	.configure = configure,
	.resume = poll_if_idle,
	.busy = busy,
	.listens = listens,
	.stop = stop,
};
