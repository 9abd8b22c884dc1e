/* memory_view.c - the memory tool's view: a folder, a page of text, a document, or an
 * image. */
#include "daemon/builtins/memory.h"

#include <fcntl.h>
#include <string.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/fact.h"
#include "base/file.h"
#include "base/media.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/memory/documents.h"
#include "daemon/memory/index_sync.h"
#include "daemon/tools/pages.h"
#include "memory/edit.h"
#include "memory/listing.h"
#include "memory/place.h"

#define MAX_FILE (16 * MIB)
#define PAGE_BYTES (12 * KIB)

/* What is viewed, and the labels that it has by where it lies. */
typedef struct {
	const char *path;
	bool external, private;
	bool tracked;  /* the thread is to remember which version it saw */
	bool personal; /* it may be mail, or what a tool knows of the owner */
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
	        .personal = viewed->personal,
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

/* Breaks the lines that are longer than a page, whose middle could never be viewed. */
static char *
fold_long_lines(const char *text)
{
	GString *out = g_string_new(NULL);
	for (size_t length; *text; text += length) {
		const char *end = memchr(text, '\n', strnlen(text, PAGE_BYTES));
		bool too_long = !end && strnlen(text, PAGE_BYTES + 1) > PAGE_BYTES;
		end = end      ? end + 1
		    : too_long ? g_utf8_prev_char(text + PAGE_BYTES)
		               : text + strlen(text);
		length = end - text;
		g_string_append(
		    g_string_append_len(out, text, (gssize)length), too_long ? "\n" : "");
	}
	return g_string_free(out, FALSE);
}

/* The lines that the call asks for, under a heading. */
static char *
number_lines(const Call *call, const Viewed *viewed, const char *text, GError **err)
{
	const json_t *range = json_object_get(call->args, "view_range");
	const json_t *first = json_array_get(range, 0), *last = json_array_get(range, 1);
	/* A file that the model may edit keeps its own line numbers. */
	g_autofree char *folded = viewed->tracked ? NULL : fold_long_lines(text);
	g_autofree char *lines =
	    edit_number(folded ?: text, (gint64)json_number_value(first),
	        last ? (gint64)json_number_value(last) : -1, PAGE_BYTES, err);
	g_autofree char *shown = place_show(viewed->path);
	return lines ? g_strconcat("Here's the content of ", shown,
	                   " with line numbers:\n", lines, NULL)
	             : NULL;
}

static bool
view_text(Call *call, const Viewed *viewed, GBytes *bytes, json_t *seen, GError **err)
{
	g_auto(Decoded) decoded = charset_decode_bytes(bytes, NULL);
	g_autofree char *lines = number_lines(call, viewed, decoded.text, err);
	if (!lines)
		return false;
	g_autofree char *twin = mention_twin(call, viewed->path);
	g_autofree char *text = g_strconcat(lines, twin ?: "", decoded.remark, NULL);
	/* What has a NUL could hide a stamp. */
	bool external =
	    viewed->external || !bytes_are_text(bytes) || fact_is_stamped(decoded.text);
	call_finish(call,
	    &(Outcome){ .text = text,
	        .external = external,
	        .private = viewed->private,
	        .personal = viewed->personal,
	        .seen = seen });
	return true;
}

/* A document on its way through a converter. */
typedef struct {
	Call *call;
	Viewed viewed; /* owns its path */
	GBytes *bytes;
	json_t *seen;
	Extraction *extraction;
} DocumentView;

static void
document_view_free(void *data)
{
	DocumentView *view = data;
	g_clear_pointer(&view->extraction, extract_cancel);
	g_free((char *)view->viewed.path);
	g_bytes_unref(view->bytes);
	json_decref(view->seen);
	g_free(view);
}

static void
on_converted(const Extracted *result, void *data)
{
	DocumentView *view = data;
	Call *call = view->call;
	view->extraction = call->work = NULL;
	call->abandon = NULL;
	documents_report(call->desk, result);

	/* A PDF or an image goes to the model too, once: not with each page of its text.
	 */
	size_t size = 0;
	const char *start = g_bytes_get_data(view->bytes, &size);
	bool attach =
	    media_type(start, size) && !json_object_get(call->args, "view_range");
	g_autoptr(json_t) media = json_array();
	g_autofree char *line = attach
	    ? spill_file(call->desk, strrchr(view->viewed.path, '/') + 1, view->bytes,
	          media, call->private || view->viewed.private)
	    : NULL;
	g_autofree char *converted = documents_text(result);
	g_autofree char *redacted = secrets_redact(call->desk->secrets, converted);
	g_autoptr(GError) err = NULL;
	g_autofree char *lines = number_lines(call, &view->viewed, redacted, &err);
	g_autofree char *text = g_strconcat(lines ?: err->message, line, NULL);
	call_finish(call,
	    &(Outcome){ .text = text,
	        .error = !lines,
	        .external = true,
	        .private = view->viewed.private,
	        .personal = view->viewed.personal,
	        .media = media,
	        .seen = view->seen });
	document_view_free(view);
}

static void
view_document(Call *call, const Viewed *viewed, GBytes *bytes, json_t *seen)
{
	DocumentView *view = g_new(DocumentView, 1);
	*view =
	    (DocumentView){ call, *viewed, g_bytes_ref(bytes), json_incref(seen), NULL };
	view->viewed.path = g_strdup(viewed->path);
	view->viewed.tracked = false;
	call->work = view;
	call->abandon = document_view_free;
	view->extraction = documents_extract(call->desk,
	    (ExtractRequest){ .bytes = bytes,
	        .name = strrchr(viewed->path, '/') + 1,
	        .done = on_converted,
	        .data = view });
}

/* HTML and the like are shown as they are written, but among the knowledge as searched.
 */
static bool
is_document(const Call *call, const char *path, GBytes *bytes)
{
	bool knowledge = place_area(path) == AREA_OUTSIDE ||
	    path_within(path, MEMORY_DIR "/knowledge");
	const char *kind = doctype_of(bytes, "", path);
	bool source = kind ? doctype_is_text(kind) : charset_is_text(bytes);
	return (knowledge || !source) &&
	    doctype_is_convertible(documents_converters(call->desk), bytes, "", path);
}

static bool
view_file(Call *call, const Viewed *viewed, GBytes *bytes, GError **err)
{
	g_autofree char *digest = viewed->tracked ? memory_digest(bytes) : NULL;
	g_autoptr(json_t) seen = digest ? json_pack("{ss}", viewed->path, digest) : NULL;
	if (is_document(call, viewed->path, bytes))
		view_document(call, viewed, bytes, seen);
	else if (charset_is_text(bytes))
		return view_text(call, viewed, bytes, seen, err);
	else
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
		path_within(path, MEMORY_DIR), false };
	/* What tainted threads have told the owner may come of mail. */
	viewed.personal = place_area(path) == AREA_SENT && strstr(path, ".external");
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
		file->writable && !file->own, false };
	g_autoptr(GError) cause = NULL;
	g_autoptr(GBytes) bytes = work_file_read(file, MAX_FILE, &cause);
	/* As for the shell, that is any outside content that its thread has not brought.
	 */
	viewed.personal = bytes && file->tainted && !(file->own && call->tainted) &&
	    !pages_has_fetched(call, bytes);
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
