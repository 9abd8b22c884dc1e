/*
 * chat_poll.c - listen to each two-way channel by long polling, so that no port is open.
 *
 * A service may forget what it has been asked past. So a chat's state is stored in the
 * transaction that acts on its inputs, and the next poll waits for that.
 *
 *	TYPE   the state of the chat of that type, such as "telegram"
 */
#include "base/file.h"
#include "daemon/events/events.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/chat_input.h"
#include "sys/api_call.h"

#define POLL_SECONDS 50
#define REQUEST_TIMEOUT (20 * G_TIME_SPAN_SECOND)
#define MAX_BACKOFF (5 * G_TIME_SPAN_MINUTE)

/* How often to look whether the thread is still at work, while it is. */
#define TYPING_TICK_MS 500

/* There is one for each type of chat that has been configured, for the daemon's life. */
typedef struct {
	ChatSession session; /* its account has no settings while the chat is off */
	char *type;
	json_t *settings, *users;

	json_t *polling; /* the call under way */
	Transfer *poll;
	gint64 polled_at;
	bool draining; /* the poll asks only for what is there already */
	bool drained;  /* such a poll has found nothing more */
	bool storing;
	int failures;
	guint retry;

	Transfer *call; /* the first of the account's calls */
	guint tick;
	gint64 typed_at; /* 0 unless typing is being shown */
	int idle_ticks;
} ChatPoller;

typedef struct Chats {
	GPtrArray *pollers;
} Chats;

static void poll_if_idle(void *data);
static void call_next(ChatPoller *poller);

static void
on_call_done(G_GNUC_UNUSED const HttpResponse *response, void *data)
{
	ChatPoller *poller = data;
	poller->call = NULL;
	call_next(poller);
}

/* These calls only show things, so each is tried once. */
static void
call_next(ChatPoller *poller)
{
	json_t *calls = poller->session.account.calls;
	if (poller->call || poller->storing || !json_array_size(calls))
		return;
	poller->call =
	    api_call_start(poller->session.desk->http, json_array_get(calls, 0), NULL,
	        &(HttpRequest){ .timeout = REQUEST_TIMEOUT,
	            .limit = MIB,
	            .done = on_call_done,
	            .data = poller });
	json_array_remove(calls, 0);
}

/* Shows typing while the owner's thread is at work. The tick ends soon after the work. */
static gboolean
on_tick(void *data)
{
	ChatPoller *poller = data;
	ChatSession *session = &poller->session;
	gint64 now = g_get_monotonic_time();
	bool busy = chat_thread_is_busy(session->desk, session->thread);
	bool due = busy
	    ? !poller->typed_at || now - poller->typed_at >= session->chat->typing_period
	    : poller->typed_at != 0;
	if (due && !(busy && json_array_size(session->account.calls))) {
		session->chat->typing(&session->account, session->user, busy);
		poller->typed_at = busy ? now : 0;
		call_next(poller);
	}
	/* An approved call runs before its thread does, so wait a few ticks for that. */
	poller->idle_ticks = busy ? 0 : poller->idle_ticks + 1;
	if (poller->idle_ticks < 4)
		return G_SOURCE_CONTINUE;
	poller->tick = 0;
	return G_SOURCE_REMOVE;
}

static void
on_retry(void *data)
{
	ChatPoller *poller = data;
	poller->retry = 0;
	poll_if_idle(poller);
}

static void
poll_after(ChatPoller *poller, GTimeSpan wait)
{
	if (!desk_is_finishing(poller->session.desk))
		poller->retry = g_timeout_add_once(
		    MAX(wait, 0) / G_TIME_SPAN_MILLISECOND, on_retry, poller);
}

static void
poll_failed(ChatPoller *poller, const char *reason, bool needs_person, GTimeSpan wait)
{
	Desk *desk = poller->session.desk;
	const char *title = poller->session.chat->title;
	g_autofree char *line = secrets_quote(desk->secrets, reason, 300);
	int failures = ++poller->failures;
	poller->drained = true;
	if (needs_person)
		messages_notice(
		    desk, NULL, poller->type, "%s cannot be heard: %s", title, line);
	else if (failures == 1)
		report_or_drop("%s cannot be heard for now: %s", title, line);
	poll_after(poller, MAX(wait, backoff(failures, G_TIME_SPAN_SECOND, MAX_BACKOFF)));
}

