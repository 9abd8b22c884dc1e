/*
 * telegram.c - the chat that is a bot of Telegram's.
 *
 * Asking for what follows an update tells Telegram to forget it. Its state is
 *
 *	{bot, offset, at}   how far this bot's updates have been read, and when
 *	menu                the bot that has been given the list of verbs
 *	topic               where the owner last wrote, if the chat has topics
 */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/verb.h"
#include "outbox/chat.h"
#include "outbox/transport.h"

#define LARGEST_PHOTO (10 * MB)
#define MOST_ENTITIES 100

/* An older offset is dropped: its updates have lapsed, and Telegram may renumber. */
#define OFFSET_LIFE (2 * G_TIME_SPAN_DAY)

/* folder is "" for a method, and "/file" for a download. */
static json_t *
call_in(const ChatAccount *account, const char *folder, const char *path, GError **err)
{
	g_autofree char *base = chat_base_url(account, "https://api.telegram.org", err);
	const char *token = base ? chat_token(account, err) : NULL;
	if (!token)
		return NULL;
	return json_pack(
	    "{so}", "url", json_sprintf("%s%s/bot%s/%s", base, folder, token, path));
}

/* Takes body. */
static json_t *
method_call(const ChatAccount *account, const char *method, json_t *body, GError **err)
{
	json_t *call = call_in(account, "", method, err);
	json_object_set_new(call, "body", body);
	return call;
}

static void
add_call(ChatAccount *account, const char *method, json_t *body)
{
	json_array_append_new(account->calls, method_call(account, method, body, NULL));
}

/* A private chat has the id of its user. */
static json_t *
address_of(const json_t *settings, const json_t *state, const char *user)
{
	json_int_t chat = g_ascii_strtoll(user, NULL, 10);
	return json_pack("{sI sO*}", "chat_id", chat, "message_thread_id",
	    chat == field_int(settings, "owner") ? json_object_get(state, "topic")
	                                         : NULL);
}

static GTimeSpan
retry_after(const json_t *answer)
{
	gint64 seconds = field_int(json_object_get(answer, "parameters"), "retry_after");
	return CLAMP(seconds, 0, 86400) * G_TIME_SPAN_SECOND;
}

/* Sending. */

static json_t *
keyboard(const MessagePart *part)
{
	g_autoptr(json_t) rows = json_array();
	size_t count = 0;
	for (const ChatChoice *choice = chat_choices; choice->word; choice++) {
		if (!(part->offer & choice->offer))
			continue;
		g_autofree char *label = chat_choice_label(choice, part->envelope);
		if (count++ % 2 == 0)
			json_array_append_new(rows, json_array());
		json_array_append_new(json_array_get(rows, json_array_size(rows) - 1),
		    json_pack("{ss ss++}", "text", label, "callback_data", choice->word,
		        ":", part->message->request));
	}
	return count ? json_pack("{sO}", "inline_keyboard", rows) : NULL;
}

/* Addresses get none: Telegram finds them by itself. Nothing may overlap code. */
static json_t *
entities_of(const StyledText *styled)
{
	static const struct {
		TextStyle style;
		const char *type;
	} types[] = { { TEXT_LISTING, "pre" }, { TEXT_CODE, "code" },
		{ TEXT_BOLD, "bold" }, { TEXT_ITALIC, "italic" },
		{ TEXT_STRIKE, "strikethrough" } };
	g_autoptr(json_t) entities = json_array();
	for (size_t start = 0, end, offset = 0; start < styled->text->len; start = end) {
		end = styled_run_end(styled, start, TEXT_ANY_STYLE & ~TEXT_LINK);
		size_t length = weigh_text(
		    styled->text->str + start, (gssize)(end - start), weigh_utf16);
		unsigned styles = (guchar)styled->styles->str[start];
		styles = styles & TEXT_CODE ? TEXT_CODE : styles;
		for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
			if (styles & types[i].style &&
			    json_array_size(entities) < MOST_ENTITIES)
				json_array_append_new(entities,
				    json_pack("{ss sI sI}", "type", types[i].type,
				        "offset", (json_int_t)offset, "length",
				        (json_int_t)length));
		offset += length;
	}
	return json_array_size(entities) ? g_steal_pointer(&entities) : NULL;
}

/* A deleted topic, or a picture of an odd shape, is refused; then the plain form goes. */
static void
amend(Sending *sending, Receipt *receipt, const json_t *answer)
{
	if (field_int(answer, "error_code") == 400 && sending->next) {
		sending_call(sending, g_steal_pointer(&sending->next));
		return;
	}
	receipt->wait = retry_after(answer) ?: receipt->wait;
	gint64 number = field_int(json_object_get(answer, "result"), "message_id");
	if (number)
		g_snprintf(
		    receipt->ref, sizeof receipt->ref, "%" G_GINT64_FORMAT, number);
	if (receipt->status == SEND_DELIVERED && !field_bool(answer, "ok"))
		receipt->status = SEND_UNKNOWN;
}

