/*
 * matrix.c - the chat that is an account on a Matrix homeserver.
 *
 * The bot makes one room for each paired person, and uses no other. Only the bot can
 * invite to it or encrypt it, so it stays private, and readable without keys.
 *
 * The chat's state is
 *
 *	me, token   the bot's id, and a digest of the token for which it asked that
 *	rooms       {USER: {id, invited, retry, error}}
 *	since       how far /sync has been read
 *	gaps        {USER: {from, to}}: events that /sync left out, which are read first
 */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "outbox/chat.h"
#include "outbox/transport.h"

#define CLIENT "client/v3/"
#define LARGEST_CONTENT 60000 /* an event has 64 KiB, with what the server adds */
#define TYPING_MS 30000
#define INVITE_AGAIN (15 * G_TIME_SPAN_MINUTE)

/* clang-format off */
#define EVENT_FILTER JSON_TEXT({"limit": 50, "types": ["m.room.message", "m.reaction", \
	"m.room.encrypted", "m.room.member"]})
#define SYNC_FILTER "{\"room\": {\"timeline\": " EVENT_FILTER ", " JSON_TEXT( \
	"state": {"types": []}, "ephemeral": {"types": []}, "account_data": {"types": []}}, \
	"presence": {"types": []}, "account_data": {"types": []}})

/* The server would fetch an address to preview it, and the model may have made one up. */
static const char new_room[] = JSON_TEXT({"preset": "private_chat", "name": "nightdesk",
	"power_level_content_override": {"invite": 100},
	"initial_state": [
		{"type": "org.matrix.room.preview_urls", "content": {"disable": true}},
		{"type": "m.room.guest_access", "content": {"guest_access": "forbidden"}}]});
/* clang-format on */

/* Takes body. Each of the strings after format, up to a NULL, is escaped and takes a %s.
 */
G_GNUC_NULL_TERMINATED static json_t *
call_to(const ChatAccount *account, const char *method, json_t *body, GError **err,
    const char *format, ...)
{
	g_autoptr(json_t) taken = body;
	g_autofree char *base = chat_base_url(account, NULL, err);
	const char *token = base ? chat_token(account, err) : NULL;
	if (!token)
		return NULL;
	g_autoptr(GString) path = g_string_new(NULL);
	va_list args;
	va_start(args, format);
	for (const char *value, *slot;
	     (slot = strstr(format, "%s")) && (value = va_arg(args, const char *));
	     format = slot + 2)
		g_string_append_uri_escaped(
		    g_string_append_len(path, format, slot - format), value, NULL, FALSE);
	va_end(args);
	return json_pack("{ss+++ ss ss sO*}", "url", base, "/_matrix/", path->str, format,
	    "method", method, "token", token, "body", taken);
}

static json_t *
room_of(const json_t *state, const char *user)
{
	return json_object_get(json_object_get(state, "rooms"), user);
}

static GTimeSpan
retry_after(const json_t *answer)
{
	return MIN(field_count(answer, "retry_after_ms"), 86400000) *
	    G_TIME_SPAN_MILLISECOND;
}

/* Sending. */

/* Bytes of JSON, in body and again in formatted_body. */
static size_t
weigh(gunichar c)
{
	return c < 0x80 && strchr("\n\t\"'\\<>&", (int)c)
	    ? 8
	    : 2 * g_unichar_to_utf8(c, NULL);
}

static void
write_html(GString *out, const char *text, unsigned styles)
{
	/* In the order of TextStyle. A link to matrix.to would show as a mention. */
	static const char *const tags[] = { "strong", "em", "del", "a", "code", "pre" };
	if (strcasestr(text, "matrix.to/"))
		styles &= ~TEXT_LINK;
	g_autofree char *escaped = g_markup_escape_text(text, -1);
	g_autoptr(GString) html = g_string_new(escaped);
	if (styles & TEXT_LISTING)
		styles |= TEXT_CODE;
	else
		g_string_replace(html, "\n", "<br>", 0);
	for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
		if (!(styles & 1U << i))
			continue;
		g_autofree char *open = 1U << i == TEXT_LINK
		    ? g_strdup_printf("<a href=\"%s\">", escaped)
		    : g_strdup_printf("<%s>", tags[i]);
		g_string_append_printf(g_string_prepend(html, open), "</%s>", tags[i]);
	}
	g_string_append(out, html->str);
}

