/*
 * memory.h - what the files of the memory tool share.
 *
 * It has the commands of Anthropic's memory tool. Errors are worded for the model.
 */
#pragma once

#include "base/file.h"
#include "daemon/tools/folders.h"

#define MEMORY_MAX_FILE MIB

/* The file that the argument key names, as memory/place.h gives it. */
char *memory_path(const Call *call, const char *key, GError **err);

/* Words the reason why path could not be read. Returns false. */
bool memory_fail_to_read(GError **err, const GError *cause, const char *path);

/* In a private thread, a missing file stands for its twin in private/, if that exists. */
void memory_follow_private(const Call *call, char **path);

/* Whether the call is about a file in work/, and not about a note. */
bool memory_names_file(const Call *call);

/* Each finishes the call, now or later, unless it fails. */
bool memory_view(Call *call, GError **err);
bool memory_view_file(Call *call, GError **err);
bool memory_edit_file(Call *call, GError **err);

/* One file's part in a call. Either side is NULL for "no such file". */
typedef struct {
	char *path;
	GBytes *before, *after;
	char *moved_from; /* its path before a rename, or NULL */
	bool known;       /* the model knows what it holds afterwards */
} MemoryChange;

/* What a call that writes would do, if it ran now. */
typedef struct {
	GArray *changes;
	const char *concern;  /* as in Assessment */
	GString *result;      /* for the model */
	json_t *quoted, *saw; /* as in Outcome */
	bool swapped;
	json_t *shown; /* {path: digest}: if set, nothing is written, and result shows
	                  these */
} MemoryPlan;

/* Changes nothing. Fails if the call is to be refused, whoever approves of it. */
MemoryPlan *memory_plan(const Call *call, GError **err);
void memory_plan_free(MemoryPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryPlan, memory_plan_free)

/* What thread_seen() gives for a file that holds bytes; "" if bytes is NULL. */
char *memory_digest(GBytes *bytes);

/* The rest is for memory_plan.c, memory_edit.c and memory_move.c. */

bool memory_plan_edit(MemoryPlan *plan, const Call *call, const char *path, GError **err);
bool memory_plan_delete(
    MemoryPlan *plan, const Call *call, const char *path, GError **err);
bool memory_plan_rename(
    MemoryPlan *plan, const Call *call, const char *from, GError **err);

/* The change is valid until the next is added. */
MemoryChange *memory_plan_add(
    MemoryPlan *plan, const char *path, GBytes *before, GBytes *after);
/* A pinned note is in every run, so the owner is shown any change to it. */
void memory_tell_pinned(MemoryPlan *plan, const char *verb, const char *path);

/* Fails with words about path, as the model knows it. */
bool memory_refuse(GError **err, const char *path, const char *words);
/* Sets *bytes, to NULL if the file is missing and need not exist. */
bool memory_load(
    const Call *call, const char *path, bool must_exist, GBytes **bytes, GError **err);

bool memory_check_writable(const char *path, GError **err);
bool memory_check_no_secret(const Call *call, const char *text, GError **err);
/* A tainted thread's names are short and plain, since a name is shown without a fence. */
bool memory_check_new_name(const Call *call, const char *path, GError **err);
/* The thread must have seen the file as it is now. */
bool memory_check_seen(const Call *call, const char *path, GBytes *bytes, GError **err);
