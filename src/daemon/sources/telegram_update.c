#include "daemon/sources/telegram_update.h"

#include <string.h>

#include "approvals/approvers.h"
#include "approvals/request.h"
#include "base/text.h"
#include "daemon/approvals/requests.h"
#include "daemon/events/events.h"
#include "daemon/outbox/delivery.h"
#include "daemon/outbox/send.h"
#include "daemon/outbox/sender.h"
#include "outbox/channel.h"
#include "outbox/telegram.h"

typedef struct {
	const char *channel;
	gint64 user;
	const char *approver; /* NULL for the channel's owner */
	bool is_owner;
} ChatUser;

gint64
telegram_update_sender(const json_t *update)
{
	const json_t *payload = json_object_get(update, "callback_query")
	    ?: json_object_get(update, "message");
	return field_int(json_object_get(payload, "from"), "id");
}

static char *
decide(Desk *desk, const ChatUser *from, const char *data, GError **err)
{
	bool approve = g_str_has_prefix(data, TELEGRAM_APPROVE);
	if (!approve && !g_str_has_prefix(data, TELEGRAM_REJECT)) {
		fail(err, EX_DATAERR, "that is no button of this desk");
		return NULL;
	}
	return requests_decide(desk, strchr(data, ':') + 1, approve, from->approver,
	    from->channel, NULL, err);
}

static void
handle_button(Desk *desk, const ChatUser *from, const json_t *press, json_t *calls)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *words = decide(desk, from, field_str(press, "data") ?: "", &err);
	g_autofree char *line = text_line(words ?: err->message, 190);
	json_array_append_new(calls,
	    json_pack("{ss s{ss? ss sb}}", "method", "answerCallbackQuery", "body",
	        "callback_query_id", field_str(press, "id"), "text", line, "show_alert",
	        !words));

	/* Buttons stay while a request is open: a first voter may change their mind. */
	const char *id = strchr(field_str(press, "data") ?: "", ':');
	g_autoptr(Request) request = id ? request_load(desk->table, id + 1) : NULL;
	const json_t *message = json_object_get(press, "message");
	if (message && (!request || request->stage != STAGE_OPEN))
		json_array_append_new(calls,
		    json_pack("{ss s{sI sI s{s[]}}}", "method", "editMessageReplyMarkup",
		        "body", "chat_id",
		        (json_int_t)field_int(json_object_get(message, "chat"), "id"),
		        "message_id", (json_int_t)field_int(message, "message_id"),
		        "reply_markup", "inline_keyboard"));
}

static bool
answers_question(Desk *desk, const ChatUser *from, const char *id, const char *text)
{
	g_autoptr(Request) request = id ? request_load(desk->table, id) : NULL;
	g_autofree char *words = request && request->kind == REQUEST_QUESTION
	    ? requests_decide(desk, id, true, from->approver, from->channel, text, NULL)
	    : NULL;
	return words != NULL;
}

static void
reply(Desk *desk, const char *thread, const char *text)
{
	messages_send(
	    desk, &(Message){ .thread = thread, .kind = MESSAGE_REPLY, .text = text });
}

static void
handle_owner_message(
    Desk *desk, const ChatUser *from, const json_t *message, const json_t *about)
{
	const char *thread = field_str(about, "thread") ?: "main";
	const char *text = field_str(message, "text") ?: field_str(message, "caption");
	bool typed = !json_object_get(message, "forward_origin") &&
	    !json_object_get(message, "via_bot");
	delivery_heard(desk, from->channel, thread);
	if (!field_str(message, "text"))
		reply(desk, thread,
		    "Only text is read here. Send a file with 'nightdesk send --attach'.");
	if (field_is(message, "text", "/start")) {
		reply(desk, thread, "This chat is paired with your desk.");
		return;
	}
	if (!text ||
	    (typed && answers_question(desk, from, field_str(about, "request"), text)))
		return;
	events_accept(desk,
	    &(Event){ .thread = thread,
	        .source = from->channel,
	        .message = true,
	        .text = typed ? text : NULL,
	        .data = typed ? NULL : text });
}

static void
handle_approver_message(
    Desk *desk, const ChatUser *from, const json_t *message, const json_t *about)
{
	const char *text = field_str(message, "text");
	g_autofree char *source = g_strconcat(from->channel, ":", from->approver, NULL);
	if (text && !g_str_equal(text, "/start"))
		events_accept(desk,
		    &(Event){ .thread = field_str(about, "thread") ?: source,
		        .source = source,
		        .data = text });
}

bool
telegram_update_handle(
    Desk *desk, const char *channel, const json_t *update, json_t *calls)
{
	ChatUser from = { .channel = channel, .user = telegram_update_sender(update) };
	from.is_owner =
	    from.user == field_int(channel_settings(desk->config, channel), "owner");
	if (!from.is_owner) {
		g_autofree char *user = g_strdup_printf("%" G_GINT64_FORMAT, from.user);
		from.approver = approvers_by_user(desk->config, "telegram", user);
		if (!from.approver)
			return false;
		from.is_owner =
		    g_str_equal(approvers_person(desk->config, from.approver), OWNER);
	}

	const json_t *press = json_object_get(update, "callback_query");
	const json_t *message = json_object_get(update, "message");
	if (press)
		handle_button(desk, &from, press, calls);
	/* What is said in a group is not said to the desk. */
	if (press || !field_is(json_object_get(message, "chat"), "type", "private"))
		return true;
	g_autoptr(json_t) about = senders_withdraw(desk, from.user,
	    field_int(json_object_get(message, "reply_to_message"), "message_id"));
	(from.is_owner ? handle_owner_message : handle_approver_message)(
	    desk, &from, message, about);
	return true;
}
