/* memory_move.c - plan the memory tool's delete and rename, of a file or of a folder. */
#include "daemon/builtins/memory.h"

#include <string.h>

#include "base/fact.h"
#include "memory/listing.h"
#include "memory/place.h"
#include "memory/quotation.h"
#include "memory/revision.h"

#define MOST_FILES 100

/* Plans that a file goes from path, and returns what it holds. */
static GBytes *
plan_removal(MemoryPlan *plan, const Call *call, const char *path, GError **err)
{
	g_autoptr(GBytes) before = NULL;
	if (!memory_load(call, path, true, &before, err))
		return NULL;
	g_auto(Ruling) ruling = revision_judge(&(Revision){ .path = path,
	    .before = g_bytes_get_data(before, NULL),
	    .tainted = call->tainted });
	plan->concern = ruling.concern ?: plan->concern;
	if (ruling.pins)
		memory_tell_pinned(plan, "removed", path);
	memory_plan_add(plan, path, before, NULL)->known = true;
	return g_steal_pointer(&before);
}

/* The names in a folder may be outside content, so an error tells only of the folder. */
static bool
blame_folder(GError **err, const char *path, const char *file)
{
	if (g_str_equal(path, file))
		return false;
	g_clear_error(err);
	return memory_refuse(err, path,
	    "holds a file that you have not viewed as it is now, or that cannot go. Take them one by one.");
}

static GPtrArray *
files_at(const Call *call, const char *path, GError **err)
{
	g_autoptr(GPtrArray) files = listing_files(call->desk->root, path, MOST_FILES);
	if (files && files->len)
		return g_steal_pointer(&files);
	memory_refuse(err, path,
	    files ? "holds no files."
	          : "holds more than " G_STRINGIFY(MOST_FILES) " files.");
	return NULL;
}

bool
memory_plan_delete(MemoryPlan *plan, const Call *call, const char *path, GError **err)
{
	g_autoptr(GPtrArray) files = files_at(call, path, err);
	if (!files)
		return false;
	for (guint i = 0; i < files->len; i++) {
		g_autoptr(GBytes) before = plan_removal(plan, call, files->pdata[i], err);
		if (!before || !memory_check_seen(call, files->pdata[i], before, err))
			return blame_folder(err, path, files->pdata[i]);
	}
	g_autofree char *shown = place_show(path);
	g_string_printf(plan->result, "Successfully deleted %s", shown);
	return true;
}

/* Clean threads are shown a clean note's name, and git keeps that of any but a private
 * one. */
static bool
check_name_is_its_own(
    const Call *call, const char *from, const char *to, GBytes *bytes, GError **err)
{
	const char *text = g_bytes_get_data(bytes, NULL);
	bool exposed =
	    (call->tainted && !fact_is_stamped(text) && !place_is_external(to)) ||
	    (call->private && place_area(to) != AREA_PRIVATE);
	g_autofree char *known = g_strconcat(from, "\n", text, NULL);
	return !exposed || quotation_has_words(known, to) ||
	    memory_refuse(err, from,
	        "can only be renamed with words that it holds, since this thread has read outside content or private text.");
}

static bool
plan_move(
    MemoryPlan *plan, const Call *call, const char *from, const char *to, GError **err)
{
	g_autoptr(GBytes) bytes = plan_removal(plan, call, from, err);
	g_autoptr(GBytes) in_the_way = NULL;
	if (!bytes || !memory_check_new_name(call, to, err) ||
	    !check_name_is_its_own(call, from, to, bytes, err) ||
	    !memory_load(call, to, false, &in_the_way, err))
		return false;
	if (in_the_way)
		return memory_refuse(err, to, "already exists.");
	memory_plan_add(plan, to, NULL, bytes)->moved_from = g_strdup(from);
	return true;
}

bool
memory_plan_rename(MemoryPlan *plan, const Call *call, const char *from, GError **err)
{
	g_autofree char *to = memory_path(call, "new_path", err);
	if (!to || !memory_check_writable(to, err))
		return false;
	if (path_within(to, from))
		return memory_refuse(err, from, "cannot be moved into itself.");

	/* Refuse a move between areas: it would change the note's trust, or commit it. */
	if (place_area(from) != place_area(to) &&
	    !(place_area(from) == AREA_NOTES && place_area(to) == AREA_PRIVATE))
		return memory_refuse(err, from,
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
	if (plan->concern)
		plan->concern =
		    "it moves instructions, a skill, or what the owner wrote or confirmed";
	g_autofree char *old = place_show(from), *new = place_show(to);
	g_string_printf(plan->result, "Successfully renamed %s to %s", old, new);
	return true;
}
