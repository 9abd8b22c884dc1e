/*
 * read.c - `nightdesk read`.
 */
#include "cli/read.h"

#include <errno.h>
#include <stdio.h>

#include "approvals/form.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/message_text.h"

/* A request may be decided before its message is read. It must not ask again then. */
static char *
current_text(const Cli *cli, const Message *message)
{
	g_autofree char *text = message_text_body(message);
	g_autofree char *record =
	    message->request ? request_path(message->request, FOLDER_CLOSED) : NULL;
	if (message->kind != MESSAGE_REQUEST || !record ||
	    !file_exists(cli->root, record))
		return g_steal_pointer(&text);
	g_autofree char *asked = form_without_deciding(text);
	return g_strdup_printf(
	    "%s\n\nThis request is no longer open: see %s.", asked, record);
}

static void
print_message(const Cli *cli, const Note *note, GTimeZone *zone, bool first)
{
	Message message = message_from_note(note);
	g_autofree char *when = time_format_as(message.time, zone, "%a %F %R");
	g_autofree char *thread = text_line(message.thread ? message.thread : "", 60);
	g_autofree char *did = strings_join(message.did, ", ");
	g_autofree char *text = current_text(cli, &message), *tools = text_plain(did);
	g_autofree char *footer = message_text_footer(cli, &message);
	printf("%s%s%s  %s  %s%s%s\n%s\n%s", first ? "" : "\n", cli_style(STYLE_BOLD),
	    when, message_kind_name(message.kind), thread,
	    message.priority == PRIORITY_HIGH ? "  high priority" : "",
	    cli_style(STYLE_PLAIN), text, footer);
	if (*tools)
		printf("did: %s\n", tools);
}

static Note *
load_message(const Cli *cli, const char *name)
{
	g_autofree char *path = g_build_filename(OUTBOX_DIR "/new", name, NULL);
	g_autoptr(GError) problem = NULL;
	g_autofree char *text = file_read_text(cli->root, path, 64 * MIB, &problem);
	Note *note = text ? note_parse(text, path, &problem) : NULL;
	if (!note && !error_is_missing(problem))
		report("%s", problem->message);
	return note;
}

GPtrArray *
read_list(const Cli *cli)
{
	return file_list(cli->root, OUTBOX_DIR "/new");
}

size_t
read_print_new(const Cli *cli, GPtrArray *earlier)
{
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autoptr(GPtrArray) names = read_list(cli);
	size_t count = 0;
	for (guint i = 0; i < names->len; i++) {
		if (g_ptr_array_find_with_equal_func(
		        earlier, names->pdata[i], g_str_equal, NULL))
			continue;
		g_autoptr(Note) note = load_message(cli, names->pdata[i]);
		if (note)
			print_message(cli, note, zone, !count++);
	}
	return count;
}

static bool
mark_read(const Cli *cli, const GPtrArray *names, GError **err)
{
	/* Only what has really been written out counts as read. */
	if (fflush(stdout) != 0)
		return fail_errno(err, "write the output");
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *from =
		    g_build_filename(OUTBOX_DIR "/new", names->pdata[i], NULL);
		g_autofree char *to =
		    g_build_filename(OUTBOX_DIR "/cur", names->pdata[i], NULL);
		if (renameat(cli->root, from, cli->root, to) < 0 && errno != ENOENT)
			return fail_errno(err, "move %s to cur/", from);
	}
	return true;
}

bool
cmd_read(Cli *cli, GError **err)
{
	gboolean json = FALSE, keep = FALSE;
	const GOptionEntry options[] = {
		{ "keep", 0, 0, G_OPTION_ARG_NONE, &keep, "Leave them unread", NULL },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 0, err))
		return false;

	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autoptr(GPtrArray) names = read_list(cli), shown = g_ptr_array_new();
	g_autoptr(json_t) list = json_array();
	for (guint i = 0; i < names->len; i++) {
		g_autoptr(Note) note = load_message(cli, names->pdata[i]);
		if (!note)
			continue;
		if (json) {
			field_set_str(note->front->root, "text", g_strchomp(note->body));
			json_array_append(list, note->front->root);
		} else {
			print_message(cli, note, zone, !shown->len);
		}
		g_ptr_array_add(shown, names->pdata[i]);
	}
	if (json)
		cli_print_json(list);
	else if (!shown->len)
		fputs("No new messages.\n", stderr);
	return keep || mark_read(cli, shown, err);
}
