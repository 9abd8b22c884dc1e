#include "daemon/builtins/memory.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/history/history.h"
#include "daemon/memory/context.h"
#include "daemon/memory/index_sync.h"
#include "memory/place.h"

#define PREVIEW_BYTES 2000

/*
 * Programs in the sandbox print where work/ really is. The rest of the desk stays
 * out of reach, even if an outside folder has the desk in it.
 */
static char *
resolve_absolute(Desk *desk, const char *given, GError **err)
{
	g_autofree char *real = realpath(desk->path, NULL);
	g_autofree char *canonical = g_canonicalize_filename(given, "/");
	const char *in_desk = path_within(canonical, real ? real : desk->path);
	if (!in_desk)
		in_desk = path_within(canonical, desk->path);
	if (!in_desk)
		return place_resolve(given, search_folders(desk), err);
	g_autofree char *rooted = g_strconcat("/", in_desk, NULL);
	return place_resolve(rooted, (const char *[]){ NULL }, err);
}

char *
memory_path(const Call *call, const char *key, GError **err)
{
	const char *given = field_str(call->args, key);
	if (!given) {
		fail(err, EX_DATAERR, "This command needs %s.", key);
		return NULL;
	}
	g_autofree char *path = place_resolve(given, (const char *[]){ NULL }, NULL);
	return path ? g_steal_pointer(&path) : resolve_absolute(call->desk, given, err);
}

bool
memory_fail_to_read(GError **err, const GError *cause, const char *path)
{
	g_autofree char *shown = place_show(path);
	return error_is_missing(cause)
	    ? fail(err, EX_NOINPUT, "The path %s does not exist.", shown)
	    : fail(err, EX_DATAERR, "%s", cause->message);
}

char *
memory_digest(GBytes *bytes)
{
	return bytes ? text_digest(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
	             : g_strdup("");
}

static bool
only_views(const Call *call)
{
	return field_is(call->args, "command", "view");
}

static void
memory_assess(const Call *call, Assessment *assessment)
{
	if (only_views(call)) {
		assessment->risk = RISK_READ;
		return;
	}
	/* Nobody is asked about a call that will be refused. */
	g_autoptr(MemoryPlan) plan = memory_plan(call, NULL);
	if (plan)
		assessment->concern = plan->concern;
}

static void
preview_change(GString *out, const MemoryChange *change)
{
	if (!change->before) {
		g_string_append_printf(out, "%s is new.\n", change->path);
		return;
	}
	g_autofree char *digest = memory_digest(change->before);
	g_string_append_printf(out, "%s, version %s:\n", change->path, digest);
	if (place_area(change->path) == AREA_PRIVATE)
		return;
	g_autofree char *text = text_decode_bytes(change->before, NULL);
	g_autofree char *clipped = text_clip(text, PREVIEW_BYTES, NULL);
	g_string_append_printf(out, "%s\n", clipped);
}

/* Refuses to ask about a private note, since a request's arguments are committed. */
static bool
check_fit_for_git(const MemoryPlan *plan, const Call *call, GError **err)
{
	if (field_is(call->args, "command", "rename") ||
	    field_is(call->args, "command", "delete"))
		return true;
	const MemoryChange *change = &g_array_index(plan->changes, MemoryChange, 0);
	return !plan->changes->len || place_area(change->path) != AREA_PRIVATE ||
	    fail(err, EX_NOPERM,
	        "the owner's policy asks before this write, and a request would put the private note in git. Ask the owner to write it.");
}

/*
 * An approved call no longer knows what the model had seen. It is the versions
 * here that keep it from overwriting what a person edits while it waits.
 */
static char *
memory_preview(const Call *call, GError **err)
{
	g_autoptr(MemoryPlan) plan = only_views(call) ? NULL : memory_plan(call, err);
	if (!plan || !check_fit_for_git(plan, call, err))
		return NULL;
	GString *out = g_string_new(NULL);
	for (guint i = 0; i < plan->changes->len; i++)
		preview_change(out, &g_array_index(plan->changes, MemoryChange, i));
	return g_string_free(out, FALSE);
}

static bool
memory_write(Call *call, GError **err)
{
	g_autoptr(MemoryPlan) plan = memory_plan(call, err);
	if (!plan)
		return false;
	if (plan->concern && !call->approval)
		return fail(err, EX_NOPERM, "This needs the owner's approval: %s.",
		    plan->concern);

	g_autoptr(json_t) seen = json_object(), changed = json_array();
	for (guint i = 0; i < plan->changes->len; i++) {
		const MemoryChange *change =
		    &g_array_index(plan->changes, MemoryChange, i);
		history_write(
		    call->desk, call->owner, change->path, change->before, change->after);
		context_changed(call->desk, change->path);
		strings_add(changed, change->path);

		/* A renamed file is not marked as seen: the model has not read it. */
		g_autofree char *digest = memory_digest(change->after);
		if (!change->after || !field_is(call->args, "command", "rename"))
			field_set_str(seen, change->path, digest);
	}
	call_finish(call,
	    &(Outcome){ .text = plan->result->str, .seen = seen, .changed = changed });
	return true;
}

static void
memory_run(Call *call)
{
	g_autoptr(GError) err = NULL;
	if (!(only_views(call) ? memory_view(call, &err) : memory_write(call, &err)))
		call_fail(call, "%s", err->message);
}

const Builtin memory_builtin = {
	.name = "memory",
	.description =
	    "Remember and recall. `create` with path and file_text saves a file in /memories: notes/TOPIC.md (facts), tasks/ (progress; status: done closes one), "
	    "skills/NAME/SKILL.md, private/ (sensitive). Front matter may set description, confidence, expires. "
	    "View a file before changing it. view also reads work/.",
	/* clang-format off */
	.parameters = JSON_TEXT({"type": "object", "properties": {
		"command": {"type": "string",
		    "enum": ["view", "create", "str_replace", "insert", "delete", "rename"]},
		"path": {"type": "string"},
		"view_range": {"type": "array", "items": {"type": "integer"}},
		"file_text": {"type": "string"},
		"old_str": {"type": "string"},
		"new_str": {"type": "string"},
		"insert_line": {"type": "integer"},
		"insert_text": {"type": "string"},
		"old_path": {"type": "string"},
		"new_path": {"type": "string"}},
		"required": ["command"]}),
	/* clang-format on */
	.risk = RISK_REVERSIBLE,
	.assess = memory_assess,
	.preview = memory_preview,
	.run = memory_run,
};
