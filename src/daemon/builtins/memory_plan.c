/* memory_plan.c - what the memory tool's writes would change, or why they may not. */
#include "daemon/builtins/memory.h"

#include <string.h>

#include "base/file.h"
#include "base/keys.h"
#include "base/text.h"
#include "daemon/memory/context.h"
#include "memory/edit.h"
#include "memory/listing.h"
#include "memory/place.h"
#include "memory/revision.h"

#define MAX_FILE MIB
#define MOST_FILES 100

static void
change_clear(void *data)
{
	MemoryChange *change = data;
	g_free(change->path);
	g_bytes_unref(change->before);
	g_bytes_unref(change->after);
}

void
memory_plan_free(MemoryPlan *plan)
{
	g_array_unref(plan->changes);
	g_string_free(plan->result, TRUE);
	g_free(plan);
}

static void
plan_add(MemoryPlan *plan, const char *path, GBytes *before, GBytes *after)
{
	MemoryChange change = { g_strdup(path), before ? g_bytes_ref(before) : NULL,
		after ? g_bytes_ref(after) : NULL };
	g_array_append_val(plan->changes, change);
}

/* Fails with words about path, as the model knows it. */
static bool
refuse(GError **err, const char *path, const char *words)
{
	g_autofree char *shown = place_show(path);
	return fail(err, EX_DATAERR, "Nothing was changed: %s %s", shown, words);
}

static const char *
text_of(GBytes *bytes)
{
	return bytes ? g_bytes_get_data(bytes, NULL) : NULL;
}

static bool
check_writable(const char *path, GError **err)
{
	Area area = place_area(path);
	if (area == AREA_SENT || area == AREA_WORK || area == AREA_OUTSIDE)
		return refuse(err, path, "can only be viewed.");
	if (place_is_fixed(path) && area != AREA_INSTRUCTIONS)
		return refuse(err, path, "is a folder that stays. Name a file in it.");
	if (area == AREA_INSTRUCTIONS && !place_is_fixed(path))
		return refuse(err, INSTRUCTIONS_FILE, "is not a folder.");
	return true;
}

static bool
check_no_secret(const Call *call, const char *text, GError **err)
{
	if (secrets_find(call->desk->secrets, text) || keys_find(text) ||
	    g_regex_match_simple("\\[secret [^]\\s]+]", text, 0, 0))
		return fail(err, EX_DATAERR,
		    "Nothing was changed: memory keeps no secrets. Note only that it exists; the owner can store it with 'nightdesk secret set NAME'.");
	return true;
}

/* Clean threads are shown every name, so a tainted one must not write a message in it. */
static bool
check_new_name(const Call *call, const char *path, GError **err)
{
	if (call->tainted && !place_is_short(path))
		return fail(err, EX_DATAERR,
		    "Nothing was changed: choose a path of at most %d of a-z, 0-9 and ._-/ below /memories/.",
		    SHORT_NAME_MAX);
	if (file_is_temporary(strrchr(path, '/') + 1))
		return refuse(err, path,
		    "is named like an editor's temporary file. End it in .md.");
	return check_no_secret(call, path, err);
}

static bool
check_seen(const Call *call, const char *path, GBytes *bytes, GError **err)
{
	if (!call->context)
		return true;
	const char *seen = thread_seen(call->context, path);
	g_autofree char *digest = memory_digest(bytes);
	if (g_str_equal(seen ? seen : "", digest))
		return true;
	return refuse(err, path,
	    seen ? "has changed since you saw it. View it again, and keep what is new."
	         : "exists, and you have not seen it. View it first.");
}

/* Sets *bytes, to NULL if the file is missing and need not exist. */
static bool
load(const Call *call, const char *path, bool must_exist, GBytes **bytes, GError **err)
{
	g_autoptr(GError) cause = NULL;
	*bytes = store_read(call->desk->store, path, MAX_FILE, &cause);
	if (!*bytes && (must_exist || !error_is_missing(cause)))
		return memory_fail_to_read(err, cause, path);
	return true;
}

