#include "outbox/telegram.h"

#include <string.h>

#include "outbox/transport.h"

char *
telegram_url(const json_t *settings, Secrets *secrets, const char *method, GError **err)
{
	const char *base = field_str(settings, "url") ?: "https://api.telegram.org";
	if (!strstr(base, "://") && !(base = secrets_get(secrets, base, err)))
		return NULL;
	const char *token = secrets_get(secrets, field_str(settings, "token"), err);
	if (!token)
		return NULL;
	return g_strconcat(
	    base, g_str_has_suffix(base, "/") ? "bot" : "/bot", token, "/", method, NULL);
}

gint64
telegram_offset_after(const json_t *updates)
{
	gint64 last = -1;
	for (size_t i = 0; i < json_array_size(updates); i++)
		last = MAX(last, field_int(json_array_get(updates, i), "update_id"));
	return last + (last < G_MAXINT64);
}

GTimeSpan
telegram_retry_after(const json_t *answer)
{
	gint64 seconds = field_int(json_object_get(answer, "parameters"), "retry_after");
	return CLAMP(seconds, 0, 86400) * G_TIME_SPAN_SECOND;
}

static json_t *
button(const char *label, const char *verb, const char *request)
{
	return json_pack("{ss ss+}", "text", label, "callback_data", verb, request);
}

static json_t *
keyboard(const MessagePart *part)
{
	const char *request = part->message->request;
	if (part->offer == OFFER_NOTHING)
		return NULL;
	return json_pack("{s[[o* o]]}", "inline_keyboard",
	    part->offer == OFFER_DECISION ? button("Approve", TELEGRAM_APPROVE, request)
	                                  : NULL,
	    button("Reject", TELEGRAM_REJECT, request));
}

static void
amend(Receipt *receipt, const json_t *answer)
{
	receipt->wait = telegram_retry_after(answer) ?: receipt->wait;
	receipt->number = field_int(json_object_get(answer, "result"), "message_id");
	if (receipt->status == SEND_DELIVERED && !field_bool(answer, "ok"))
		receipt->status = SEND_UNKNOWN;
}

static bool
send_telegram(Sending *sending, const MessagePart *part, GError **err)
{
	g_autofree char *url =
	    telegram_url(part->settings, part->envelope->secrets, "sendMessage", err);
	if (!url)
		return false;
	/* A private chat has the id of its user. */
	const char *user = part->envelope->user;
	json_int_t chat =
	    user ? g_ascii_strtoll(user, NULL, 10) : field_int(part->settings, "owner");
	g_autoptr(json_t) fields = json_pack("{sI ss+ s{sb} sb so*}", "chat_id", chat,
	    "text", part->text,
	    part->offer == OFFER_ANSWER ? "\n\nOr reply to this message with your answer."
	                                : "",
	    "link_preview_options", "is_disabled", true, "disable_notification",
	    part->message->priority == PRIORITY_LOW, "reply_markup", keyboard(part));
	g_autofree char *body = json_to_text(fields);
	sending->amend = amend;
	sending_post(sending, part, url, NULL, body);
	return true;
}

/* clang-format off */
const Transport telegram_transport = {
	.type = "telegram",
	.schema = JSON_TEXT({"required": ["token", "owner"], "properties": {
		"token": {}, "url": {}, "owner": {"type": "integer", "minimum": 1}}}),
	.schemes = "https|http",
	.limit = 4096,
	.send = send_telegram,
};
/* clang-format on */
