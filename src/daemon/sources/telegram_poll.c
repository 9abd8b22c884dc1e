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
#define REQUEST_TIMEOUT (20 * G_TIME_SPAN_SECOND)
#define MAX_BACKOFF (5 * G_TIME_SPAN_MINUTE)

/* An older offset is dropped: its updates have lapsed, and Telegram may renumber. */
#define OFFSET_LIFE (2 * G_TIME_SPAN_DAY)

typedef struct Telegram {
	json_t *settings; /* as last configured */
	Transfer *poll;
	char *bot; /* that is being polled */
	gint64 polled_at;
	bool draining; /* the poll asks only for what is there already */
	guint retry_source;
	bool storing;
	int failures;
	json_t *calls; /* to make, in order, once the updates are durable */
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
on_call_done(G_GNUC_UNUSED const HttpResponse *response, void *data)
{
	Desk *desk = data;
	desk->telegram->call = NULL;
	call_next(desk);
}

/* Makes the queued calls. They only acknowledge a button, so each is tried once. */
static void
call_next(Desk *desk)
{
	Telegram *telegram = desk->telegram;
	while (
	    !telegram->call && !telegram->storing && json_array_size(telegram->calls)) {
		const json_t *call = json_array_get(telegram->calls, 0);
		if (telegram->settings)
			telegram->call = invoke(desk, field_str(call, "method"),
			    json_object_get(call, "body"), REQUEST_TIMEOUT, on_call_done,
			    NULL);
		json_array_remove(telegram->calls, 0);
	}
}

static gboolean
on_retry(void *data)
{
	Desk *desk = data;
	desk->telegram->retry_source = 0;
	poll_if_idle(desk);
	return G_SOURCE_REMOVE;
}

static void
poll_after(Desk *desk, GTimeSpan wait)
{
	if (!desk_is_finishing(desk))
		desk->telegram->retry_source =
		    g_timeout_add(MAX(wait, 0) / G_TIME_SPAN_MILLISECOND, on_retry, desk);
}

static void
poll_failed(Desk *desk, const char *reason, bool needs_person, GTimeSpan wait)
{
	g_autofree char *line = secrets_quote(desk->secrets, reason, 300);
	int failures = ++desk->telegram->failures;
	if (needs_person)
		messages_notice(desk, NULL, ROW, "Telegram cannot be heard: %s", line);
	else if (failures == 1)
		report_or_drop("Telegram cannot be heard for now: %s", line);
	poll_after(desk, MAX(wait, backoff(failures, G_TIME_SPAN_SECOND, MAX_BACKOFF)));
}

static void
on_stored(void *data)
{
	Desk *desk = data;
	desk->telegram->storing = false;
	call_next(desk);
	poll_if_idle(desk);
}

static void
handle_updates(Desk *desk, const json_t *updates)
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
			report_or_drop("Telegram user %" G_GINT64_FORMAT
			               " is not paired, and is ignored",
			    telegram_update_sender(update));
		telegram->stranger = telegram_update_sender(update);
	}
	store_put(desk->store, ROW,
	    json_pack("{ss sI sI}", "bot", telegram->bot, "offset", offset, "at",
	        (json_int_t)desk_now(desk)));
	telegram->storing = true;
	store_then(desk->store, on_stored, desk);
}

static void
on_poll(const HttpResponse *response, void *data)
{
	Desk *desk = data;
	Telegram *telegram = desk->telegram;
	telegram->poll = NULL;
	g_autoptr(json_t) answer =
	    json_from_text(response->body->str, response->body->len, NULL);
	const json_t *updates = json_object_get(answer, "result");
	if (!field_bool(answer, "ok") || !json_is_array(updates)) {
		long status = response->status;
		g_autofree char *description = g_strdup_printf("HTTP %ld: %s", status,
		    field_str(answer, "description") ?: "not an answer of the Bot API");
		/* One conflict may be our own poll, from before a restart. */
		bool permanent = status == 401 || status == 404 ||
		    (status == 409 && telegram->failures > 2);
		poll_failed(desk, response->error ?: description, permanent,
		    telegram_retry_after(answer));
		return;
	}

	telegram->failures = 0;
	messages_all_clear(desk, ROW);
	if (json_array_size(updates))
		handle_updates(desk, updates);
	else /* at most once a second, should the server not long-poll */
		poll_after(desk,
		    telegram->polled_at + G_TIME_SPAN_SECOND - g_get_monotonic_time());
}

static json_t *
stored_offset(const Desk *desk)
{
	g_autoptr(json_t) row = table_get(desk->table, ROW);
	bool valid = field_is(row, "bot", desk->telegram->bot) &&
	    desk_now(desk) - field_int(row, "at") < OFFSET_LIFE;
	return valid ? json_integer(field_int(row, "offset")) : NULL;
}

/* A paused desk does not poll: a restored copy would take the real one's messages. */
static void
poll_if_idle(Desk *desk)
{
	Telegram *telegram = desk->telegram;
	if (!telegram->settings || telegram->poll || telegram->retry_source ||
	    telegram->storing || desk_is_leaving(desk) || desk_is_paused(desk, NULL))
		return;
	/* A token starts with its bot's id, which outlives it. */
	const char *token =
	    secrets_get(desk->secrets, field_str(telegram->settings, "token"), NULL)
	    ?: "";
	g_free(telegram->bot);
	telegram->bot = text_digest(token, strcspn(token, ":"));

	/* A worker's first poll does not wait: it may have been woken only to fetch. */
	telegram->draining =
	    desk_is_finishing(desk) || (desk->idle && !telegram->polled_at);
	telegram->polled_at = g_get_monotonic_time();
	int seconds = telegram->draining ? 0 : POLL_SECONDS;
	g_autoptr(json_t) body =
	    json_pack("{so* si s[ss]}", "offset", stored_offset(desk), "timeout", seconds,
	        "allowed_updates", "message", "callback_query");
	g_autoptr(GError) err = NULL;
	telegram->poll = invoke(desk, "getUpdates", body,
	    seconds * G_TIME_SPAN_SECOND + REQUEST_TIMEOUT, on_poll, &err);
	if (!telegram->poll)
		poll_failed(desk, err->message, true, 0);
}

static void
stop_polling(Telegram *telegram)
{
	g_clear_pointer(&telegram->poll, http_cancel);
	g_clear_handle_id(&telegram->retry_source, g_source_remove);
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
	/* Poll after this commit, so that a pause ordered while we were down comes first.
	 */
	if (settings)
		store_then(desk->store, begin, desk);
}

static bool
busy(Desk *desk)
{
	const Telegram *telegram = desk->telegram;
	return telegram->call ||
	    (telegram->poll && telegram->draining && !desk_is_leaving(desk));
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