static void
on_stored(void *data)
{
	ChatPoller *poller = data;
	poller->storing = false;
	if (poller->settings && poller->session.thread && !poller->tick) {
		poller->idle_ticks = 0;
		if (on_tick(poller))
			poller->tick = g_timeout_add(TYPING_TICK_MS, on_tick, poller);
	}
	call_next(poller);
	poll_if_idle(poller);
}

static void
hear(const ChatInput *input, void *data)
{
	chat_input_handle(&((ChatPoller *)data)->session, input);
}

static void
on_poll(const HttpResponse *response, void *data)
{
	ChatPoller *poller = data;
	ChatSession *session = &poller->session;
	Desk *desk = session->desk;
	poller->poll = NULL;
	g_autoptr(json_t) call = g_steal_pointer(&poller->polling),
	                  answer = api_answer(response);
	session->account.now = desk_now(desk);
	ChatProgress progress = session->chat->read(&session->account,
	    &(ChatResponse){ call, response->status, answer, hear, poller });
	if (progress == CHAT_FAILED) {
		/* One conflict may be our own poll, from before a restart. */
		long status = response->status;
		g_autofree char *reason = api_failure(response);
		poll_failed(poller, reason,
		    (status >= 300 && !api_is_transient(response)) ||
		        (status == 409 && poller->failures > 2),
		    session->chat->retry_after(answer));
		return;
	}

	poller->failures = 0;
	messages_all_clear(desk, poller->type);
	if (progress == CHAT_QUIET) {
		/* At most once a second, should the server not long-poll. */
		poller->drained = true;
		poll_after(poller,
		    poller->polled_at + G_TIME_SPAN_SECOND - g_get_monotonic_time());
		return;
	}
	store_put(desk->store, poller->type, json_deep_copy(session->account.state));
	dispatch_hurry(desk, session->channel);
	poller->storing = true;
	store_then(desk->store, on_stored, poller);
}

/* A paused desk does not poll: a restored copy would take the real one's messages. */
static void
poll_if_idle(void *data)
{
	ChatPoller *poller = data;
	ChatSession *session = &poller->session;
	Desk *desk = session->desk;
	if (!poller->settings || poller->poll || poller->retry || poller->storing ||
	    desk_is_leaving(desk) || desk_is_paused(desk, NULL))
		return;
	/* A worker's first polls do not wait: it may have been woken only to fetch. */
	poller->draining = desk_is_finishing(desk) || (desk->idle && !poller->drained);
	poller->polled_at = g_get_monotonic_time();
	int seconds = poller->draining ? 0 : POLL_SECONDS;
	session->account.now = desk_now(desk);
	g_autoptr(GError) err = NULL;
	poller->polling = session->chat->poll(&session->account, seconds, &err);
	if (!poller->polling) {
		poll_failed(poller, err->message, true, 0);
		return;
	}
	poller->poll = api_call_start(desk->http, poller->polling, NULL,
	    &(HttpRequest){ .timeout = seconds * G_TIME_SPAN_SECOND + REQUEST_TIMEOUT,
	        .limit = 16 * MIB,
	        .done = on_poll,
	        .data = poller });
}

static void
turn_off(ChatPoller *poller)
{
	g_clear_pointer(&poller->poll, http_cancel);
	g_clear_pointer(&poller->polling, json_decref);
	g_clear_handle_id(&poller->retry, g_source_remove);
	g_clear_handle_id(&poller->tick, g_source_remove);
	g_clear_pointer(&poller->settings, json_decref);
	g_clear_pointer(&poller->users, json_decref);
	g_clear_pointer(&poller->session.channel, g_free);
}

static void
poller_free(void *data)
{
	ChatPoller *poller = data;
	turn_off(poller);
	g_clear_pointer(&poller->call, http_cancel);
	json_decref(poller->session.account.state);
	json_decref(poller->session.account.calls);
	g_free(poller->session.user);
	g_free(poller->session.thread);
	g_free(poller->session.stranger);
	g_free(poller->type);
	g_free(poller);
}

