/*
 * chat_view.c - show what the thread does, and the messages that the desk sends.
 */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "cli/chat.h"
#include "cli/message_text.h"
#include "model/markup.h"

#define LIVE_LINES 8
#define RESULT_LINES 3
#define SHORTEST_LINE 20
#define LONGEST_LINE 160
#define KEPT_WORDS (64 * KIB)
#define KEPT_OUTPUT (4 * KIB)

void
chat_remark(Chat *chat, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *plain = g_strchomp(text_plain(text));
	g_autofree char *line = g_strconcat(
	    cli_style(STYLE_FAINT), plain, cli_style(STYLE_PLAIN), "\n", NULL);
	screen_print(chat->screen, line);
}

bool
chat_is_busy(const Chat *chat)
{
	return chat->running || json_array_size(chat->posted);
}

/* Text on one row of the terminal, after so many spaces. */
static char *
one_row(const char *text, size_t indent)
{
	size_t columns = MAX(cli_columns() ?: LONGEST_LINE, SHORTEST_LINE);
	g_autofree char *line = text_line(text, columns - indent - 1);
	return g_strdup_printf("%*s%s", (int)indent, "", line);
}

/* The last lines of a tool's output, indented; of each, what follows its last CR. */
static char *
last_lines(const char *output, guint most)
{
	g_autofree char *text = g_strchomp(g_strdup(output));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	guint count = g_strv_length(lines);
	GString *out = g_string_new(NULL);
	for (guint i = count - MIN(count, most); i < count; i++) {
		const char *last = strrchr(g_strchomp(lines[i]), '\r');
		g_autofree char *line = one_row(last ? last + 1 : lines[i], 4);
		g_string_append_printf(out, "%s\n", line);
	}
	return g_string_free(out, FALSE);
}

static void
show_message(Chat *chat, const Message *message)
{
	g_autofree char *body = message_text_body(message);
	g_autofree char *footer = message_text_footer(chat->cli, message);
	screen_print(chat->screen, body);
	screen_print(chat->screen, "\n");
	if (*footer)
		chat_remark(chat, "%s", footer);
}

/* Their effect is a message, or its absence, and that is shown instead. */
static bool
is_speech(const char *tool)
{
	return text_is_among(tool ?: "", "send silent ask");
}

/* An answer without calls is shown by the message that it becomes. */
static void
show_reply(Chat *chat, const json_t *record)
{
	const json_t *calls = json_object_get(record, "calls");
	if (json_array_size(calls) && !text_is_blank(field_str(record, "text")))
		show_message(chat,
		    &(Message){ .text = field_str(record, "text"), .markdown = true });
	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);
		g_autofree char *args = json_to_text(json_object_get(call, "args"));
		g_autofree char *whole =
		    g_strjoin(" ", field_str(call, "name"), args, NULL);
		g_autofree char *line = one_row(whole, 2);
		if (!is_speech(field_str(call, "name")))
			chat_remark(chat, "%s", line);
	}
}

static void
show_result(Chat *chat, const json_t *record)
{
	g_autofree char *lines =
	    last_lines(field_str(record, "text") ?: "", RESULT_LINES);
	if (field_bool(record, "skipped"))
		chat_remark(chat, "    %s was skipped", field_str(record, "tool"));
	else if (field_bool(record, "error") ||
	    (field_bool(record, "tainted") && !is_speech(field_str(record, "tool"))))
		chat_remark(chat, "%s", lines);
}

/* Shows what has come from elsewhere: our own lines are on the screen already. */
static void
show_input(Chat *chat, const json_t *record)
{
	const json_t *events = json_object_get(record, "events"), *other = NULL;
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);
		size_t at = 0, count = json_array_size(chat->posted);
		while (at < count &&
		    !json_equal(
		        json_array_get(chat->posted, at), json_object_get(event, "id")))
			at++;
		if (json_array_remove(chat->posted, at) < 0)
			other = event;
	}
	g_autofree char *words = strings_join(json_object_get(record, "owner"), " ");
	g_autofree char *line = text_line(
	    field_bool(other, "message") && *words ? words : field_str(other, "source") ?: "an event", LONGEST_LINE);
	if (other)
		chat_remark(chat, "[%s]", line);
}

static void
show_state(Chat *chat, const json_t *record)
{
	chat->running = field_is(record, "to", "running");
	chat->held =
	    field_is(record, "to", "queued") || field_is(record, "to", "retry_scheduled");
	if (chat->held && field_str(record, "reason"))
		chat_remark(chat, "It will go on later: %s", field_str(record, "reason"));
	if (field_is(record, "to", "cancelled"))
		json_array_clear(chat->posted);
}

