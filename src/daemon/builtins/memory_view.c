/* memory_view.c - the memory tool's view: a folder, a page of text, or an attachment. */
#include "daemon/builtins/memory.h"

#include <fcntl.h>
#include <string.h>

#include "base/fact.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/memory/index_sync.h"
#include "memory/edit.h"
#include "memory/listing.h"
#include "memory/place.h"

#define MAX_FILE (16 * MIB)
#define PAGE_BYTES (12 * KIB)

/* What is viewed, and the labels that it has by where it lies. */
typedef struct {
	const char *path;
	bool external, private;
	bool tracked; /* the thread is to remember which version it saw */
} Viewed;

/* Opens the outside folder that path is in, and gives what follows it. */
static int
open_outside(Desk *desk, const char *path, const char **rest)
{
	const char *const *folder = search_folders(desk);
	while (!path_within(path, *folder))
		folder++;
	*rest = g_str_equal(path, *folder) ? "." : path_within(path, *folder);
	return open(*folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void
view_folder(Call *call, int folder, const Viewed *viewed)
{
	const char *path = viewed->path;
	ListingLabels labels = { call->tainted || field_bool(call->args, "external"),
		call->private };
	g_autofree char *shown = place_show(path);
	g_autofree char *lines = listing_render(folder, path, &labels);
	g_autofree char *text = g_strdup_printf(
	    "Here're the files and directories up to 2 levels deep in %s:\n%s", shown,
	    lines);
	bool of_notes = path_within(path, MEMORY_DIR);
	call_finish(call,
	    &(Outcome){ .text = text,
	        .external = of_notes ? labels.external : viewed->external,
	        .private = labels.private || viewed->private });
}

static void
view_attachment(Call *call, const Viewed *viewed, GBytes *bytes, json_t *seen)
{
	g_autoptr(json_t) media = json_array();
	g_autofree char *text = spill_file(call->desk, strrchr(viewed->path, '/') + 1,
	    bytes, media, call->private || viewed->private);
	call_finish(call,
	    &(Outcome){ .text = text,
	        .external = true,
	        .private = viewed->private,
	        .media = media,
	        .seen = seen });
}

/* The twin's name is made of the note's, so it tells nothing from outside. */
static char *
mention_twin(const Call *call, const char *path)
{
	g_autofree char *twin = place_stamped_twin(path), *shown = place_show(twin);
	return path_within(path, MEMORY_DIR) && file_exists(call->desk->root, twin)
	    ? g_strdup_printf("[Additions from outside content are in %s.]\n", shown)
	    : NULL;
}

static bool
view_text(Call *call, const Viewed *viewed, GBytes *bytes, json_t *seen, GError **err)
{
	const char *path = viewed->path;
	const json_t *range = json_object_get(call->args, "view_range");
	const json_t *first = json_array_get(range, 0), *last = json_array_get(range, 1);
	const char *raw = g_bytes_get_data(bytes, NULL);
	g_autofree char *decoded = text_decode_bytes(bytes, NULL);
	g_autofree char *lines = edit_number(decoded, (gint64)json_number_value(first),
	    last ? (gint64)json_number_value(last) : -1, PAGE_BYTES, err);
	if (!lines)
		return false;

	g_autofree char *shown = place_show(path);
	g_autofree char *twin = mention_twin(call, path);
	g_autofree char *text = g_strconcat(
	    "Here's the content of ", shown, " with line numbers:\n", lines, twin, NULL);
	bool external = viewed->external || fact_is_stamped(raw);
	call_finish(call,
	    &(Outcome){ .text = text,
	        .external = external,
	        .private = viewed->private,
	        .seen = seen });
	return true;
}

static bool
view_file(Call *call, const Viewed *viewed, GBytes *bytes, GError **err)
{
	g_autofree char *digest = viewed->tracked ? memory_digest(bytes) : NULL;
	g_autoptr(json_t) seen = digest ? json_pack("{ss}", viewed->path, digest) : NULL;
	const char *raw = g_bytes_get_data(bytes, NULL);
	if (bytes_are_text(bytes) && !g_str_has_prefix(raw, "%PDF-"))
		return view_text(call, viewed, bytes, seen, err);
	view_attachment(call, viewed, bytes, seen);
	return true;
}

/* Marks a missing file as seen, so that the model may write it anew. */
static void
view_nothing(Call *call, const char *path, const GError *cause)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) seen =
	    error_is_missing(cause) ? json_pack("{ss}", path, "") : NULL;
	memory_fail_to_read(&err, cause, path);
	call_finish(
	    call, &(Outcome){ .text = err->message, .error = true, .seen = seen });
}

bool
memory_view(Call *call, GError **err)
{
	g_autofree char *path = json_object_get(call->args, "path")
	    ? memory_path(call, "path", err)
	    : g_strdup(MEMORY_DIR);
	if (!path)
		return false;

	memory_follow_private(call, &path);
	Viewed viewed = { path, place_is_external(path), place_area(path) == AREA_PRIVATE,
		path_within(path, MEMORY_DIR) };
	const char *rest = path;
	bool outside = place_area(path) == AREA_OUTSIDE;
	autoclose int outer = outside ? open_outside(call->desk, path, &rest) : -1;
	g_autoptr(GError) cause = NULL;
	g_autoptr(GBytes) bytes = outside
	    ? file_read_beneath(outer, rest, MAX_FILE, &cause)
	    : store_read(call->desk->store, path, MAX_FILE, &cause);
	if (bytes)
		return view_file(call, &viewed, bytes, err);

	autoclose int folder = file_open_beneath(
	    outside ? outer : call->desk->root, rest, O_PATH | O_DIRECTORY);
	if (folder >= 0)
		view_folder(call, folder, &viewed);
	else
		view_nothing(call, path, cause);
	return true;
}

bool
memory_view_file(Call *call, GError **err)
{
	g_autoptr(WorkFile) file =
	    folders_locate(call, field_str(call->args, "path") ?: ".", err);
	if (!file)
		return false;
	Viewed viewed = { file->path, file->tainted, file->private,
		file->writable && !file->own };
	g_autoptr(GError) cause = NULL;
	g_autoptr(GBytes) bytes = work_file_read(file, MAX_FILE, &cause);
	if (bytes)
		return view_file(call, &viewed, bytes, err);
	autoclose int folder = file_open_real(file->real, O_PATH | O_DIRECTORY);
	if (folder >= 0) {
		view_folder(call, folder, &viewed);
		return true;
	}
	/* Whether a name exists there is part of what the folder holds. */
	g_autoptr(GError) problem = NULL;
	memory_fail_to_read(&problem, cause, file->path);
	call_finish(call,
	    &(Outcome){
	        .text = problem->message, .error = true, .private = file->private });
	return true;
}
