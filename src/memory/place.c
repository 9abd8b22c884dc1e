#include "memory/place.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_PATH 1024
#define STAMPED_ENDING ".external.md"
#define PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/"

static const struct {
	const char *path;
	Area area;
} areas[] = {
	{ MEMORY_DIR "/notes", AREA_NOTES },
	{ MEMORY_DIR "/private", AREA_PRIVATE },
	{ MEMORY_DIR "/tasks", AREA_TASKS },
	{ MEMORY_DIR "/skills", AREA_SKILLS },
	{ INSTRUCTIONS_FILE, AREA_INSTRUCTIONS },
	{ MEMORY_DIR "/knowledge", AREA_KNOWLEDGE },
	{ SENT_DIR, AREA_SENT },
	{ MEMORY_DIR, AREA_NOTES },
};

static char *
join_beneath(const char *folder, const char *rest, GError **err)
{
	g_autoptr(GString) path = g_string_new(folder);
	g_auto(GStrv) names = g_strsplit(rest, "/", -1);
	for (char **name = names; *name; name++) {
		if (**name == '.' || strlen(*name) > NAME_MAX) {
			fail(err, EX_DATAERR,
			    "No part of a path may start with a dot, or be longer than %d bytes.",
			    NAME_MAX);
			return NULL;
		}
		if (**name)
			g_string_append(g_string_append_c(path, '/'), *name);
	}
	return g_string_free(g_steal_pointer(&path), FALSE);
}

char *
place_resolve(const char *given, const char *const *folders, GError **err)
{
	g_autofree char *plain = text_plain(given);
	if (strlen(given) > MAX_PATH || strpbrk(given, "\n\t") ||
	    !g_str_equal(plain, given)) {
		fail(err, EX_DATAERR,
		    "A path has at most %d bytes, and no control characters.", MAX_PATH);
		return NULL;
	}

	const char *relative = given + strspn(given, "/"), *rest = NULL;
	if ((rest = path_within(relative, "memories")))
		return join_beneath(MEMORY_DIR, rest, err);
	for (; *folders; folders++)
		if ((rest = path_within(given, *folders)))
			return join_beneath(*folders, rest, err);
	if ((rest = path_within(relative, MEMORY_DIR)))
		return join_beneath(MEMORY_DIR, rest, err);
	if (path_within(relative, "work")) {
		fail(err, EX_DATAERR, "%s is a file in work/, and no note.", given);
		return NULL;
	}
	if (relative == given || !*relative)
		return join_beneath(MEMORY_DIR, relative, err);
	fail(err, EX_DATAERR, "The path %s is not in /memories.", given);
	return NULL;
}

char *
place_show(const char *path)
{
	return path_within(path, MEMORY_DIR)
	    ? g_strconcat("/memories", path + strlen(MEMORY_DIR), NULL)
	    : g_strdup(path);
}

Area
place_area(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(areas); i++)
		if (path_within(path, areas[i].path))
			return areas[i].area;
	return AREA_OUTSIDE;
}

bool
place_is_external(const char *path)
{
	Area area = place_area(path);
	return area == AREA_KNOWLEDGE || area == AREA_OUTSIDE;
}

bool
place_is_fixed(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(areas); i++)
		if (g_str_equal(path, areas[i].path))
			return true;
	return false;
}

bool
place_is_task(const char *path)
{
	return place_area(path) == AREA_TASKS || path_within(path, PRIVATE_DIR "/tasks");
}

bool
place_can_pin(const char *path)
{
	Area area = place_area(path);
	return (area == AREA_NOTES || area == AREA_TASKS) && place_is_note(path);
}

char *
place_stamped_twin(const char *path)
{
	size_t stem = strlen(path) - (g_str_has_suffix(path, ".md") ? strlen(".md") : 0);
	return g_strdup_printf("%.*s" STAMPED_ENDING, (int)stem, path);
}

bool
place_is_stamped_twin(const char *path)
{
	return g_str_has_suffix(path, STAMPED_ENDING);
}

char *
place_private_twin(const char *path)
{
	return g_strconcat(PRIVATE_DIR, path + strlen(MEMORY_DIR), NULL);
}

char *
place_versions(const char *path)
{
	const char *name = path_within(path, PRIVATE_DIR);
	return name && *name ? g_strconcat(VERSIONS_DIR "/", name, NULL) : NULL;
}

bool
place_is_note(const char *path)
{
	const char *ending = strrchr(strrchr(path, '/'), '.');
	return !ending || text_is_among(ending, ".md .markdown .txt");
}

bool
place_is_short(const char *path)
{
	const char *name = path_within(path, MEMORY_DIR);
	return name && strlen(name) <= SHORT_NAME_MAX && !name[strspn(name, PLAIN)];
}

char *
place_shorten(const char *text, size_t max)
{
	return g_strcanon(g_strndup(text, max), PLAIN, '-');
}