static void
append_hints(const MessagePart *part)
{
	StyledText *text = part->styled;
	unsigned offer = part->offer;
	if (offer & OFFER_ANSWER)
		styled_append(text, "\n\nReply to this message with your answer.", 0);
	const char *start = "\n\nReact with ";
	for (const ChatChoice *choice = chat_choices; choice->word; choice++) {
		if (!(offer & choice->offer))
			continue;
		g_autofree char *label = chat_choice_label(choice, part->envelope);
		g_autofree char *hint = g_strdup_printf("%s%.*s %s", start,
		    (int)strcspn(choice->reactions, " "), choice->reactions, label);
		styled_append(text, hint, 0);
		start = ", or ";
	}
}

static json_t *
text_content(const MessagePart *part)
{
	append_hints(part);
	const StyledText *text = part->styled;
	g_autofree char *plain = styled_render(text, styled_write_plain);
	g_autofree char *html = styled_render(text, write_html);
	json_t *content = json_pack("{ss ss ss ss s[] s[]}", "msgtype",
	    part->message->priority == PRIORITY_LOW ? "m.notice" : "m.text", "body",
	    plain, "format", "org.matrix.custom.html", "formatted_body", html,
	    "m.url_previews", "com.beeper.linkpreviews");
	bool styled = *text->styles->str ||
	    styled_run_end(text, 0, TEXT_ANY_STYLE) < text->text->len;
	if (!styled || json_dumpb(content, NULL, 0, JSON_COMPACT) > LARGEST_CONTENT) {
		json_object_del(content, "format");
		json_object_del(content, "formatted_body");
	}
	return content;
}

static json_t *
file_content(const PartFile *file)
{
	return json_pack("{ss ss ss s{ss sI}}", "msgtype",
	    g_str_has_prefix(file->type, "image/") ? "m.image" : "m.file", "body",
	    file->name, "filename", file->name, "info", "mimetype", file->type, "size",
	    (json_int_t)g_bytes_get_size(file->bytes));
}

/* A file takes two calls: its upload, and then the event that names it. */
static void
amend(Sending *sending, Receipt *receipt, const json_t *answer)
{
	receipt->wait = retry_after(answer) ?: receipt->wait;
	if (receipt->status != SEND_DELIVERED)
		return;
	if (sending->next && field_str(answer, "content_uri")) {
		field_set_str(json_object_get(sending->next, "body"), "url",
		    field_str(answer, "content_uri"));
		sending_call(sending, g_steal_pointer(&sending->next));
	} else if (field_str(answer, "event_id")) {
		g_strlcpy(
		    receipt->ref, field_str(answer, "event_id"), sizeof receipt->ref);
	} else {
		receipt->status = SEND_UNKNOWN;
	}
}

static bool
send_part(Sending *sending, const MessagePart *part, GError **err)
{
	const Envelope *envelope = part->envelope;
	ChatAccount account = { .settings = part->settings,
		.secrets = envelope->secrets };
	const json_t *room = room_of(envelope->state, envelope->user);
	if (!field_bool(room, "invited"))
		return chat_token(&account, err) &&
		    sending_postpone(
		        sending, field_str(room, "error") ?: "its room is not made yet");

	const PartFile *file =
	    part->text ? NULL : &g_array_index(part->files, PartFile, 0);
	json_t *content = file ? file_content(file) : text_content(part);
	json_object_set_new(content, "m.mentions", json_object());
	/* The server takes a transaction's id once, so a retry is no second message. */
	g_autofree char *id = g_strdup_printf("%s.%u", part->message->id, envelope->part);
	json_t *call = call_to(&account, "PUT", content, err,
	    CLIENT "rooms/%s/send/m.room.message/%s", field_str(room, "id"), id, NULL);
	sending->amend = amend;
	if (call && file) {
		sending->next = call;
		call = call_to(&account, "POST", NULL, err, "media/v3/upload?filename=%s",
		    file->name, NULL);
		json_object_set_new(call, "upload", message_part_upload(part, NULL));
	}
	return call && sending_call(sending, call);
}

/* Reading an event. */

/* Older clients start a reply with a quotation, which is not the sender's words. */
static const char *
skip_quotation(const char *body)
{
	while (*body == '>') {
		body += strcspn(body, "\n");
		body += *body == '\n';
	}
	return body + strspn(body, "\n");
}

/* Matrix has no mark for a forward, but some clients add one, and a file shows its
 * server. */
