/*
 * memory.h - the two halves of the memory tool.
 *
 * It has the commands of Anthropic's memory tool. Errors are worded for the model.
 */
#pragma once

#include "daemon/tools/call.h"

/* The file that the argument key names, as memory/place.h gives it. */
char *memory_path(const Call *call, const char *key, GError **err);

/* Words the reason why path could not be read. Returns false. */
bool memory_fail_to_read(GError **err, const GError *cause, const char *path);

/* Finishes the call, unless it fails. */
bool memory_view(Call *call, GError **err);

/* One file's part in a call. Either side is NULL for "no such file". */
typedef struct {
	char *path;
	GBytes *before, *after;
} MemoryChange;

/* What a call that writes would do, if it ran now. */
typedef struct {
	GArray *changes;
	const char *concern; /* as in Assessment */
	GString *result;     /* for the model */
} MemoryPlan;

/* Changes nothing. Fails if the call is to be refused, whoever approves of it. */
MemoryPlan *memory_plan(const Call *call, GError **err);
void memory_plan_free(MemoryPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryPlan, memory_plan_free)

/* What thread_seen() gives for a file that holds bytes; "" if bytes is NULL. */
char *memory_digest(GBytes *bytes);
