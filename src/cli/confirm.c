/* confirm.c - take the stamp from a note or a timer, or the label from private files. */
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/front.h"
#include "base/text.h"
#include "base/workdir.h"
#include "memory/place.h"
#include "memory/revision.h"
#include "sys/sandbox.h"
#include "timers/timer.h"

/*
 * Resolves a note's path as search prints it, as the model writes it, or as the shell
 * completes it.
 */
static char *
find_note(const Cli *cli, const char *given, GError **err)
{
	g_autofree char *absolute = g_canonicalize_filename(given, NULL);
	const char *in_desk = path_within(absolute, cli->path);
	bool completed = in_desk && file_exists(cli->root, in_desk);
	g_autofree char *path =
	    place_resolve(completed ? in_desk : given, (const char *[]){ NULL }, NULL);
	if (!path || !path_within(path, MEMORY_DIR))
		fail(err, EX_USAGE, "%s is neither a note in memory/ nor a timer", given);
	else if (!file_exists(cli->root, path))
		fail(err, EX_NOINPUT, "there is no %s; 'nightdesk search' finds notes",
		    path);
	else if (place_is_external(path))
		fail(err, EX_USAGE,
		    "all of memory/knowledge/ is outside content; to vouch for %s, move it to memory/notes/",
		    given);
	else
		return g_steal_pointer(&path);
	return NULL;
}

/* A timer by its name, its path in the desk, or its path as the shell completes it. */
static char *
find_timer(const Cli *cli, const char *given)
{
	g_autofree char *absolute = g_canonicalize_filename(given, NULL);
	const char *in_desk = path_within(absolute, cli->path);
	const char *entry = (in_desk ? path_within(in_desk, TIMERS_DIR) : NULL) ?: path_within(given, TIMERS_DIR) ?: given;
	g_autofree char *name = timer_name(entry, NULL) ?: g_strdup(entry);
	g_autofree char *path = timer_path(name);
	return !strchr(name, '/') && file_exists(cli->root, path) ? g_steal_pointer(&path)
	                                                          : NULL;
}

static char *
without_timer_stamp(const char *text)
{
	g_autofree char *trusted = front_with_lines(text, "trust", "");
	return front_with_lines(trusted, "personal", "");
}

static bool
confirm(const Cli *cli, const char *path, GError **err)
{
	g_autoptr(GBytes) bytes = file_read_beneath(cli->root, path, 16 * MIB, err);
	if (!bytes)
		return false;
	if (!bytes_are_text(bytes))
		return fail(err, EX_DATAERR, "%s is not text", path);

	const char *text = g_bytes_get_data(bytes, NULL);
	g_autofree char *confirmed = path_within(path, TIMERS_DIR)
	    ? without_timer_stamp(text)
	    : revision_confirm(text);
	g_autofree char *folder = g_path_get_dirname(path);
	bool changed = !g_str_equal(confirmed, text);
	if (changed &&
	    !file_deliver(cli->root, folder, path, confirmed, strlen(confirmed), err))
		return false;
	printf(changed ? "confirmed %s\n" : "%s is confirmed already\n", path);
	return true;
}

/* The real path of what lies in the common area of work/, or outside the desk. */
static char *
find_files(const Cli *cli, const char *given)
{
	g_autofree char *real = realpath(given, NULL),
	                *desk = sandbox_resolve(cli->path, "."),
	                *work = workdir_root(cli->path);
	if (!real || !g_utf8_validate(real, -1, NULL))
		return NULL;
	const char *place = path_within(real, work);
	bool fits = place ? !workdir_is_managed(place)
	                  : !path_within(real, desk) && !path_within(desk, real);
	return fits && g_file_test(real, place ? G_FILE_TEST_EXISTS : G_FILE_TEST_IS_DIR)
	    ? g_steal_pointer(&real)
	    : NULL;
}

static bool
confirm_files(Cli *cli, const char *path, GError **err)
{
	if (!cli_order(
	        cli, json_pack("{ss ss}", "command", "confirm", "path", path), err))
		return false;
	printf("confirmed that %s is not private\n", path);
	return true;
}

bool
cmd_confirm(Cli *cli, GError **err)
{
	if (!cli_open(cli, NULL, 1, -1, err))
		return false;
	for (int i = 0; i < cli->argc; i++) {
		/* A bare name that both have means the note. */
		const char *given = cli->argv[i];
		g_autofree char *path =
		    find_note(cli, given, NULL) ?: find_timer(cli, given);
		g_autofree char *files = path ? NULL : find_files(cli, given);
		if (!path && !files)
			path = find_note(cli, given, err);
		if (files ? !confirm_files(cli, files, err)
		          : !path || !confirm(cli, path, err))
			return false;
	}
	return true;
}