static bool
is_forwarded(const json_t *content, const char *user)
{
	const char *server = strchr(user, ':') ?: ":";
	g_autofree char *own = g_strconcat("mxc://", server + 1, "/", NULL);
	return json_object_get(content, "m.forwarded") ||
	    json_object_get(content, "com.famedly.app.forwarded") ||
	    !g_str_has_prefix(field_str(content, "url") ?: own, own);
}

static json_t *
files_of(const json_t *content)
{
	const json_t *info = json_object_get(content, "info");
	if (!field_str(content, "url"))
		return NULL;
	bool audio = field_is(content, "msgtype", "m.audio");
	return json_pack("[{ss ss ss* sI sI sb sb}]", "ref", field_str(content, "url"), "name",
	    field_str(content, "filename") ?: field_str(content, "body") ?: "file", "type",
	    field_str(info, "mimetype"), "size", (json_int_t)field_count(info, "size"), "seconds",
	    (json_int_t)field_count(info, "duration") / 1000, "audio", audio, "voice",
	    audio && json_object_get(content, "org.matrix.msc3245.voice"));
}

static void
read_message(const json_t *content, ChatInput input, const ChatResponse *response)
{
	const json_t *relation = json_object_get(content, "m.relates_to");
	const char *body = field_str(content, "body") ?: "";
	g_autoptr(json_t) files = files_of(content);
	input.reply_to = field_bool(relation, "is_falling_back")
	    ? field_str(relation, "event_id")
	    : field_str(json_object_get(relation, "m.in_reply_to"), "event_id");
	if (input.reply_to && g_str_has_prefix(body, "> <@"))
		body = skip_quotation(body);
	/* A file's body is its caption only if its name is given apart, and differs. */
	if (files && g_str_equal(body, field_str(content, "filename") ?: body))
		body = "";
	g_autofree char *text =
	    g_strstrip(g_strjoin(" ", body, field_str(content, "geo_uri"), NULL));
	input.text = *text ? text : NULL;
	input.files = files;
	input.forwarded = is_forwarded(content, input.user);
	if (field_is(relation, "rel_type", "m.replace"))
		input = (ChatInput){ .user = input.user,
			.remark = "An edit is not read. Send it as a new message." };
	if (input.text || input.files || input.remark)
		response->hear(&input, response->data);
}

static void
read_event(ChatAccount *account, const char *user, const json_t *event,
    const ChatResponse *response)
{
	const json_t *content = json_object_get(event, "content");
	const json_t *relation = json_object_get(content, "m.relates_to");
	ChatInput input = { .user = user };
	if (!field_is(event, "sender", user))
		return;
	if (field_is(event, "type", "m.room.message")) {
		read_message(content, input, response);
	} else if (field_is(event, "type", "m.room.encrypted")) {
		input.remark =
		    "That message is encrypted, and cannot be read here. The desk needs "
		    "a homeserver that allows a room without encryption.";
	} else if (field_is(event, "type", "m.reaction")) {
		input.choice = chat_choice_of_reaction(field_str(relation, "key") ?: "");
		input.reply_to = field_str(relation, "event_id");
	} else if (field_is(content, "membership", "leave")) {
		/* Invite again, or messages would count as delivered to an empty room. */
		json_object_del(room_of(account->state, user), "invited");
	}
	if (input.remark || input.choice)
		response->hear(&input, response->data);
}

static void
read_events(ChatAccount *account, const char *user, const json_t *events,
    const ChatResponse *response)
{
	for (size_t i = 0; i < json_array_size(events); i++)
		read_event(account, user, json_array_get(events, i), response);
}

/* Every other room is declined; a paired person who invited the bot is told why. */
static void
decline(ChatAccount *account, const char *room, const json_t *events,
    const ChatResponse *response)
{
	static const char why[] =
	    "The desk cannot read an encrypted room, so it only talks in the room that it made "
	    "for you, named nightdesk.";
	json_array_append_new(account->calls,
	    call_to(account, "POST", json_pack("{ss}", "reason", why), NULL,
	        CLIENT "rooms/%s/leave", room, NULL));
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);
		if (field_is(event, "state_key", field_str(account->state, "me") ?: "") &&
		    field_str(event, "sender"))
			response->hear(&(ChatInput){ .user = field_str(event, "sender"),
			                   .remark = why },
			    response->data);
	}
}

