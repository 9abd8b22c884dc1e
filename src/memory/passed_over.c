#include "memory/passed_over.h"

#include <string.h>

#include "base/litter.h"
#include "base/text.h"
#include "memory/note_index.h"
#include "memory/place.h"

/* A name at the top of memory/ that is nearly one with a meaning. */
static const char *
near_miss(const char *path, bool folder)
{
	const char *name = path_within(path, MEMORY_DIR);
	if (folder && text_is_among(name, "private"))
		return "it is read as ordinary notes, and is in git; name it private";
	if (folder && text_is_among(name, "task tasks skill skills knowledge"))
		return "it is read as ordinary notes; the folders are tasks, skills and knowledge";
	if (!folder &&
	    text_is_among(name,
	        "instructions instruction.md instructions.md instructions.txt instructions.markdown instructions.md.txt"))
		return "it is read as an ordinary note; the instructions are " INSTRUCTIONS_FILE;
	return NULL;
}

/* Deeper down, a file may well belong to a skill. */
static const char *
misplaced_skill(const char *path)
{
	const char *name = path_within(path, MEMORY_DIR "/skills");
	const char *slash = strchr(name, '/');
	bool loose = slash
	    ? text_is_among(slash + 1, "skills.md skill.txt skill.md.txt skill.markdown")
	    : !text_is_among(name, "readme.md license");
	return loose ? NOT_A_SKILL : NULL;
}

const char *
passed_over_why(const char *path, const struct stat *status)
{
	const char *name = strrchr(path, '/') + 1, *ending = strrchr(name, '.');
	Area area = place_area(path);
	g_autofree char *original = litter_original(path);
	if (area == AREA_SENT || area == AREA_INSTRUCTIONS || strstr(path, "/."))
		return NULL;
	if (original)
		return "it is a sync program's conflict copy; merge it into the original, and delete it";
	if (litter_is_in(name) || file_is_temporary(name))
		return NULL;
	if (S_ISLNK(status->st_mode))
		return "it is a symbolic link; list an outside folder under knowledge: instead";
	if (!(status->st_mode & S_IRUSR))
		return "it cannot be read";
	if (!g_utf8_validate(name, -1, NULL))
		return "its name is not UTF-8";
	const char *miss =
	    area == AREA_NOTES ? near_miss(path, S_ISDIR(status->st_mode)) : NULL;
	if (miss || S_ISDIR(status->st_mode) || area == AREA_KNOWLEDGE)
		return miss;
	if (index_kind_for_file(path) != INDEX_NONE)
		return (size_t)status->st_size > INDEX_MAX_FILE
		    ? "it is larger than 1 MiB, so only search finds it"
		    : NULL;
	if (area == AREA_SKILLS)
		return misplaced_skill(path);
	return place_is_note(path) ||
	        text_is_among(ending, ".png .jpg .jpeg .gif .webp .svg")
	    ? NULL
	    : "it is in no index; a note's name ends in .md, and documents belong in knowledge/";
}
