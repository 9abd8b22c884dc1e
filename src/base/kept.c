#include "base/kept.h"

#include <string.h>

#include "base/layout.h"

#define DIGEST_LENGTH 16
#define MAX_NAME 60
#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

char *
kept_path(const char *digest, const char *name, bool private)
{
	g_autofree char *safe =
	    g_strcanon(g_strdup(name + strlen(name) - MIN(strlen(name), MAX_NAME)),
	        NAME_LETTERS, '_');
	return g_strdup_printf("%s/%.*s-%s", private ? PRIVATE_KEPT_DIR : KEPT_DIR,
	    DIGEST_LENGTH, digest, safe);
}

const char *
kept_own_name(const char *path)
{
	const char *name = strrchr(path, '/') + 1, *dash = strchr(name, '-');
	return dash ? dash + 1 : name;
}

/* A path counts only with the mark that follows it in a remark, and not in a listing. */
static void
find_in(const char *text, const char *folder, char mark, json_t *paths)
{
	for (const char *at = text; (at = strstr(at, folder)); at += strlen(folder)) {
		const char *name = at + strlen(folder);
		size_t length = strspn(name, NAME_LETTERS);
		if (!g_ascii_isalnum(*name) || name[length] != mark)
			continue;
		g_autofree char *path = g_strndup(at, strlen(folder) + length);
		strings_add(paths, path);
	}
}

void
kept_find(const char *text, json_t *paths)
{
	find_in(text, KEPT_DIR "/", ']', paths);
	find_in(text, PRIVATE_KEPT_DIR "/", ']', paths);
	find_in(text, MEDIA_DIR "/", '"', paths);
}
