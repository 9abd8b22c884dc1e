/*
 * chat_requests.c - put a request at the prompt, and have approve, reject or answer
 * decide it.
 *
 * A request takes the prompt only while nothing is typed, and another thread's only after
 * /pending. So a "yes" that was meant for the agent approves nothing.
 */
#include <string.h>

#include "approvals/pending.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/chat.h"
#include "store/store.h"

static void
append_part(GString *out, const char *label, const char *text)
{
	if (text_is_blank(text))
		return;
	g_autofree char *plain = g_strchomp(text_plain(text));
	g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
	g_string_append_printf(
	    out, "%s%s%s\n", cli_style(STYLE_FAINT), label, cli_style(STYLE_PLAIN));
	for (char **line = lines; *line; line++)
		g_string_append_printf(out, "    %s\n", *line);
}

static void
show_offer(Chat *chat)
{
	const json_t *offer = chat->offer;
	bool question = field_is(offer, "kind", "question"),
	     call = field_is(offer, "kind", "call");
	g_autofree char *thread = text_line(field_str(offer, "thread") ?: "the desk", 60);
	g_autoptr(GString) out = g_string_new(NULL);
	g_string_printf(out, "%s%s %s from %s%s%s%s%s\n", cli_style(STYLE_BOLD),
	    question ? "Question" : "Request", field_str(offer, "id"), thread,
	    call ? ": " : "", call ? field_str(offer, "tool") : "",
	    cli_style(STYLE_PLAIN),
	    field_bool(offer, "tainted") ? " (it has read outside content)" : "");
	append_part(out, call ? "The agent says:" : "It asks:", field_str(offer, "why"));
	append_part(out, "Arguments:", call ? field_str(offer, "arguments") : NULL);
	append_part(out, "Preview:", field_str(offer, "preview"));
	const char *path;
	json_t *text;
	json_object_foreach(json_object_get(offer, "texts"), path, text) {
		g_autofree char *name = text_line(path, 600);
		g_autofree char *label = g_strdup_printf("The text of %s:", name);
		append_part(out, label, json_string_value(text));
	}
	append_part(out, "Changed:", field_str(offer, "changed"));
	append_part(out, "Held because:", field_str(offer, "reason"));
	screen_print(chat->screen, out->str);
	if (field_str(offer, "trust"))
		chat_remark(chat,
		    "'trust' also lets %s see whatever the agent knows, from now on.",
		    field_str(offer, "trust"));
	chat_remark(chat, "An empty line leaves it for later.");

	g_autofree char *prompt = question
	    ? g_strdup("Answer> ")
	    : g_strdup_printf("Approve %s? [y/n%s%s] ", field_str(offer, "id"),
	          field_bool(offer, "always") ? "/always" : "",
	          field_str(offer, "trust") ? "/trust" : "");
	screen_set_prompt(chat->screen, prompt);
}

static void
withdraw_offer(Chat *chat)
{
	g_clear_pointer(&chat->offer, json_decref);
	screen_set_prompt(chat->screen, "> ");
}

void
chat_review_requests(Chat *chat)
{
	int root = chat->cli->root;
	if (chat->offer && file_exists(root, field_str(chat->offer, "path")))
		return;
	if (chat->offer)
		chat_remark(
		    chat, "Request %s is no longer open.", field_str(chat->offer, "id"));
	withdraw_offer(chat);
	if ((chat->offer_due = screen_has_typing(chat->screen)))
		return;
	g_autoptr(GPtrArray) files = file_list(root, folder_path(FOLDER_PENDING));
	g_autoptr(Table) table = files->len ? store_peek(root, NULL) : NULL;
	g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
	g_autoptr(json_t) list =
	    table ? pending_list(root, table, g_get_real_time(), zone, 0) : NULL;
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *request = json_array_get(list, i);
		if (strings_have(chat->passed, field_str(request, "id")) ||
		    !(chat->offers_all || field_is(request, "thread", chat->thread)))
			continue;
		strings_add(chat->passed, field_str(request, "id"));
		chat->offer = json_incref(request);
		show_offer(chat);
		return;
	}
	chat->offers_all = false;
}

/* option and words may be NULL. Whether it was done. */
static bool
run_command(Chat *chat, const char *command, const char *option, const char *words)
{
	g_autofree char *program = file_beside_program("nightdesk");
	const char *id = field_str(chat->offer, "id");
	const char *argv[] = { program, command, "-d", chat->cli->path, option ?: "--",
		id, words, NULL };
	g_autofree char *said = NULL, *complaint = NULL;
	g_autoptr(GError) err = NULL;
	int status = -1;
	g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &said,
	    &complaint, &status, &err);
	chat_remark(chat, "%s%s", said ?: "", err ? err->message : complaint);
	return status == 0;
}

bool
chat_decide(Chat *chat, const char *line)
{
	static const struct {
		const char *words, *command, *option;
	} choices[] = {
		{ "y yes", "approve", NULL },
		{ "n no", "reject", NULL },
		{ "always", "approve", "--always" },
		{ "trust", "approve", "--trust" },
	};
	if (!chat->offer)
		return false;
	g_autofree char *word = g_strstrip(g_strdup(line));
	size_t i = 0;
	while (i < G_N_ELEMENTS(choices) &&
	    (strchr(word, ' ') || !text_is_among(word, choices[i].words)))
		i++;
	bool question = field_is(chat->offer, "kind", "question");
	bool decides = *word && (question || i < G_N_ELEMENTS(choices));
	if (!decides)
		chat_remark(chat, "Request %s stays open; /pending brings it back.",
		    field_str(chat->offer, "id"));
	else if (question
	        ? !run_command(chat, "answer", NULL, word)
	        : !run_command(chat, choices[i].command, choices[i].option, NULL))
		return true;
	withdraw_offer(chat);
	/* After a message the prompt is the conversation's again. */
	if (decides || !*word)
		chat_review_requests(chat);
	else
		chat->offers_all = false;
	return decides || !*word;
}
