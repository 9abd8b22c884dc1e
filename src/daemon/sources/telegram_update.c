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
	const char *approver; /* NULL for the channel's owner: */
	bool is_owner;
} Speaker;

gint64
telegram_update_sender(const json_t *update)
{
	const json_t *deed = json_object_get(update, "callback_query")
	    ?: json_object_get(update, "message");
	return field_int(json_object_get(deed, "from"), "id");
}

static char *
decide(Desk *desk, const Speaker *speaker, const char *data, GError **err)
{
	bool approve = g_str_has_prefix(data, TELEGRAM_APPROVE);
	if (!approve && !g_str_has_prefix(data, TELEGRAM_REJECT)) {
		fail(err, EX_DATAERR, "that is no button of this desk");
		return NULL;
	}
	return requests_decide(desk, strchr(data, ':') + 1, approve, speaker->approver,
	    speaker->channel, NULL, err);
}

static void
hear_press(Desk *desk, const Speaker *speaker, const json_t *press, json_t *calls)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *words =
	    decide(desk, speaker, field_str(press, "data") ?: "", &err);
	g_autofree char *line = text_line(words ?: err->message, 190);
	json_array_append_new(calls,
	    json_pack("{ss s{ss? ss sb}}", "method", "answerCallbackQuery", "body",
	        "callback_query_id", field_str(press, "id"), "text", line, "show_alert",
	        !words));

	/* While it waits for a second person, the first may still think better of it. */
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
answers_question(Desk *desk, const Speaker *speaker, const char *id, const char *text)
{
	g_autoptr(Request) request = id ? request_load(desk->table, id) : NULL;
	g_autofree char *words = request && request->kind == REQUEST_QUESTION
	    ? requests_decide(
	          desk, id, true, speaker->approver, speaker->channel, text, NULL)
	    : NULL;
	return words != NULL;
}

static void
say(Desk *desk, const char *thread, const char *text)
{
	messages_send(
	    desk, &(Message){ .thread = thread, .kind = MESSAGE_REPLY, .text = text });
}

static void
hear_owner(Desk *desk, const Speaker *speaker, const json_t *message, const json_t *about)
{
	const char *thread = field_str(about, "thread") ?: "main";
	const char *text = field_str(message, "text") ?: field_str(message, "caption");
	bool typed = !json_object_get(message, "forward_origin") &&
	    !json_object_get(message, "via_bot");
	delivery_heard(desk, speaker->channel, thread);
	if (!field_str(message, "text"))
		say(desk, thread,
		    "Only text is read here. Send a file with 'nightdesk send --attach'.");
	if (field_is(message, "text", "/start")) {
		say(desk, thread, "This chat is paired with your desk.");
		return;
	}
	if (!text ||
	    (typed && answers_question(desk, speaker, field_str(about, "request"), text)))
		return;
	events_accept(desk,
	    &(Event){ .thread = thread,
	        .source = speaker->channel,
	        .message = true,
	        .text = typed ? text : NULL,
	        .data = typed ? NULL : text });
}

static void
hear_approver(
    Desk *desk, const Speaker *speaker, const json_t *message, const json_t *about)
{
	const char *text = field_str(message, "text");
	g_autofree char *source =
	    g_strconcat(speaker->channel, ":", speaker->approver, NULL);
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
	Speaker speaker = { .channel = channel, .user = telegram_update_sender(update) };
	speaker.is_owner =
	    speaker.user == field_int(channel_settings(desk->config, channel), "owner");
	if (!speaker.is_owner) {
		g_autofree char *user =
		    g_strdup_printf("%" G_GINT64_FORMAT, speaker.user);
		speaker.approver = approvers_by_user(desk->config, "telegram", user);
		if (!speaker.approver)
			return false;
		speaker.is_owner =
		    g_str_equal(approvers_person(desk->config, speaker.approver), OWNER);
	}

	const json_t *press = json_object_get(update, "callback_query");
	const json_t *message = json_object_get(update, "message");
	if (press)
		hear_press(desk, &speaker, press, calls);
	/* What is said in a group is not said to the desk. */
	if (press || !field_is(json_object_get(message, "chat"), "type", "private"))
		return true;
	g_autoptr(json_t) about = senders_withdraw(desk, speaker.user,
	    field_int(json_object_get(message, "reply_to_message"), "message_id"));
	(speaker.is_owner ? hear_owner : hear_approver)(desk, &speaker, message, about);
	return true;
}