static void
show_end(Chat *chat, G_GNUC_UNUSED const json_t *record)
{
	g_autofree char *price = chat->usd ? g_strdup_printf("$%.4f, ", chat->usd) : NULL;
	if (chat->tokens)
		chat_remark(
		    chat, "%s%" G_GINT64_FORMAT " tokens", price ?: "", chat->tokens);
	chat->usd = 0;
	chat->tokens = 0;
}

/* This thread's requests are put at the prompt instead. */
static void
show_sent(Chat *chat, const json_t *record)
{
	Message message = message_text_from_record(record);
	if (g_hash_table_add(chat->shown, g_strdup(message.id)) &&
	    !field_is(record, "kind", "request"))
		show_message(chat, &message);
}

void
chat_show_record(const json_t *record, void *data)
{
	static const struct {
		const char *type;
		void (*show)(Chat *chat, const json_t *record);
	} kinds[] = {
		{ "input", show_input },
		{ "reply", show_reply },
		{ "result", show_result },
		{ "message", show_sent },
		{ "state", show_state },
		{ "end", show_end },
	};
	Chat *chat = data;
	const json_t *usage = json_object_get(record, "usage");
	chat->usd += field_num(record, "cost");
	chat->tokens += field_int(usage, "input") + field_int(usage, "output");
	if (!field_is(record, "type", "message")) {
		g_string_truncate(chat->words, 0);
		g_string_truncate(chat->output, 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (field_is(record, "type", kinds[i].type))
			kinds[i].show(chat, record);
}

void
chat_show_piece(const json_t *piece, void *data)
{
	Chat *chat = data;
	bool of_tool = field_str(piece, "tool");
	GString *text = of_tool ? chat->output : chat->words;
	if (!of_tool && chat->stream != field_int(piece, "stream")) {
		chat->stream = field_int(piece, "stream");
		g_string_truncate(text, 0);
	}
	g_string_append(text, field_bool(piece, "gap") ? "\n[...]\n" : "");
	g_string_append(text, field_str(piece, "text"));
	size_t kept = of_tool ? KEPT_OUTPUT : KEPT_WORDS;
	if (text->len > kept)
		g_string_erase(text, 0,
		    g_utf8_find_next_char(text->str + text->len - kept, NULL) -
		        text->str);
}

void
chat_refresh(void *data)
{
	Chat *chat = data;
	g_autofree char *said = markup_without_reasoning(chat->words->str, false);
	g_autofree char *words =
	    message_text_body(&(Message){ .text = said ?: "", .markdown = true });
	g_autofree char *output = last_lines(chat->output->str, LIVE_LINES);
	g_autoptr(GString) preview = g_string_new(words);
	g_string_append(preview, *words ? "\n" : "");
	if (*output || chat_is_busy(chat))
		g_string_append_printf(preview,
		    "%s%s%s, $%.4f so far. Ctrl-C stops it.%s", cli_style(STYLE_FAINT),
		    output,
		    !said                          ? "Thinking"
		        : chat->running || *output ? "Working"
		                                   : "Waiting",
		    chat->usd, chat->leaving ? " Ctrl-D again leaves now." : "");
	chat->over |= chat->leaving && !chat_is_busy(chat);
	screen_draw(chat->screen, preview->str);
}

static void
show_note(Chat *chat, const Message *message)
{
	bool own = g_strcmp0(message->thread, chat->thread) == 0;
	bool request = message->kind == MESSAGE_REQUEST;
	if (own && request)
		return;
	g_autofree char *thread = text_line(message->thread ?: "the desk", 60);
	if (!own)
		chat_remark(
		    chat, "[%s from %s]", message_kind_name(message->kind), thread);
	show_message(chat, message);
	if (request)
		chat_remark(chat, "/pending lets you decide it here.");
}

/* A message goes straight to cur/ if another channel has delivered it. */
void
chat_show_delivered(const char *path, guint32 mask, void *data)
{
	Chat *chat = data;
	int root = chat->cli->root;
	g_autofree char *text = path && mask & (IN_MOVED_TO | IN_CREATE)
	    ? file_read_text(root, path, 64 * MIB, NULL)
	    : NULL;
	g_autoptr(Note) note = text ? note_parse(text, path, NULL) : NULL;
	Message message = note ? message_from_note(note) : (Message){ 0 };
	const char *unread = message.id ? path_within(path, OUTBOX_DIR "/new") : NULL;
	bool recent = message.time + G_TIME_SPAN_SECOND > chat->cli->now;
	if (!message.id || message.service || !(unread || recent))
		return;
	/* The transcript comes first, or an answer could pass the steps that led to it.
	 */
	follow_catch_up(chat->follower);
	if (g_hash_table_add(chat->shown, g_strdup(message.id)))
		show_note(chat, &message);
	chat_refresh(chat);
	g_autofree char *read = g_strconcat(OUTBOX_DIR "/cur/", unread, NULL);
	if (unread)
		renameat(root, path, root, read);
}
