#include "cli/chat.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/post.h"
#include "state/verb_answer.h"
#include "store/store.h"

char *
chat_open(Cli *cli, GError **err)
{
	g_autofree char *thread = NULL;
	const GOptionEntry options[] = {
		{ "thread", 't', 0, G_OPTION_ARG_STRING, &thread,
		    "The thread to talk in; else main", "NAME" },
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 0, err))
		return NULL;
	if (!thread || *thread)
		return g_strdup(thread ?: "main");
	fail(err, EX_USAGE, "a thread's name cannot be empty");
	return NULL;
}

char *
chat_verb(const Cli *cli, const char *thread, Verb verb, json_t **order, GError **err)
{
	g_autoptr(Config) config = config_load(cli->root, err);
	g_autoptr(Table) table = config ? store_peek(cli->root, err) : NULL;
	if (verb == VERB_STOP || verb == VERB_NEW)
		*order = json_pack("{ss ss+ ss}", "command", "verb", "text", "/",
		    verb_name(verb), "thread", thread);
	return table
	    ? verb_answer(verb,
	          &(VerbScope){ cli->root, table, config, g_get_real_time(), thread })
	    : NULL;
}

static bool
take_line(Cli *cli, const char *thread, const char *text, GError **err)
{
	const char *rest = NULL;
	Verb verb = verb_parse(text, &rest);
	if (verb) {
		g_autoptr(json_t) order = NULL;
		g_autofree char *answer = chat_verb(cli, thread, verb, &order, err);
		if (!answer || (order && !cli_order(cli, json_incref(order), err)))
			return false;
		puts(answer);
		fflush(stdout);
		text = rest;
	}
	g_autoptr(json_t) fields =
	    json_pack("{ss ss ss}", "thread", thread, "kind", "message", "text", text);
	return !*text || post_and_wait(cli, fields, NULL, err);
}

static void
chat_by_lines(Cli *cli, const char *thread)
{
	bool terminal = isatty(STDIN_FILENO);
	if (terminal)
		fputs("Ctrl-D ends the chat.\n", stderr);
	g_autofree char *line = NULL;
	for (size_t room = 0;;) {
		if (terminal)
			fputs("> ", stderr);
		ssize_t length = getline(&line, &room, stdin);
		if (length < 0)
			break;
		g_autofree char *text = g_strchomp(text_decode(line, length, NULL));
		g_autoptr(GError) problem = NULL;
		if (!take_line(cli, thread, text, &problem)) {
			report("%s", problem->message);
			cli->status = error_status(problem);
		}
	}
	if (terminal)
		fputc('\n', stderr);
}

bool
cmd_chat(Cli *cli, GError **err)
{
	g_autofree char *thread = chat_open(cli, err);
	if (!thread)
		return false;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    g_strcmp0(g_getenv("TERM"), "dumb") == 0) {
		chat_by_lines(cli, thread);
		return true;
	}
	g_autofree char *program = file_beside_program("nightdesk-chat");
	g_autofree char *option = g_strconcat("--thread=", thread, NULL);
	execl(program, "nightdesk", "chat", "-d", cli->path, option, NULL);
	return fail_errno(err, "start %s", program);
}