static Ruling
judge(const Call *call, const char *path, GBytes *before, const char *after)
{
	g_autofree char *thread = place_shorten(call->thread, SHORT_NAME_MAX);
	g_autofree char *day =
	    time_format_as(desk_now(call->desk), call->desk->config->zone, "%F");
	g_autofree char *source = g_strconcat(thread, ", ", day, NULL);
	return revision_judge(&(Revision){ path, text_of(before), after, call->tainted,
	    call->context ? thread_owner_words(call->context) : NULL, source });
}

/* A request is committed with its arguments, so none is made about a private note. */
static bool
raise_concern(MemoryPlan *plan, const char *path, const char *concern, GError **err)
{
	if (concern && place_area(path) == AREA_PRIVATE)
		return refuse(err, path,
		    "is private and confirmed, so only the owner changes it. Write a new note beside it.");
	if (concern)
		plan->concern = concern;
	return true;
}

static void
add_remarks(MemoryPlan *plan, const Call *call, const char *path, const char *asked,
    const char *text)
{
	if (!g_str_equal(asked, text))
		g_string_append(plan->result,
		    "\nIts status, source and trust are set for you, in its front matter.");
	g_autofree char *similar = context_compare(call->desk, path, text);
	if (similar)
		g_string_append_printf(plan->result, "\n%s", similar);
}

/* The file as the call would have it. before is NULL only for create. */
static char *
apply_edit(const json_t *args, const char *before, GError **err)
{
	const char *file_text = field_str(args, "file_text");
	const char *old = field_str(args, "old_str");
	const char *new = field_str(args, "new_str");
	const char *inserted = field_str(args, "insert_text");
	const json_t *line = json_object_get(args, "insert_line");
	if (field_is(args, "command", "create") && file_text)
		return edit_create(before, file_text);
	if (field_is(args, "command", "str_replace") && old)
		return edit_replace(before, old, new ? new : "", err);
	if (field_is(args, "command", "insert") && line && inserted)
		return edit_insert(
		    before, (gint64)json_number_value(line), inserted, err);
	fail(err, EX_DATAERR,
	    "Nothing was changed: create needs file_text, str_replace needs old_str, and insert needs insert_line and insert_text.");
	return NULL;
}

static bool
check_ruling(const Call *call, const char *path, const Ruling *ruling, GError **err)
{
	if (ruling->empty)
		return refuse(err, path, "would be empty. Give it text, or delete it.");
	if (strlen(ruling->text) > MAX_FILE)
		return refuse(err, path, "would be larger than the limit of 1 MiB.");
	return check_no_secret(call, ruling->added, err);
}

static bool
plan_edit(MemoryPlan *plan, const Call *call, const char *path, GError **err)
{
	bool creates = field_is(call->args, "command", "create");
	g_autoptr(GBytes) before = NULL;
	if (!load(call, path, !creates, &before, err) ||
	    !check_seen(call, path, before, err) ||
	    (!before && !check_new_name(call, path, err)))
		return false;
	if (before && !bytes_are_text(before))
		return refuse(err, path, "is not text.");

	g_autofree char *asked = apply_edit(call->args, text_of(before), err);
	if (!asked)
		return false;
	g_auto(Ruling) ruling = judge(call, path, before, asked);
	if (!check_ruling(call, path, &ruling, err) ||
	    !raise_concern(plan, path, ruling.concern, err))
		return false;

	g_autofree char *shown = place_show(path);
	g_string_printf(plan->result,
	    creates ? "File created successfully at: %s" : "The file %s has been edited.",
	    shown);
	add_remarks(plan, call, path, asked, ruling.text);
	g_autoptr(GBytes) after = bytes_take_text(g_steal_pointer(&ruling.text));
	plan_add(plan, path, before, after);
	return true;
}

/* Plans that a file goes from path, and returns what it holds. */
static GBytes *
plan_removal(MemoryPlan *plan, const Call *call, const char *path, GError **err)
{
	g_autoptr(GBytes) before = NULL;
	if (!load(call, path, true, &before, err))
		return NULL;
	g_auto(Ruling) ruling = judge(call, path, before, NULL);
	if (!raise_concern(plan, path, ruling.concern, err))
		return NULL;
	plan_add(plan, path, before, NULL);
	return g_steal_pointer(&before);
}

