#include "daemon/memory/context.h"

#include <stdint.h>

#include "daemon/memory/instructions.h"
#include "daemon/memory/sent_log.h"
#include "daemon/outbox/send.h"
#include "memory/note_index.h"
#include "memory/note_scan.h"
#include "memory/place.h"
#include "model/model.h"
#include "sys/job.h"

#define INDEXED_ROW "recall/shelved"

/* Directory entries that the main loop scans; a larger desk is left to a thread. */
#define QUICK_SCAN_ENTRIES 200

/* Edits are indexed after this delay, unless a run needs them sooner. */
#define DEBOUNCE_MS 300

typedef struct Context {
	Desk *desk;
	SentLog *sent;
	guint version;

	char *instructions;
	size_t share; /* bytes that the instructions may take */
	bool instructions_stale;

	NoteIndex *notes;
	char *indexes[2]; /* by whether they are for a tainted thread */
	Time next_change; /* when the indexes are to be made anew */
	GHashTable *edited;
	bool needs_scan; /* edited is incomplete  */
	bool large;      /* a quick scan does not see everything */
	guint debounce;

	Job *scan_job;
	NoteScan scan;
	json_t *scanned;
} Context;

/* Replaces a cached text, and takes the new one. */
static void
replace_text(Context *context, char **kept, char *text)
{
	context->version += g_strcmp0(*kept, text) != 0;
	g_free(*kept);
	*kept = text;
}

static void
index_file(Context *context, const char *path)
{
	Desk *desk = context->desk;
	g_autoptr(GBytes) bytes = store_read(desk->store, path, INDEX_MAX_FILE, NULL);
	Time modified = note_scan_modified(desk->root, path);
	context->needs_scan |= note_index_put(context->notes, path, bytes,
	    modified ? modified : desk_now(desk), desk->config->zone, desk_now(desk));
	context->next_change = 0;
}

static void
mark_edited(Context *context, const json_t *paths)
{
	for (size_t i = 0; i < json_array_size(paths); i++)
		g_hash_table_add(context->edited,
		    g_strdup(json_string_value(json_array_get(paths, i))));
}

static void
index_edited(Context *context)
{
	if (!g_hash_table_size(context->edited))
		return;
	GHashTableIter each;
	g_hash_table_iter_init(&each, context->edited);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
		index_file(context, path);
	g_hash_table_remove_all(context->edited);
	if (!context->large)
		return;

	g_autoptr(json_t) paths = note_index_paths(context->notes);
	g_autoptr(json_t) saved = table_get(context->desk->table, INDEXED_ROW);
	if (!json_equal(paths, saved))
		store_put(context->desk->store, INDEXED_ROW, g_steal_pointer(&paths));
}

static NoteScan
scan_of(const Desk *desk, size_t max_entries)
{
	return (NoteScan){ desk->root, desk->config->zone, desk_now(desk), max_entries,
		false };
}

static void
join_scan(Context *context)
{
	g_clear_pointer(&context->scan_job, job_free);
	g_time_zone_unref(context->scan.zone);
	mark_edited(context, context->scanned);
	json_decref(context->scanned);
}

static void refresh(Context *context);

static void
on_scan_done(void *data)
{
	Context *context = data;
	join_scan(context);
	refresh(context);
}

static void
scan_all(void *data)
{
	Context *context = data;
	note_scan_run(&context->scan, context->scanned);
}

/* On a large desk, the index has the paths last saved until the scan's thread ends. */
static void
start_scan(Context *context)
{
	Desk *desk = context->desk;
	NoteScan quick = scan_of(desk, QUICK_SCAN_ENTRIES);
	g_autoptr(json_t) paths = note_index_paths(context->notes);
	g_autoptr(json_t) saved = table_get(desk->table, INDEXED_ROW);
	context->needs_scan = false;
	context->large = !note_scan_run(&quick, paths);
	mark_edited(context, paths);
	mark_edited(context, saved);
	if (context->large) {
		context->scan = scan_of(desk, SIZE_MAX);
		g_time_zone_ref(context->scan.zone);
		context->scanned = json_array();
		context->scan_job = job_start(scan_all, on_scan_done, context);
	} else if (saved) {
		store_delete(desk->store, INDEXED_ROW);
	}
}

static void
mention_faults(Context *context)
{
	g_autofree char *faults = note_index_faults(context->notes);
	if (faults)
		messages_notice(context->desk, NULL, "notes", "%s", faults);
	else
		messages_all_clear(context->desk, "notes");
}