/* The call that sends a part: at its best, or if plain in the form that is always taken.
 */
static json_t *
part_call(const MessagePart *part, bool plain, GError **err)
{
	const Envelope *envelope = part->envelope;
	ChatAccount account = { .settings = part->settings,
		.secrets = envelope->secrets };
	json_t *body =
	    address_of(part->settings, plain ? NULL : envelope->state, envelope->user);
	json_object_set_new(body, "disable_notification",
	    json_boolean(part->message->priority == PRIORITY_LOW));
	if (part->text) {
		json_object_update_new(body,
		    json_pack("{ss+ s{sb} so* so*}", "text", part->text,
		        part->offer & OFFER_ANSWER
		            ? "\n\nReply to this message with your answer."
		            : "",
		        "link_preview_options", "is_disabled", true, "reply_markup",
		        keyboard(part), "entities",
		        plain ? NULL : entities_of(part->styled)));
		return method_call(&account, "sendMessage", body, err);
	}
	const PartFile *file = &g_array_index(part->files, PartFile, 0);
	bool photo = !plain && text_is_among(file->type, "image/png image/jpeg") &&
	    g_bytes_get_size(file->bytes) <= LARGEST_PHOTO;
	json_t *call =
	    method_call(&account, photo ? "sendPhoto" : "sendDocument", body, err);
	json_object_set_new(
	    call, "upload", message_part_upload(part, photo ? "photo" : "document"));
	return call;
}

static bool
send_part(Sending *sending, const MessagePart *part, GError **err)
{
	json_t *call = part_call(part, false, err);
	g_autoptr(json_t) plain = part_call(part, true, NULL);
	sending->next = json_equal(call, plain) ? NULL : json_incref(plain);
	sending->amend = amend;
	return call && sending_call(sending, call);
}

/* Reading a message. */

static void
add_file(json_t *files, const json_t *file, const char *kind, const char *name)
{
	if (!field_str(file, "file_id"))
		return;
	json_array_append_new(files,
	    json_pack("{ss ss ss* sI sI sb sb}", "ref", field_str(file, "file_id"),
	        "name", field_str(file, "file_name") ?: name, "type",
	        field_str(file, "mime_type"), "size",
	        (json_int_t)field_count(file, "file_size"), "seconds",
	        (json_int_t)field_count(file, "duration"), "voice",
	        text_is_among(kind, "voice voice_note"), "audio",
	        g_str_equal(kind, "audio")));
}

/* The file of a message, or of a block of a rich one. An animation is a document too. */
static void
find_file(const json_t *holder, json_t *files)
{
	static const char *const kinds[][2] = { { "photo", "photo.jpg" },
		{ "animation", "animation.mp4" }, { "document", "document" },
		{ "voice", "voice.ogg" }, { "voice_note", "voice.ogg" },
		{ "audio", "audio.mp3" }, { "video", "video.mp4" },
		{ "video_note", "video.mp4" } };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		const json_t *file = json_object_get(holder, kinds[i][0]);
		/* A photo is a list of sizes, the largest last. */
		if (json_is_array(file))
			file = json_array_get(file, json_array_size(file) - 1);
		if (file) {
			add_file(files, file, kinds[i][0], kinds[i][1]);
			return;
		}
	}
}

static void
end_line(GString *out)
{
	if (out->len && out->str[out->len - 1] != '\n')
		g_string_append_c(out, '\n');
}

static void flatten_blocks(GString *out, const json_t *blocks, json_t *files);

/* Rich text is a string, a list of rich texts, or an object that wraps one. */
static void
flatten_text(GString *out, const json_t *rich)
{
	g_string_append(out, json_string_value(rich) ?: "");
	for (size_t i = 0; i < json_array_size(rich); i++)
		flatten_text(out, json_array_get(rich, i));
	if (!json_is_object(rich))
		return;
	flatten_text(out, json_object_get(rich, "text"));
	g_string_append(
	    out, field_str(rich, "expression") ?: field_str(rich, "alternative_text") ?: "");
	const char *url = field_str(rich, "url");
	if (url && !g_str_has_suffix(out->str, url))
		g_string_append_printf(out, " (%s)", url);
}

static void
flatten_table(GString *out, const json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);
		for (size_t j = 0; j < json_array_size(row); j++)
			flatten_text(
			    g_string_append(out, j ? " | " : ""), json_array_get(row, j));
		end_line(out);
	}
}

