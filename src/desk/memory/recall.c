#include "desk/memory/recall.h"

#include <stdint.h>

#include "desk/memory/instructions.h"
#include "desk/memory/sent_log.h"
#include "desk/messages/messages.h"
#include "desk/parts.h"
#include "memory/place.h"
#include "memory/shelves.h"
#include "memory/survey.h"
#include "model/model.h"
#include "sys/job.h"

#define SHELVED_ROW "recall/shelved"

/* So many names are looked at on the main loop; a larger desk is left to a thread. */
#define QUICK_EFFORT 200

/* How long edits may gather before they are looked at unasked. */
#define SETTLE_MS 300

typedef struct Recall {
	Desk *desk;
	SentLog *sent;
	guint version;

	char *instructions;
	size_t share; /* bytes that they may take */
	bool instructions_stale;

	Shelves *shelves;
	char *indexes[2]; /* by whether they are for a tainted thread */
	Time next_change; /* when the indexes are to be made anew */
	GHashTable *edited;
	bool lost;  /* edited does not tell all: memory/ needs a survey */
	bool large; /* a quick one does not do */
	guint settle;

	Job *surveyor;
	Survey survey;
	json_t *surveyed;
} Recall;

/* Takes text. */
static void
replace_text(Recall *recall, char **kept, char *text)
{
	recall->version += g_strcmp0(*kept, text) != 0;
	g_free(*kept);
	*kept = text;
}

static void
shelve(Recall *recall, const char *path)
{
	Desk *desk = recall->desk;
	g_autoptr(GBytes) bytes = store_read(desk->store, path, SHELF_MAX_FILE, NULL);
	Time modified = survey_modified(desk->root, path);
	recall->lost |= shelves_put(recall->shelves, path, bytes,
	    modified ? modified : desk_now(desk), desk->config->zone, desk_now(desk));
	recall->next_change = 0;
}

static void
mark_edited(Recall *recall, const json_t *paths)
{
	for (size_t i = 0; i < json_array_size(paths); i++)
		g_hash_table_add(recall->edited,
		    g_strdup(json_string_value(json_array_get(paths, i))));
}

static void
shelve_edited(Recall *recall)
{
	if (!g_hash_table_size(recall->edited))
		return;
	GHashTableIter each;
	g_hash_table_iter_init(&each, recall->edited);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
		shelve(recall, path);
	g_hash_table_remove_all(recall->edited);
	if (!recall->large)
		return;

	g_autoptr(json_t) paths = shelves_paths(recall->shelves);
	g_autoptr(json_t) saved = table_get(recall->desk->table, SHELVED_ROW);
	if (!json_equal(paths, saved))
		store_put(recall->desk->store, SHELVED_ROW, g_steal_pointer(&paths));
}

static Survey
survey_of(const Desk *desk, size_t effort)
{
	return (Survey){ desk->root, desk->config->zone, desk_now(desk), effort, false };
}

static void
join_surveyor(Recall *recall)
{
	g_clear_pointer(&recall->surveyor, job_free);
	g_time_zone_unref(recall->survey.zone);
	mark_edited(recall, recall->surveyed);
	json_decref(recall->surveyed);
}

static void refresh(Recall *recall);

static void
survey_ended(void *data)
{
	Recall *recall = data;
	join_surveyor(recall);
	refresh(recall);
}

static void
survey_all(void *data)
{
	Recall *recall = data;
	survey_run(&recall->survey, recall->surveyed);
}

/* Until the thread is through a large desk, the shelves are as they were last saved. */
static void
start_survey(Recall *recall)
{
	Desk *desk = recall->desk;
	Survey quick = survey_of(desk, QUICK_EFFORT);
	g_autoptr(json_t) paths = shelves_paths(recall->shelves);
	g_autoptr(json_t) saved = table_get(desk->table, SHELVED_ROW);
	recall->lost = false;
	recall->large = !survey_run(&quick, paths);
	mark_edited(recall, paths);
	mark_edited(recall, saved);
	if (recall->large) {
		recall->survey = survey_of(desk, SIZE_MAX);
		g_time_zone_ref(recall->survey.zone);
		recall->surveyed = json_array();
		recall->surveyor = job_start(survey_all, survey_ended, recall);
	} else if (saved) {
		store_delete(desk->store, SHELVED_ROW);
	}
}

static void
mention_faults(Recall *recall)
{
	g_autofree char *faults = shelves_faults(recall->shelves);
	if (faults)
		messages_notice(recall->desk, NULL, "notes", "%s", faults);
	else
		messages_all_clear(recall->desk, "notes");
}