/* Polling. A call's "step" and "user" say how its answer is read. */

static json_t *
as_step(json_t *call, const char *step, const char *user)
{
	field_set_str(call, "step", step);
	field_set_str(call, "user", user);
	return call;
}

/* The call that a user's room needs before the next sync, if any. */
static json_t *
room_step(ChatAccount *account, const char *user)
{
	const json_t *room = room_of(account->state, user);
	const json_t *gap =
	    json_object_get(json_object_get(account->state, "gaps"), user);
	const char *id = field_str(room, "id");
	if (!id)
		return as_step(call_to(account, "POST", json_loads(new_room, 0, NULL),
		                   NULL, CLIENT "createRoom", NULL),
		    "create", user);
	if (!field_bool(room, "invited") && field_int(room, "retry") <= account->now)
		return as_step(
		    call_to(account, "PUT",
		        json_pack("{ss sb}", "membership", "invite", "is_direct", true),
		        NULL, CLIENT "rooms/%s/state/m.room.member/%s", id, user, NULL),
		    "invite", user);
	if (!gap)
		return NULL;
	return as_step(
	    call_to(account, "GET", NULL, NULL,
	        field_str(gap, "from")
	            ? CLIENT "rooms/%s/messages?dir=f&limit=100&filter=%s&to=%s&from=%s"
	            : CLIENT "rooms/%s/messages?dir=f&limit=100&filter=%s&to=%s",
	        id, EVENT_FILTER, field_str(gap, "to"), field_str(gap, "from"), NULL),
	    "gap", user);
}

static json_t *
poll_step(ChatAccount *account, int seconds, GError **err)
{
	g_autoptr(json_t) whoami =
	    call_to(account, "GET", NULL, err, CLIENT "account/whoami", NULL);
	if (!whoami)
		return NULL;
	g_autofree char *login = json_to_text(whoami),
	                *digest = text_digest(login, strlen(login));
	if (!field_is(account->state, "token", digest)) {
		field_set_str(whoami, "digest", digest);
		return as_step(g_steal_pointer(&whoami), "whoami", NULL);
	}
	if (strings_have(account->users, field_str(account->state, "me"))) {
		fail(err, EX_CONFIG,
		    "the token is %s's own; the desk needs an account of its own",
		    field_str(account->state, "me"));
		return NULL;
	}
	for (size_t i = 0; i < json_array_size(account->users); i++) {
		json_t *call = room_step(
		    account, json_string_value(json_array_get(account->users, i)));
		if (call)
			return call;
	}
	g_autofree char *timeout = g_strdup_printf("%d", seconds * 1000);
	const char *since = field_str(account->state, "since");
	return call_to(account, "GET", NULL, err,
	    since ? CLIENT "sync?set_presence=offline&filter=%s&timeout=%s&since=%s"
	          : CLIENT "sync?set_presence=offline&filter=%s&timeout=%s",
	    SYNC_FILTER, timeout, since, NULL);
}

static ChatProgress
read_sync(ChatAccount *account, const ChatResponse *response)
{
	const char *next = field_str(response->answer, "next_batch"), *key;
	if (!next)
		return CHAT_FAILED;
	json_t *state = account->state, *rooms = json_object_get(state, "rooms"), *room;
	const json_t *news = json_object_get(response->answer, "rooms");
	bool moved = !field_str(state, "since");
	void *later;
	json_object_foreach_safe(rooms, later, key, room) {
		const char *id = field_str(room, "id");
		const json_t *timeline = json_object_get(
		    json_object_get(json_object_get(news, "join"), id), "timeline");
		const json_t *events = json_object_get(timeline, "events");
		if (field_bool(timeline, "limited"))
			json_object_set_new(json_object_get(state, "gaps"), key,
			    json_pack("{ss* ss}", "from", field_str(state, "since"), "to",
			        next));
		else
			read_events(account, key, events, response);
		bool lost = json_object_get(json_object_get(news, "leave"), id);
		moved |=
		    lost || json_array_size(events) || field_bool(timeline, "limited");
		if (lost)
			json_object_del(rooms, key);
	}
	json_object_foreach(json_object_get(news, "invite"), key, room) {
		decline(account, key,
		    json_object_get(json_object_get(room, "invite_state"), "events"),
		    response);
		moved = true;
	}
	field_set_str(state, "since", next);
	return moved ? CHAT_MOVED : CHAT_QUIET;
}