/* Goes by members, not by types, so that the words of a new type of block are kept. */
static void
flatten_blocks(GString *out, const json_t *blocks, json_t *files)
{
	for (size_t i = 0; i < json_array_size(blocks); i++) {
		const json_t *block = json_array_get(blocks, i);
		if (field_str(block, "label"))
			g_string_append_printf(out, "%s ", field_str(block, "label"));
		if (field_bool(block, "has_checkbox"))
			g_string_append(
			    out, field_bool(block, "is_checked") ? "[x] " : "[ ] ");
		flatten_text(out, json_object_get(block, "summary"));
		if (json_object_get(block, "summary"))
			end_line(out);
		flatten_text(out, block);
		flatten_blocks(out, json_object_get(block, "blocks"), files);
		flatten_blocks(out, json_object_get(block, "items"), files);
		flatten_table(out, json_object_get(block, "cells"));
		find_file(block, files);
		end_line(out);
		flatten_text(out, json_object_get(block, "caption"));
		flatten_text(out, json_object_get(block, "credit"));
		end_line(out);
	}
}

/* The text or caption, with the address of each link after its label. */
static void
append_linked(GString *out, const char *text, const json_t *entities)
{
	gint64 at = 0;
	size_t next = 0;
	for (const char *p = text; *p; p = g_utf8_next_char(p)) {
		g_string_append_unichar(out, g_utf8_get_char(p));
		at += (gint64)weigh_utf16(g_utf8_get_char(p));
		for (; next < json_array_size(entities); next++) {
			const json_t *entity = json_array_get(entities, next);
			if (!field_str(entity, "url"))
				continue;
			if (field_count(entity, "offset") +
			            field_count(entity, "length") >
			        at &&
			    *g_utf8_next_char(p))
				break;
			g_string_append_printf(out, " (%s)", field_str(entity, "url"));
		}
	}
}

/* Returns whether there is any: a place, a contact or a poll is not the user's own words.
 */
static bool
append_shared(GString *out, const json_t *message)
{
	static const char *const kinds[] = { "venue", "location", "contact", "poll",
		"checklist", "story", "dice" };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (json_object_get(message, kinds[i])) {
			g_string_append_printf(out, "%s: ", kinds[i]);
			json_append_text(out, json_object_get(message, kinds[i]));
			return true;
		}
	return false;
}

static char *
id_text(const json_t *object, const char *key)
{
	return g_strdup_printf("%" G_GINT64_FORMAT, field_int(object, key));
}

static void
read_message(ChatAccount *account, const json_t *message, const ChatResponse *response)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(json_t) files = json_array();
	append_linked(text, field_str(message, "text") ?: field_str(message, "caption") ?: "",
	    json_object_get(message, "entities") ?: json_object_get(message, "caption_entities"));
	if (!text->len)
		flatten_blocks(text,
		    json_object_get(json_object_get(message, "rich_message"), "blocks"),
		    files);
	g_string_append(
	    text, field_str(json_object_get(message, "sticker"), "emoji") ?: "");
	bool shared = append_shared(text, message);
	find_file(message, files);
	/* A service message, such as a pin, has neither. A group is not the desk's. */
	if ((text_is_blank(text->str) && !json_array_size(files)) ||
	    !field_is(json_object_get(message, "chat"), "type", "private"))
		return;

	const json_t *from = json_object_get(message, "from");
	if (field_int(from, "id") == field_int(account->settings, "owner")) {
		json_object_del(account->state, "topic");
		if (field_int(message, "message_thread_id"))
			json_object_set(account->state, "topic",
			    json_object_get(message, "message_thread_id"));
	}
	const json_t *quoted = json_object_get(message, "reply_to_message");
	g_autofree char *user = id_text(from, "id");
	g_autofree char *reply_to = quoted ? id_text(quoted, "message_id") : NULL;
	response->hear(
	    &(ChatInput){ .user = user,
	        .reply_to = reply_to,
	        .text = text_is_blank(text->str) ? NULL : g_strchomp(text->str),
	        .files = files,
	        .group = field_str(message, "media_group_id"),
	        .forwarded = shared || json_object_get(message, "forward_origin") ||
	            json_object_get(message, "via_bot") },
	    response->data);
}

/* Polling. */

static void
read_press(const json_t *press, const ChatResponse *response)
{
	g_autofree char *user = id_text(json_object_get(press, "from"), "id");
	g_auto(GStrv) data = g_strsplit(field_str(press, "data") ?: "", ":", 2);
	const ChatChoice *choice = data[0] && data[1] ? chat_choice_named(data[0]) : NULL;
	if (choice)
		response->hear(&(ChatInput){ .user = user,
		                   .choice = choice,
		                   .request = data[1],
		                   .press = press },
		    response->data);
}