/* The names in a folder may be outside content, so an error tells only of the folder. */
static bool
blame_folder(GError **err, const char *path, const char *file)
{
	if (g_str_equal(path, file))
		return false;
	g_clear_error(err);
	return refuse(err, path,
	    "holds a file that you have not viewed as it is now, or that cannot go. Take them one by one.");
}

static GPtrArray *
files_at(const Call *call, const char *path, GError **err)
{
	g_autoptr(GPtrArray) files = listing_files(call->desk->root, path, MOST_FILES);
	if (files && files->len)
		return g_steal_pointer(&files);
	refuse(err, path,
	    files ? "holds no files."
	          : "holds more than " G_STRINGIFY(MOST_FILES) " files.");
	return NULL;
}

static bool
plan_delete(MemoryPlan *plan, const Call *call, const char *path, GError **err)
{
	g_autoptr(GPtrArray) files = files_at(call, path, err);
	if (!files)
		return false;
	for (guint i = 0; i < files->len; i++) {
		g_autoptr(GBytes) before = plan_removal(plan, call, files->pdata[i], err);
		if (!before || !check_seen(call, files->pdata[i], before, err))
			return blame_folder(err, path, files->pdata[i]);
	}
	g_autofree char *shown = place_show(path);
	g_string_printf(plan->result, "Successfully deleted %s", shown);
	return true;
}

static bool
plan_move(
    MemoryPlan *plan, const Call *call, const char *from, const char *to, GError **err)
{
	g_autoptr(GBytes) bytes = plan_removal(plan, call, from, err);
	g_autoptr(GBytes) in_the_way = NULL;
	if (!bytes || !check_new_name(call, to, err) ||
	    !load(call, to, false, &in_the_way, err))
		return false;
	if (in_the_way)
		return refuse(err, to, "already exists.");
	plan_add(plan, to, NULL, bytes);
	return true;
}

static bool
plan_rename(MemoryPlan *plan, const Call *call, const char *from, GError **err)
{
	g_autofree char *to = memory_path(call, "new_path", err);
	if (!to || !check_writable(to, err))
		return false;
	if (path_within(to, from))
		return refuse(err, from, "cannot be moved into itself.");

	/* Refuse a move between areas: it would change the note's trust, or commit it. */
	if (place_area(from) != place_area(to) &&
	    !(place_area(from) == AREA_NOTES && place_area(to) == AREA_PRIVATE))
		return refuse(err, from,
		    "cannot be renamed into another part of memory. View it, and create it there.");

	g_autoptr(GPtrArray) files = files_at(call, from, err);
	if (!files)
		return false;
	for (guint i = 0; i < files->len; i++) {
		g_autofree char *target =
		    g_strconcat(to, (char *)files->pdata[i] + strlen(from), NULL);
		if (!plan_move(plan, call, files->pdata[i], target, err))
			return blame_folder(err, from, files->pdata[i]);
	}
	g_autofree char *old = place_show(from), *new = place_show(to);
	g_string_printf(plan->result, "Successfully renamed %s to %s", old, new);
	return true;
}

static bool
plan_call(MemoryPlan *plan, const Call *call, GError **err)
{
	bool renames = field_is(call->args, "command", "rename");
	g_autofree char *path = memory_path(call, renames ? "old_path" : "path", err);
	if (!path || !check_writable(path, err))
		return false;
	if (renames)
		return plan_rename(plan, call, path, err);
	if (field_is(call->args, "command", "delete"))
		return plan_delete(plan, call, path, err);
	return plan_edit(plan, call, path, err);
}

MemoryPlan *
memory_plan(const Call *call, GError **err)
{
	g_autoptr(MemoryPlan) plan = g_new(MemoryPlan, 1);
	*plan = (MemoryPlan){ g_array_new(FALSE, FALSE, sizeof(MemoryChange)), NULL,
		g_string_new(NULL) };
	g_array_set_clear_func(plan->changes, change_clear);
	return plan_call(plan, call, err) ? g_steal_pointer(&plan) : NULL;
}