static void
refresh(Context *context)
{
	if (context->instructions_stale) {
		context->instructions_stale = false;
		replace_text(context, &context->instructions,
		    instructions_read(context->desk, context->share));
	}

	/* Notes that have expired make room for older ones. */
	Time now = desk_now(context->desk);
	context->needs_scan |= context->next_change && now >= context->next_change;
	index_edited(context);
	if (context->needs_scan && !context->scan_job) {
		start_scan(context);
		index_edited(context);
	}

	if (now < context->next_change)
		return;
	mention_faults(context);
	context->next_change = note_index_next_change(context->notes, now);
	replace_text(context, &context->indexes[false],
	    note_index_render(context->notes, false, now));
	replace_text(context, &context->indexes[true],
	    note_index_render(context->notes, true, now));
}

static gboolean
on_debounce(void *data)
{
	Context *context = data;
	context->debounce = 0;
	refresh(context);
	return G_SOURCE_REMOVE;
}

static void
refresh_soon(Context *context)
{
	if (!context->debounce)
		context->debounce = g_timeout_add(DEBOUNCE_MS, on_debounce, context);
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Context *context = data;
	if (!path || place_area(path) == AREA_SENT)
		sent_log_reread(context->sent);

	if (!path)
		context->needs_scan = context->instructions_stale = true;
	else if (place_area(path) == AREA_INSTRUCTIONS)
		context->instructions_stale = true;
	else if ((mask & IN_ISDIR ? index_kind_for_folder : index_kind_for_file)(path) ==
	    INDEX_NONE)
		return;
	else if (mask & IN_ISDIR ||
	    g_hash_table_size(context->edited) >= QUICK_SCAN_ENTRIES)
		context->needs_scan = true;
	else
		g_hash_table_add(context->edited, g_strdup(path));
	refresh_soon(context);
}

void
context_changed(Desk *desk, const char *path)
{
	on_change(path, 0, desk->context);
	refresh(desk->context);
}

const char *
context_instructions(Desk *desk)
{
	refresh(desk->context);
	return desk->context->instructions;
}

const char *
context_indexes(Desk *desk, bool tainted)
{
	refresh(desk->context);
	return desk->context->indexes[tainted];
}

guint
context_version(Desk *desk)
{
	refresh(desk->context);
	return desk->context->version;
}

char *
context_compare(Desk *desk, const char *path, const char *text)
{
	refresh(desk->context);
	return index_kind_for_file(path) == INDEX_NOTES
	    ? note_index_compare(desk->context->notes, path, text)
	    : NULL;
}

char *
context_sent(Desk *desk, bool tainted)
{
	return sent_log_latest(desk->context->sent, tainted);
}

static void
context_log_sent(Desk *desk, const Message *message)
{
	sent_log_add(desk->context->sent, message);
}

static bool
context_start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->context = g_new(Context, 1);
	*desk->context = (Context){
		.desk = desk,
		.sent = sent_log_new(desk),
		.notes = note_index_new(),
		.edited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	watch_add(desk->watch, MEMORY_DIR, true, on_change, desk->context);
	return true;
}

/* A token is about four bytes, so the instructions get a quarter of the window. */
static void
context_configure(Desk *desk)
{
	json_t *options = config_get(desk->config, "model");
	g_autoptr(Model) model = options ? model_new(options, desk->root) : NULL;
	desk->context->share = model ? (size_t)model->window : MAX_INSTRUCTIONS;
	on_change(NULL, 0, desk->context);
}

/* With nothing left to send, `run --once` does not wait for the sent log's next batch. */
static bool
context_busy(Desk *desk)
{
	return desk->context->scan_job ||
	    (desk_is_finishing(desk) && !desk_is_working(desk) &&
	        sent_log_flush(desk->context->sent));
}

static void
context_stop(Desk *desk)
{
	Context *context = g_steal_pointer(&desk->context);
	watch_remove(desk->watch, context);
	g_clear_handle_id(&context->debounce, g_source_remove);
	if (context->scan_job) {
		g_atomic_int_set(&context->scan.cancelled, true);
		join_scan(context);
	}
	sent_log_free(context->sent);
	note_index_free(context->notes);
	g_hash_table_unref(context->edited);
	g_free(context->instructions);
	g_free(context->indexes[false]);
	g_free(context->indexes[true]);
	g_free(context);
}

const Part context_part = {
	.start = context_start,
	.configure = context_configure,
	.busy = context_busy,
	.stop = context_stop,
	.message_delivered = context_log_sent,
};