static void
add_poller(Desk *desk, const char *channel)
{
	const ChatProtocol *chat = channel_chat(desk->config, channel);
	const char *type = field_str(channel_settings(desk->config, channel), "type");
	for (guint i = 0; i < desk->chats->pollers->len; i++)
		if (((ChatPoller *)desk->chats->pollers->pdata[i])->session.chat == chat)
			return;
	ChatPoller *poller = g_new(ChatPoller, 1);
	*poller = (ChatPoller){ .type = g_strdup(type),
		.session = { .desk = desk,
		    .chat = chat,
		    .account = { .secrets = desk->secrets,
		        .state = table_get(desk->table, type) ?: json_object(),
		        .calls = json_array() } } };
	g_ptr_array_add(desk->chats->pollers, poller);
}

static json_t *
paired_users(const Config *config, const json_t *settings)
{
	g_autofree char *owner = chat_owner(settings);
	json_t *users = json_pack("[s]", owner), *fields;
	const char *name;
	json_object_foreach(config_get(config, "approvers"), name, fields)
		if (field_str(fields, field_str(settings, "type")))
			strings_add(
			    users, field_str(fields, field_str(settings, "type")));
	return users;
}

static void
configure_poller(void *data, void *desk_data)
{
	ChatPoller *poller = data;
	Desk *desk = desk_data;
	const char *channel = channel_of_type(desk->config, poller->type);
	json_t *settings = channel ? channel_settings(desk->config, channel) : NULL;
	g_autoptr(json_t) users = settings ? paired_users(desk->config, settings) : NULL;
	if (json_equal(settings, poller->settings) && json_equal(users, poller->users) &&
	    g_strcmp0(channel, poller->session.channel) == 0)
		return;
	turn_off(poller);
	poller->session.channel = g_strdup(channel);
	poller->session.account.settings = poller->settings = json_deep_copy(settings);
	poller->session.account.users = poller->users = json_incref(users);
	/* Poll after this commit, so that a pause ordered while we were down comes first.
	 */
	if (settings)
		store_then(desk->store, poll_if_idle, poller);
}

static void
configure(Desk *desk)
{
	const char *name;
	G_GNUC_UNUSED json_t *settings;
	json_object_foreach(config_get(desk->config, "channels"), name, settings)
		if (channel_chat(desk->config, name))
			add_poller(desk, name);
	g_ptr_array_foreach(desk->chats->pollers, configure_poller, desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->chats = g_new(Chats, 1);
	desk->chats->pollers = g_ptr_array_new_with_free_func(poller_free);
	return true;
}

static void
resume(Desk *desk)
{
	for (guint i = 0; i < desk->chats->pollers->len; i++)
		poll_if_idle(desk->chats->pollers->pdata[i]);
}

static bool
busy(Desk *desk)
{
	for (guint i = 0; i < desk->chats->pollers->len; i++) {
		const ChatPoller *poller = desk->chats->pollers->pdata[i];
		if (poller->call ||
		    (poller->poll && poller->draining && !desk_is_leaving(desk)))
			return true;
	}
	return false;
}

static bool
listens(const Desk *desk)
{
	for (guint i = 0; i < desk->chats->pollers->len; i++)
		if (((const ChatPoller *)desk->chats->pollers->pdata[i])->settings)
			return !desk_is_paused(desk, NULL);
	return false;
}

/* The event quotes neither the service nor the file's name, so it needs no labels. */
static void
file_refused(Desk *desk, const char *thread, const char *channel)
{
	g_autofree char *text = g_strdup_printf(
	    "The channel %s refused a file that you sent, perhaps for its size. The owner "
	    "has been told so, and where the file is.",
	    channel);
	events_accept(desk,
	    &(Event){ .thread = thread, .source = "send", .text = text, .own = true });
}

static void
stop(Desk *desk)
{
	g_ptr_array_unref(desk->chats->pollers);
	g_clear_pointer(&desk->chats, g_free);
}

const Part chats_part = {
	.start = start,
	.configure = configure,
	.resume = resume,
	.busy = busy,
	.listens = listens,
	.stop = stop,
	.file_refused = file_refused,
};
