#include "forget/marker.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "history/locks.h"

#define MARKER OUR_GIT_DIR "forgetting"
#define MARKER_LIMIT (1024 * MIB)

bool
rewrite_marker_put(int git, const char *path, const Matcher *matcher, GError **err)
{
	g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
	g_autoptr(json_t) marker =
	    json_pack("{ss so}", "path", escaped, "phrases", matcher_save(matcher));
	g_autofree char *text = json_to_text(marker);
	return file_deliver(git, OUR_GIT_DIR, MARKER, text, strlen(text), err);
}

bool
rewrite_marker_clear(int git, GError **err)
{
	autoclose int dir = openat(git, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || syncfs(dir) < 0)
		return fail_errno(err, "sync .git");
	return remove_path(git, MARKER, err) && sync_path(git, OUR_GIT_DIR, err);
}

static json_t *
read_marker(int root)
{
	g_autofree char *text = file_read_text(root, ".git/" MARKER, MARKER_LIMIT, NULL);
	return text ? json_from_text(text, strlen(text), NULL) : NULL;
}

char *
rewrite_marker_path(int root)
{
	g_autoptr(json_t) marker = read_marker(root);
	return g_uri_unescape_string(field_str(marker, "path"), NULL);
}

bool
rewrite_marker_recall(int root, const char *path, Matcher *matcher)
{
	g_autofree char *unfinished = rewrite_marker_path(root);
	if (g_strcmp0(unfinished, path) != 0)
		return false;
	g_autoptr(json_t) marker = read_marker(root);
	matcher_load(matcher, json_object_get(marker, "phrases"));
	return true;
}
