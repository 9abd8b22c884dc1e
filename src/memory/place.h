/*
 * place.h - which file a path of the model's means, and what kind of file that is.
 *
 * A path here is relative to the desk ("memory/notes/x.md"), or absolute if it
 * is in an outside folder. Returned strings are the caller's.
 */
#pragma once

#include "base/layout.h"

#define INSTRUCTIONS_FILE MEMORY_DIR "/instructions.md"
#define PRIVATE_DIR MEMORY_DIR "/private"
#define VERSIONS_DIR PRIVATE_DIR "/.versions"
#define SENT_DIR MEMORY_DIR "/sent"
#define SHORT_NAME_MAX 48

typedef enum {
	AREA_NOTES, /* notes/, and whatever else is in memory/ */
	AREA_PRIVATE,
	AREA_TASKS,
	AREA_SKILLS,
	AREA_INSTRUCTIONS,
	AREA_KNOWLEDGE,
	AREA_SENT,
	AREA_OUTSIDE,
} Area;

/*
 * "/memories/x", "memory/x" and "x" are all memory/x. Besides memory/, it may
 * lead into one of the NULL-terminated folders, and has no dot component.
 */
char *place_resolve(const char *given, const char *const *folders, GError **err);

/* path as the model should write it. */
char *place_show(const char *path);

Area place_area(const char *path);

/* Whether everything there is outside content, stamped or not. */
bool place_is_external(const char *path);

/* Whether it is memory/, or one of the folders and files that give it its shape. */
bool place_is_fixed(const char *path);

/* Whether it is in tasks/, or in that folder's twin in private/. */
bool place_is_task(const char *path);
/* Whether `pin: true` has an effect there. */
bool place_can_pin(const char *path);

/* Where the outside content on a clean note's matter goes: NAME.external.md. */
char *place_stamped_twin(const char *path);
bool place_is_stamped_twin(const char *path);
/* Where the private text that was meant for a file in git goes: private/PATH. */
char *place_private_twin(const char *path);
/* The folder of a private note's earlier versions; NULL for any other path. */
char *place_versions(const char *path);

/* Whether its name says that it is prose. */
bool place_is_note(const char *path);

/* Whether a path in memory/ is too short and plain to carry a message. */
bool place_is_short(const char *path);

/* Any text, cut down to at most max letters, digits and a few marks. */
char *place_shorten(const char *text, size_t max);