static void
acknowledge(ChatAccount *account, const ChatInput *input, const char *words,
    bool accepted, bool still_open)
{
	g_autofree char *line = text_line(words, 190);
	add_call(account, "answerCallbackQuery",
	    json_pack("{ss? ss sb}", "callback_query_id", field_str(input->press, "id"),
	        "text", line, "show_alert", !accepted));
	/* Keep the buttons while it waits for a second person: the first may yet reject.
	 */
	const json_t *message = json_object_get(input->press, "message");
	if (message && !still_open)
		add_call(account, "editMessageReplyMarkup",
		    json_pack("{sI sI s{s[]}}", "chat_id",
		        (json_int_t)field_int(json_object_get(message, "chat"), "id"),
		        "message_id", (json_int_t)field_int(message, "message_id"),
		        "reply_markup", "inline_keyboard"));
}

/* A token starts with its bot's id, which outlives it. */
static char *
bot_of(const ChatAccount *account)
{
	const char *token = chat_token(account, NULL) ?: "";
	return text_digest(token, strcspn(token, ":"));
}

static json_t *
poll_updates(ChatAccount *account, int seconds, GError **err)
{
	g_autofree char *bot = bot_of(account);
	bool resumes = field_is(account->state, "bot", bot) &&
	    account->now - field_int(account->state, "at") < OFFSET_LIFE;
	json_t *call = method_call(account, "getUpdates",
	    json_pack("{sO* si s[ss]}", "offset",
	        resumes ? json_object_get(account->state, "offset") : NULL, "timeout",
	        seconds, "allowed_updates", "message", "callback_query"),
	    err);
	field_set_str(call, "bot", bot);
	return call;
}

static void
set_menu(ChatAccount *account, const char *bot)
{
	json_t *commands = json_array();
	for (Verb verb = VERB_NONE + 1; verb < VERB_COUNT; verb++)
		json_array_append_new(commands,
		    json_pack("{ss ss}", "command", verb_name(verb), "description",
		        verb_summary(verb)));
	add_call(account, "setMyCommands", json_pack("{so}", "commands", commands));
	field_set_str(account->state, "menu", bot);
}

static ChatProgress
read_updates(ChatAccount *account, const ChatResponse *response)
{
	const json_t *updates = json_object_get(response->answer, "result");
	if (!field_bool(response->answer, "ok") || !json_is_array(updates))
		return CHAT_FAILED;
	if (!json_array_size(updates))
		return CHAT_QUIET;

	gint64 last = -1;
	for (size_t i = 0; i < json_array_size(updates); i++) {
		const json_t *update = json_array_get(updates, i);
		last = MAX(last, field_int(update, "update_id"));
		if (json_object_get(update, "callback_query"))
			read_press(json_object_get(update, "callback_query"), response);
		else
			read_message(
			    account, json_object_get(update, "message"), response);
	}
	const char *bot = field_str(response->call, "bot");
	if (!field_is(account->state, "menu", bot))
		set_menu(account, bot);
	json_object_update_new(account->state,
	    json_pack("{ss sI sI}", "bot", bot, "offset",
	        (json_int_t)last + (last < G_MAXINT64), "at", (json_int_t)account->now));
	return CHAT_MOVED;
}

/* Typing ends by itself, after five seconds or with the next message. */
static void
show_typing(ChatAccount *account, const char *user, bool typing)
{
	if (!typing)
		return;
	json_t *body = address_of(account->settings, account->state, user);
	field_set_str(body, "action", "typing");
	add_call(account, "sendChatAction", body);
}

static json_t *
download(ChatAccount *account, const json_t *file, const json_t *found, GError **err)
{
	if (!found) {
		json_t *call = method_call(account, "getFile",
		    json_pack("{ss}", "file_id", field_str(file, "ref")), err);
		json_object_set_new(call, "lookup", json_true());
		return call;
	}
	const char *path = field_str(json_object_get(found, "result"), "file_path");
	if (!path) {
		fail(err, EX_PROTOCOL, "Telegram does not say where it is");
		return NULL;
	}
	g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
	return call_in(account, "/file", escaped, err);
}

static const ChatProtocol chat = {
	.title = "Telegram",
	.download_limit = 20 * MB,
	.typing_period = 4 * G_TIME_SPAN_SECOND,
	.poll = poll_updates,
	.read = read_updates,
	.retry_after = retry_after,
	.acknowledge = acknowledge,
	.typing = show_typing,
	.download = download,
};

/* clang-format off */
const Transport telegram_transport = {
	.type = "telegram",
	.schema = JSON_TEXT({"required": ["token", "owner"], "properties": {
		"token": {}, "url": {}, "owner": {"type": "integer", "minimum": 1}}}),
	.schemes = "https|http",
	.limit = 4096,
	.renders = true,
	.file_limit = 50 * MB,
	.send = send_part,
	.send_file = send_part,
	.chat = &chat,
};
/* clang-format on */
