/* memory_plan.c - what the memory tool's writes would change, and the checks that they
 * share. */
#include "daemon/builtins/memory.h"

#include <string.h>

#include "base/keys.h"
#include "base/text.h"
#include "memory/place.h"

static void
change_clear(void *data)
{
	MemoryChange *change = data;
	g_free(change->path);
	g_free(change->moved_from);
	g_bytes_unref(change->before);
	g_bytes_unref(change->after);
}

void
memory_plan_free(MemoryPlan *plan)
{
	g_array_unref(plan->changes);
	g_string_free(plan->result, TRUE);
	json_decref(plan->quoted);
	json_decref(plan->saw);
	json_decref(plan->shown);
	g_free(plan);
}

MemoryChange *
memory_plan_add(MemoryPlan *plan, const char *path, GBytes *before, GBytes *after)
{
	MemoryChange change = { g_strdup(path), before ? g_bytes_ref(before) : NULL,
		after ? g_bytes_ref(after) : NULL, NULL, false };
	g_array_append_val(plan->changes, change);
	return &g_array_index(plan->changes, MemoryChange, plan->changes->len - 1);
}

bool
memory_refuse(GError **err, const char *path, const char *words)
{
	g_autofree char *shown = place_show(path);
	return fail(err, EX_DATAERR, "Nothing was changed: %s %s", shown, words);
}

bool
memory_check_writable(const char *path, GError **err)
{
	Area area = place_area(path);
	if (area == AREA_SENT || area == AREA_OUTSIDE)
		return memory_refuse(err, path, "can only be viewed.");
	if (place_is_fixed(path) && area != AREA_INSTRUCTIONS)
		return memory_refuse(
		    err, path, "is a folder that stays. Name a file in it.");
	if (area == AREA_INSTRUCTIONS && !place_is_fixed(path))
		return memory_refuse(err, INSTRUCTIONS_FILE, "is not a folder.");
	return true;
}

bool
memory_check_no_secret(const Call *call, const char *text, GError **err)
{
	if (secrets_find(call->desk->secrets, text) || keys_find(text) ||
	    g_regex_match_simple("\\[secret [^]\\s]+]", text, 0, 0))
		return fail(err, EX_DATAERR,
		    "Nothing was changed: memory keeps no secrets. Note only that it exists; the owner can store it with 'nightdesk secret set NAME'.");
	return true;
}

bool
memory_check_new_name(const Call *call, const char *path, GError **err)
{
	if (call->tainted && !place_is_short(path))
		return fail(err, EX_DATAERR,
		    "Nothing was changed: choose a path of at most %d of a-z, 0-9 and ._-/ below /memories/.",
		    SHORT_NAME_MAX);
	if (file_is_temporary(strrchr(path, '/') + 1))
		return memory_refuse(err, path,
		    "is named like an editor's temporary file. End it in .md.");
	return memory_check_no_secret(call, path, err);
}

bool
memory_check_seen(const Call *call, const char *path, GBytes *bytes, GError **err)
{
	if (!call->context)
		return true;
	const char *seen = thread_seen(call->context, path);
	g_autofree char *digest = memory_digest(bytes);
	if (g_str_equal(seen ? seen : "", digest))
		return true;
	return memory_refuse(err, path,
	    seen ? "has changed since you saw it. View it again, and keep what is new."
	         : "exists, and you have not seen it. View it first.");
}

bool
memory_load(
    const Call *call, const char *path, bool must_exist, GBytes **bytes, GError **err)
{
	g_autoptr(GError) cause = NULL;
	*bytes = store_read(call->desk->store, path, MEMORY_MAX_FILE, &cause);
	if (!*bytes && (must_exist || !error_is_missing(cause)))
		return memory_fail_to_read(err, cause, path);
	return true;
}

void
memory_tell_pinned(MemoryPlan *plan, const char *verb, const char *path)
{
	g_autofree char *name = text_line(path, 200);
	json_array_append_new(
	    plan->saw, json_sprintf("%s the pinned note %s", verb, name));
}

static bool
plan_call(MemoryPlan *plan, const Call *call, GError **err)
{
	bool renames = field_is(call->args, "command", "rename");
	g_autofree char *path = memory_path(call, renames ? "old_path" : "path", err);
	if (!path || !memory_check_writable(path, err))
		return false;
	memory_follow_private(call, &path);
	if (renames)
		return memory_plan_rename(plan, call, path, err);
	if (field_is(call->args, "command", "delete"))
		return memory_plan_delete(plan, call, path, err);
	return memory_plan_edit(plan, call, path, err);
}

MemoryPlan *
memory_plan(const Call *call, GError **err)
{
	g_autoptr(MemoryPlan) plan = g_new(MemoryPlan, 1);
	*plan = (MemoryPlan){ .changes = g_array_new(FALSE, FALSE, sizeof(MemoryChange)),
		.result = g_string_new(NULL),
		.saw = json_array() };
	g_array_set_clear_func(plan->changes, change_clear);
	return plan_call(plan, call, err) ? g_steal_pointer(&plan) : NULL;
}
