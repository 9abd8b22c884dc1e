#include "cli/path.h"

#include "base/file.h"

char *
cli_path_in_desk(const Cli *cli, const char *given, GError **err)
{
	g_autofree char *from_here = g_canonicalize_filename(given, NULL);
	g_autofree char *from_desk = g_canonicalize_filename(given, cli->path);
	const char *completed = path_within(from_here, cli->path);
	const char *path = path_within(from_desk, cli->path);
	if (completed && file_exists(cli->root, completed) &&
	    !(path && file_exists(cli->root, path)))
		path = completed;
	if (!path || !*path) {
		fail(err, EX_USAGE, "%s is not a file in the desk", given);
		return NULL;
	}
	return g_strdup(path);
}
