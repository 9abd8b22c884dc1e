#include "forget/marker.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "history/locks.h"

#define UNFINISHED OURS "forgetting"
#define UNFINISHED_LIMIT (1024 * MIB)

bool
rewrite_marker_put(int git, const char *path, const Matcher *phrases, GError **err)
{
	g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
	g_autoptr(json_t) note =
	    json_pack("{ss so}", "path", escaped, "phrases", matcher_save(phrases));
	g_autofree char *text = json_to_text(note);
	return file_deliver(git, OURS, UNFINISHED, text, strlen(text), err);
}

void
rewrite_marker_clear(int git)
{
	unlinkat(git, UNFINISHED, 0);
}

static json_t *
read_unfinished(int root)
{
	g_autofree char *text =
	    file_read_text(root, ".git/" UNFINISHED, UNFINISHED_LIMIT, NULL);
	return text ? json_from_text(text, strlen(text), NULL) : NULL;
}

char *
rewrite_marker_path(int root)
{
	g_autoptr(json_t) note = read_unfinished(root);
	return g_uri_unescape_string(field_str(note, "path"), NULL);
}

bool
rewrite_marker_recall(int root, const char *path, Matcher *phrases)
{
	g_autofree char *unfinished = rewrite_marker_path(root);
	if (g_strcmp0(unfinished, path) != 0)
		return false;
	g_autoptr(json_t) note = read_unfinished(root);
	matcher_load(phrases, json_object_get(note, "phrases"));
	return true;
}
