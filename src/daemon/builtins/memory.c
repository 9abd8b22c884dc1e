#include "daemon/builtins/memory.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/history/history.h"
#include "daemon/memory/context.h"
#include "daemon/memory/index_sync.h"
#include "daemon/memory/versions.h"
#include "memory/place.h"
#include "sys/sandbox.h"

#define PREVIEW_BYTES 2000

/*
 * A note may be named by its real path. The rest of the desk stays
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

static bool
exists(const Call *call, const char *path)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(GBytes) bytes =
	    store_read(call->desk->store, path, MEMORY_MAX_FILE, &err);
	return bytes || !error_is_missing(err);
}

void
memory_follow_private(const Call *call, char **path)
{
	if (!call->private || !path_within(*path, MEMORY_DIR) || exists(call, *path))
		return;
	g_autofree char *twin = place_private_twin(*path);
	if (exists(call, twin)) {
		g_free(*path);
		*path = g_steal_pointer(&twin);
	}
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

static bool
touches_private(const MemoryPlan *plan)
{
	for (guint i = 0; i < plan->changes->len; i++)
		if (place_area(g_array_index(plan->changes, MemoryChange, i).path) ==
		    AREA_PRIVATE)
			return true;
	return false;
}

static void
memory_assess(const Call *call, Assessment *assessment)
{
	if (only_views(call)) {
		assessment->risk = RISK_READ;
		return;
	}
	/* Nobody is asked about a call that will be refused. */
	g_autoptr(MemoryPlan) plan =
	    memory_names_file(call) ? NULL : memory_plan(call, NULL);
	if (!plan)
		return;
	assessment->concern = plan->concern;
	assessment->private = touches_private(plan);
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
	g_autofree char *text = text_decode_bytes(change->before, NULL);
	g_autofree char *clipped = text_clip(text, PREVIEW_BYTES, NULL);
	g_string_append_printf(out, "%s\n", clipped);
}

/*
 * An approved call no longer knows what the model had seen. It is the versions
 * here that keep it from overwriting what a person edits while it waits.
 */
static char *
memory_preview(const Call *call, GError **err)
{
	g_autoptr(MemoryPlan) plan =
	    only_views(call) || memory_names_file(call) ? NULL : memory_plan(call, err);
	if (!plan)
		return NULL;
	GString *out = g_string_new(NULL);
	for (guint i = 0; i < plan->changes->len; i++)
		preview_change(out, &g_array_index(plan->changes, MemoryChange, i));
	return g_string_free(out, FALSE);
}

static void
apply_change(const Call *call, const MemoryChange *change)
{
	Desk *desk = call->desk;
	if (change->moved_from)
		versions_move(desk, change->moved_from, change->path, change->after);
	else if (!field_is(call->args, "command", "rename"))
		versions_keep(desk, change->path, change->before);
	history_write(desk, call->owner, change->path, change->before, change->after);
	context_changed(desk, change->path);
}

static bool
check_not_bound(const Call *call, const char *path, GError **err)
{
	g_autofree char *real = sandbox_resolve(call->desk->path, path);
	return !real ||
	    !path_locks_blocker(
	        folders_locks(call->desk), call->thread, PATH_WRITE, real) ||
	    fail(err, EX_TEMPFAIL,
	        "Nothing was changed: an approved call is using that file. Try later.");
}

static bool
memory_write(Call *call, GError **err)
{
	g_autoptr(MemoryPlan) plan = memory_plan(call, err);
	if (!plan)
		return false;
	if (plan->shown) {
		call_finish(call,
		    &(Outcome){
		        .text = plan->result->str, .error = true, .seen = plan->shown });
		return true;
	}
	if (plan->concern && !call->approval)
		return fail(err, EX_NOPERM, "This needs the owner's approval: %s.",
		    plan->concern);

	for (guint i = 0; i < plan->changes->len; i++) {
		const char *path = g_array_index(plan->changes, MemoryChange, i).path;
		if (!history_may_write(call->desk, path, err) ||
		    !check_not_bound(call, path, err))
			return false;
	}

	g_autoptr(json_t) seen = json_object(), changed = json_array();
	for (guint i = 0; i < plan->changes->len; i++) {
		const MemoryChange *change =
		    &g_array_index(plan->changes, MemoryChange, i);
		g_autofree char *digest = memory_digest(change->after);
		if (change->known)
			field_set_str(seen, change->path, digest);
		if (change->before && change->after &&
		    g_bytes_equal(change->before, change->after))
			continue;
		apply_change(call, change);
		strings_add(changed, change->path);
	}
	call_finish(call,
	    &(Outcome){ .text = plan->result->str,
	        .private = touches_private(plan),
	        .seen = seen,
	        .changed = changed,
	        .saw = plan->saw,
	        .quoted = plan->quoted,
	        .swapped = plan->swapped });
	return true;
}

static void
memory_run(Call *call)
{
	g_autoptr(GError) err = NULL;
	bool file = memory_names_file(call);
	if (only_views(call))
		(file ? memory_view_file : memory_view)(call, &err);
	else
		(file ? memory_edit_file : memory_write)(call, &err);
	if (err)
		call_fail(call, "%s", err->message);
}

const Builtin memory_builtin = {
	.name = "memory",
	.description =
	    "Remember and recall. `create` with path and file_text saves a file in /memories: notes/TOPIC.md (facts), tasks/ (progress; status: done closes one), "
	    "skills/NAME/SKILL.md, private/ (sensitive). Front matter may set description, subject, type, confidence, expires, pin (true: in every run). "
	    "View a file before changing or deleting it; adding to the instructions needs no view. It also edits files in your folder.",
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
		"new_path": {"type": "string"},
		"external": {"type": "boolean"}},
		"required": ["command"]}),
	/* clang-format on */
	.risk = RISK_REVERSIBLE,
	.assess = memory_assess,
	.preview = memory_preview,
	.run = memory_run,
};