static ChatProgress
read_gap(ChatAccount *account, const char *user, const ChatResponse *response)
{
	json_t *gaps = json_object_get(account->state, "gaps");
	const json_t *events = json_object_get(response->answer, "chunk");
	const char *end = field_str(response->answer, "end");
	if (!json_is_array(events))
		return CHAT_FAILED;
	read_events(account, user, events, response);
	if (end && !field_is(json_object_get(gaps, user), "from", end))
		field_set_str(json_object_get(gaps, user), "from", end);
	else
		json_object_del(gaps, user);
	return CHAT_MOVED;
}

/* A person who cannot be invited must not keep the others from being heard. */
static ChatProgress
read_invite(ChatAccount *account, json_t *room, const ChatResponse *response)
{
	const char *error = field_str(response->answer, "error");
	if (response->status == 429 || response->status == 401 ||
	    (response->status != 200 && !error))
		return CHAT_FAILED;
	json_object_del(room, "error");
	if (!error || strstr(error, "already in the room"))
		json_object_set_new(room, "invited", json_true());
	else
		json_object_update_new(room,
		    json_pack("{ss+ sI}", "error", "the invitation failed: ", error,
		        "retry", (json_int_t)account->now + INVITE_AGAIN));
	return CHAT_MOVED;
}

static ChatProgress
read_step(ChatAccount *account, const ChatResponse *response)
{
	json_t *state = account->state;
	const char *user = field_str(response->call, "user");
	const char *me = field_str(response->answer, "user_id");
	const char *made = field_str(response->answer, "room_id");
	if (!field_str(response->call, "step"))
		return read_sync(account, response);
	if (field_is(response->call, "step", "gap"))
		return read_gap(account, user, response);
	if (field_is(response->call, "step", "invite"))
		return read_invite(account, room_of(state, user), response);
	if (field_is(response->call, "step", "create") && made) {
		json_object_set_new(
		    json_object_get(state, "rooms"), user, json_pack("{ss}", "id", made));
		return CHAT_MOVED;
	}
	if (!field_is(response->call, "step", "whoami") || !me)
		return CHAT_FAILED;
	if (!field_is(state, "me", me)) {
		json_object_clear(state);
		json_object_update_new(
		    state, json_pack("{ss s{} s{}}", "me", me, "rooms", "gaps"));
	}
	field_set_str(state, "token", field_str(response->call, "digest"));
	return CHAT_MOVED;
}

static void
show_typing(ChatAccount *account, const char *user, bool typing)
{
	const char *room = field_str(room_of(account->state, user), "id");
	if (room)
		json_array_append_new(account->calls,
		    call_to(account, "PUT",
		        json_pack("{sb si}", "typing", typing, "timeout", TYPING_MS),
		        NULL, CLIENT "rooms/%s/typing/%s", room,
		        field_str(account->state, "me"), NULL));
}

static json_t *
download(ChatAccount *account, const json_t *file, G_GNUC_UNUSED const json_t *found,
    GError **err)
{
	g_auto(GStrv) parts = g_regex_split_simple(
	    "\\Amxc://([\\w[][\\w.:\\]-]*)/([\\w-]+)\\z", field_str(file, "ref"), 0, 0);
	if (g_strv_length(parts) < 3) {
		fail(err, EX_PROTOCOL, "its address is not one of Matrix's");
		return NULL;
	}
	return call_to(account, "GET", NULL, err, "client/v1/media/download/%s/%s",
	    parts[1], parts[2], NULL);
}

static const ChatProtocol chat = {
	.title = "Matrix",
	.download_limit = 50 * MB,
	.typing_period = (TYPING_MS - 5000) * G_TIME_SPAN_MILLISECOND,
	.poll = poll_step,
	.read = read_step,
	.retry_after = retry_after,
	.typing = show_typing,
	.download = download,
};

/* clang-format off */
const Transport matrix_transport = {
	.type = "matrix",
	.schema = JSON_TEXT({"required": ["url", "token", "owner"], "properties": {
		"url": {}, "token": {}, "owner": {"type": "string", "pattern": "^@[^:]+:.+"}}}),
	.schemes = "https|http",
	.limit = 32000,
	.weigh = weigh,
	.renders = true,
	.file_limit = 50 * MB,
	.send = send_part,
	.send_file = send_part,
	.chat = &chat,
};
/* clang-format on */
