/*
 * send.c - `nightdesk send`.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/post.h"
#include "inbox/drop.h"

/*
 * Callers leave all sorts of things open as stdin; only a pipe or a file is meant for us.
 */
static bool
has_input(bool has_text)
{
	struct stat status;
	if (fstat(STDIN_FILENO, &status) < 0)
		return false;
	return S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode) ||
	    (!has_text && S_ISSOCK(status.st_mode));
}

static GPtrArray *
read_parts(bool has_text, char **attachments, GError **err)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(parcel_part_free);
	if (has_input(has_text)) {
		g_autoptr(GBytes) input =
		    file_read_fd(STDIN_FILENO, "stdin", DROP_LIMIT, err);
		if (!input)
			return NULL;
		if (g_bytes_get_size(input))
			g_ptr_array_add(parts, parcel_part_new(NULL, input));
	}
	for (char **path = attachments; path && *path; path++) {
		g_autoptr(GBytes) bytes = file_read(AT_FDCWD, *path, DROP_LIMIT, err);
		g_autofree char *name = g_path_get_basename(*path);
		if (!bytes)
			return NULL;
		g_ptr_array_add(parts, parcel_part_new(name, bytes));
	}
	return g_steal_pointer(&parts);
}

static char *
join_operands(const Cli *cli)
{
	g_autofree char *words = g_strjoinv(" ", cli->argv);
	return text_is_blank(words) ? NULL : text_decode(words, strlen(words), NULL);
}

bool
cmd_send(Cli *cli, GError **err)
{
	g_autofree char *thread = NULL, *id = NULL, *key = NULL, *batch = NULL,
	                *priority = NULL;
	g_auto(GStrv) attachments = NULL;
	gboolean event = FALSE, wait = FALSE;
	const GOptionEntry options[] = {
		{ "thread", 't', 0, G_OPTION_ARG_STRING, &thread,
		    "Its thread; else main, or for an event a new one", "NAME" },
		{ "id", 0, 0, G_OPTION_ARG_STRING, &id,
		    "Drop it if an event with this id came lately", "ID" },
		{ "event", 'e', 0, G_OPTION_ARG_NONE, &event,
		    "Something happened; silence is fine", NULL },
		{ "key", 0, 0, G_OPTION_ARG_STRING, &key,
		    "Wake the thread that waits for this key", "KEY" },
		{ "batch", 0, 0, G_OPTION_ARG_STRING, &batch,
		    "Gather later events for this long, into one run", "DURATION" },
		{ "priority", 0, 0, G_OPTION_ARG_STRING, &priority, "low, normal or high",
		    "LEVEL" },
		{ "attach", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &attachments,
		    "Send a file along", "FILE" },
		{ "wait", 'w', 0, G_OPTION_ARG_NONE, &wait,
		    "Print the answer; needs no daemon", NULL },
		{ 0 },
	};
	if (!cli_open_as_caller(cli, options, 0, -1, err))
		return false;

	g_autofree char *text = join_operands(cli);
	g_autoptr(json_t) fields = json_pack("{ss* ss* ss* ss* ss* ss}", "thread", thread,
	    "id", id, "key", key, "batch", batch, "priority", priority, "kind",
	    event || (!text && !wait) ? "event" : "message");
	if (!drop_check_fields(fields, "send", err)) {
		(*err)->code = EX_USAGE;
		return false;
	}
	field_set_str(fields, "text", text);

	g_autoptr(GPtrArray) parts = read_parts(text != NULL, attachments, err);
	if (!parts || !parcel_check_parts(parts->len, err) || !cli_become_owner(cli, err))
		return false;
	/* A quiet command at the head of a pipe has nothing to report, which is no
	 * mistake. */
	if (!text && !parts->len)
		return has_input(false) ||
		    fail(err, EX_USAGE, "nothing to send; give TEXT, a pipe or --attach");
	if (wait)
		return post_and_wait(cli, fields, parts, err);
	if (!post_event(cli, fields, parts, err))
		return false;
	cli_remind_to_run(cli);
	return true;
}
