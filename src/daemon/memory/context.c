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

#define SHELVED_ROW "recall/shelved"

/* So many names are looked at on the main loop; a larger desk is left to a thread. */
#define QUICK_EFFORT 200

/* How long edits may gather before they are looked at unasked. */
#define SETTLE_MS 300

typedef struct Context {
	Desk *desk;
	SentLog *sent;
	guint version;

	char *instructions;
	size_t share; /* bytes that they may take */
	bool instructions_stale;

	NoteIndex *shelves;
	char *indexes[2]; /* by whether they are for a tainted thread */
	Time next_change; /* when the indexes are to be made anew */
	GHashTable *edited;
	bool lost;  /* edited does not tell all: memory/ needs a survey */
	bool large; /* a quick one does not do */
	guint settle;

	Job *surveyor;
	NoteScan survey;
	json_t *surveyed;
} Context;

/* Takes text. */
static void
replace_text(Context *context, char **kept, char *text)
{
	context->version += g_strcmp0(*kept, text) != 0;
	g_free(*kept);
	*kept = text;
}

static void
shelve(Context *context, const char *path)
{
	Desk *desk = context->desk;
	g_autoptr(GBytes) bytes = store_read(desk->store, path, INDEX_MAX_FILE, NULL);
	Time modified = note_scan_modified(desk->root, path);
	context->lost |= note_index_put(context->shelves, path, bytes,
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
shelve_edited(Context *context)
{
	if (!g_hash_table_size(context->edited))
		return;
	GHashTableIter each;
	g_hash_table_iter_init(&each, context->edited);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
		shelve(context, path);
	g_hash_table_remove_all(context->edited);
	if (!context->large)
		return;

	g_autoptr(json_t) paths = note_index_paths(context->shelves);
	g_autoptr(json_t) saved = table_get(context->desk->table, SHELVED_ROW);
	if (!json_equal(paths, saved))
		store_put(context->desk->store, SHELVED_ROW, g_steal_pointer(&paths));
}

static NoteScan
survey_of(const Desk *desk, size_t effort)
{
	return (
	    NoteScan){ desk->root, desk->config->zone, desk_now(desk), effort, false };
}

static void
join_surveyor(Context *context)
{
	g_clear_pointer(&context->surveyor, job_free);
	g_time_zone_unref(context->survey.zone);
	mark_edited(context, context->surveyed);
	json_decref(context->surveyed);
}

static void refresh(Context *context);

static void
survey_ended(void *data)
{
	Context *context = data;
	join_surveyor(context);
	refresh(context);
}

static void
survey_all(void *data)
{
	Context *context = data;
	note_scan_run(&context->survey, context->surveyed);
}

/* Until the thread is through a large desk, the shelves are as they were last saved. */
static void
start_survey(Context *context)
{
	Desk *desk = context->desk;
	NoteScan quick = survey_of(desk, QUICK_EFFORT);
	g_autoptr(json_t) paths = note_index_paths(context->shelves);
	g_autoptr(json_t) saved = table_get(desk->table, SHELVED_ROW);
	context->lost = false;
	context->large = !note_scan_run(&quick, paths);
	mark_edited(context, paths);
	mark_edited(context, saved);
	if (context->large) {
		context->survey = survey_of(desk, SIZE_MAX);
		g_time_zone_ref(context->survey.zone);
		context->surveyed = json_array();
		context->surveyor = job_start(survey_all, survey_ended, context);
	} else if (saved) {
		store_delete(desk->store, SHELVED_ROW);
	}
}

static void
mention_faults(Context *context)
{
	g_autofree char *faults = note_index_faults(context->shelves);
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
	context->lost |= context->next_change && now >= context->next_change;
	shelve_edited(context);
	if (context->lost && !context->surveyor) {
		start_survey(context);
		shelve_edited(context);
	}

	if (now < context->next_change)
		return;
	mention_faults(context);
	context->next_change = note_index_next_change(context->shelves, now);
	replace_text(context, &context->indexes[false],
	    note_index_render(context->shelves, false, now));
	replace_text(context, &context->indexes[true],
	    note_index_render(context->shelves, true, now));
}

static gboolean
settled(void *data)
{
	Context *context = data;
	context->settle = 0;
	refresh(context);
	return G_SOURCE_REMOVE;
}

static void
refresh_soon(Context *context)
{
	if (!context->settle)
		context->settle = g_timeout_add(SETTLE_MS, settled, context);
}

static void
heard(const char *path, guint32 mask, void *data)
{
	Context *context = data;
	if (!path || place_area(path) == AREA_SENT)
		sent_log_reread(context->sent);

	if (!path)
		context->lost = context->instructions_stale = true;
	else if (place_area(path) == AREA_INSTRUCTIONS)
		context->instructions_stale = true;
	else if ((mask & IN_ISDIR ? index_kind_for_folder : index_kind_for_file)(path) ==
	    INDEX_NONE)
		return;
	else if (mask & IN_ISDIR || g_hash_table_size(context->edited) >= QUICK_EFFORT)
		context->lost = true;
	else
		g_hash_table_add(context->edited, g_strdup(path));
	refresh_soon(context);
}

void
context_changed(Desk *desk, const char *path)
{
	heard(path, 0, desk->context);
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
	    ? note_index_compare(desk->context->shelves, path, text)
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
		.shelves = note_index_new(),
		.edited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	watch_add(desk->watch, MEMORY_DIR, true, heard, desk->context);
	return true;
}

/* A token is about four bytes, so the instructions get a quarter of the window. */
static void
context_configure(Desk *desk)
{
	json_t *options = config_get(desk->config, "model");
	g_autoptr(Model) model = options ? model_new(options) : NULL;
	desk->context->share = model ? (size_t)model->window : MAX_INSTRUCTIONS;
	heard(NULL, 0, desk->context);
}

/* With nothing left to send, `run --once` does not wait for the sent log's next batch. */
static bool
context_busy(Desk *desk)
{
	return desk->context->surveyor ||
	    (desk->once && !desk_is_working(desk) && sent_log_flush(desk->context->sent));
}

static void
context_stop(Desk *desk)
{
	Context *context = g_steal_pointer(&desk->context);
	watch_remove(desk->watch, context);
	g_clear_handle_id(&context->settle, g_source_remove);
	if (context->surveyor) {
		g_atomic_int_set(&context->survey.cancelled, true);
		join_surveyor(context);
	}
	sent_log_free(context->sent);
	note_index_free(context->shelves);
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