static void
refresh(Recall *recall)
{
	if (recall->instructions_stale) {
		recall->instructions_stale = false;
		replace_text(recall, &recall->instructions,
		    instructions_read(recall->desk, recall->share));
	}

	/* Notes that have expired make room for older ones. */
	Time now = desk_now(recall->desk);
	recall->lost |= recall->next_change && now >= recall->next_change;
	shelve_edited(recall);
	if (recall->lost && !recall->surveyor) {
		start_survey(recall);
		shelve_edited(recall);
	}

	if (now < recall->next_change)
		return;
	mention_faults(recall);
	recall->next_change = shelves_next_change(recall->shelves, now);
	replace_text(
	    recall, &recall->indexes[false], shelves_render(recall->shelves, false, now));
	replace_text(
	    recall, &recall->indexes[true], shelves_render(recall->shelves, true, now));
}

static gboolean
settled(void *data)
{
	Recall *recall = data;
	recall->settle = 0;
	refresh(recall);
	return G_SOURCE_REMOVE;
}

static void
refresh_soon(Recall *recall)
{
	if (!recall->settle)
		recall->settle = g_timeout_add(SETTLE_MS, settled, recall);
}

static void
heard(const char *path, guint32 mask, void *data)
{
	Recall *recall = data;
	if (!path || place_area(path) == AREA_SENT)
		sent_log_reread(recall->sent);

	if (!path)
		recall->lost = recall->instructions_stale = true;
	else if (place_area(path) == AREA_INSTRUCTIONS)
		recall->instructions_stale = true;
	else if ((mask & IN_ISDIR ? shelf_for_folder : shelf_for_file)(path) ==
	    SHELF_NONE)
		return;
	else if (mask & IN_ISDIR || g_hash_table_size(recall->edited) >= QUICK_EFFORT)
		recall->lost = true;
	else
		g_hash_table_add(recall->edited, g_strdup(path));
	refresh_soon(recall);
}

void
recall_changed(Desk *desk, const char *path)
{
	heard(path, 0, desk->recall);
	refresh(desk->recall);
}

const char *
recall_instructions(Desk *desk)
{
	refresh(desk->recall);
	return desk->recall->instructions;
}

const char *
recall_indexes(Desk *desk, bool tainted)
{
	refresh(desk->recall);
	return desk->recall->indexes[tainted];
}

guint
recall_version(Desk *desk)
{
	refresh(desk->recall);
	return desk->recall->version;
}

char *
recall_compare(Desk *desk, const char *path, const char *text)
{
	refresh(desk->recall);
	return shelf_for_file(path) == SHELF_NOTES
	    ? shelves_compare(desk->recall->shelves, path, text)
	    : NULL;
}

char *
recall_sent(Desk *desk, bool tainted)
{
	return sent_log_latest(desk->recall->sent, tainted);
}

void
recall_log_sent(Desk *desk, const Message *message)
{
	sent_log_add(desk->recall->sent, message);
}

static bool
recall_start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->recall = g_new(Recall, 1);
	*desk->recall = (Recall){
		.desk = desk,
		.sent = sent_log_new(desk),
		.shelves = shelves_new(),
		.edited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	watch_add(desk->watch, MEMORY_DIR, true, heard, desk->recall);
	return true;
}

/* A token is about four bytes, so the instructions get a quarter of the window. */
static void
recall_configure(Desk *desk)
{
	json_t *options = config_get(desk->config, "model");
	g_autoptr(Model) model = options ? model_new(options) : NULL;
	desk->recall->share = model ? (size_t)model->window : MAX_INSTRUCTIONS;
	heard(NULL, 0, desk->recall);
}

/* With nothing left to send, `run --once` does not wait for the sent log's next batch. */
static bool
recall_busy(Desk *desk)
{
	return desk->recall->surveyor ||
	    (desk->once && !scheduler_part.busy(desk) && !dispatch_part.busy(desk) &&
	        sent_log_flush(desk->recall->sent));
}

static void
recall_stop(Desk *desk)
{
	Recall *recall = g_steal_pointer(&desk->recall);
	watch_remove(desk->watch, recall);
	g_clear_handle_id(&recall->settle, g_source_remove);
	if (recall->surveyor) {
		g_atomic_int_set(&recall->survey.cancelled, true);
		join_surveyor(recall);
	}
	sent_log_free(recall->sent);
	shelves_free(recall->shelves);
	g_hash_table_unref(recall->edited);
	g_free(recall->instructions);
	g_free(recall->indexes[false]);
	g_free(recall->indexes[true]);
	g_free(recall);
}

const Part recall_part = {
	.start = recall_start,
	.configure = recall_configure,
	.busy = recall_busy,
	.stop = recall_stop,
};
