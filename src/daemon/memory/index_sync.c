#include "daemon/memory/index_sync.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "daemon/memory/documents.h"
#include "state/spend_row.h"
#include "sys/shrink.h"

#define QUIET_MS 1000

/* The share of the day's limits up to which vectors are made unasked: runs need the rest.
 */
#define BACKGROUND_SHARE 0.5

/* Tokens that one task may embed. Their cost is booked when it ends. */
#define TASK_TOKENS 200000

/* Past this many changes a root is scanned, not listened to: a burst costs nothing. */
#define MAX_CHANGES 1000

typedef struct Search Search;

typedef struct {
	Search *search;
	char *path;
	GHashTable *changed; /* paths; NULL while it is not watched */
} WatchedRoot;

typedef struct {
	SearchWork *work;
	SearchDone *done;
	void *data;
	GDestroyNotify free_data;
	bool background;

	Search *search;
	Sources *sources;
	Lookup lookup;
	Conversions conversions;
	EmbedMeter meter;
	int stop;
	bool updated; /* the index has all of lookup.changed */
	GError *error;
	GThread *thread;
} IndexTask;

struct Search {
	Desk *desk;
	Sources *sources;
	GPtrArray *roots;
	GQueue waiting;
	IndexTask *running;
	guint starter;    /* the source that starts the next task */
	guint quiet;      /* the debounce timer */
	bool dirty;       /* something changed since that timer last fired */
	char *last_error; /* that was reported */
};

static void start_next(Search *search);

static void
task_free(void *data)
{
	IndexTask *task = data;
	if (task->free_data)
		task->free_data(task->data);
	g_clear_pointer(&task->sources, sources_unref);
	g_strfreev(task->lookup.changed);
	conversions_clear(&task->conversions);
	g_clear_error(&task->error);
	g_free(task);
}

static gboolean
on_starter(void *data)
{
	Search *search = data;
	search->starter = 0;
	start_next(search);
	return G_SOURCE_REMOVE;
}

/* The task starts on a later turn of the loop: starting drains the watch, which a
 * listener must not do. */
static void
enqueue(Search *search, IndexTask fields)
{
	fields.search = search;
	g_queue_push_tail(&search->waiting, g_memdup2(&fields, sizeof fields));
	if (search->running && search->running->background)
		g_atomic_int_set(&search->running->stop, true);
	if (!search->starter)
		search->starter =
		    g_idle_add_full(G_PRIORITY_DEFAULT, on_starter, search, NULL);
}

void
search_submit(
    Desk *desk, SearchWork *work, SearchDone *done, void *data, GDestroyNotify free_data)
{
	enqueue(desk->search,
	    (IndexTask){
	        .work = work, .done = done, .data = data, .free_data = free_data });
}

static bool
update(Lookup *lookup, G_GNUC_UNUSED void *data, GError **err)
{
	return search_update(lookup, err);
}

static gboolean
on_quiet(void *data)
{
	Search *search = data;
	bool busy = search->dirty || store_is_busy(search->desk->store);
	search->dirty = false;
	if (busy)
		return G_SOURCE_CONTINUE;
	search->quiet = 0;
	if (search->running || search->waiting.length)
		search->dirty = true; /* the end of that task looks again */
	else
		enqueue(search, (IndexTask){ .work = update, .background = true });
	return G_SOURCE_REMOVE;
}

static void
await_quiet(Search *search)
{
	search->dirty = true;
	if (!search->quiet && !desk_is_finishing(search->desk))
		search->quiet = g_timeout_add(QUIET_MS, on_quiet, search);
}

/* Stops watching a root, so that the next task scans all of it. */
static void
root_unwatch(WatchedRoot *root)
{
	watch_remove(root->search->desk->watch, root);
	g_clear_pointer(&root->changed, g_hash_table_unref);
}

static void
root_free(void *data)
{
	WatchedRoot *root = data;
	root_unwatch(root);
	g_free(root->path);
	g_free(root);
}

static void
on_change(const char *path, G_GNUC_UNUSED guint32 mask, void *data)
{
	WatchedRoot *root = data;
	if (path &&
	    (strrchr(path, '/')[1] == '.' ||
	        sources_lead_home(root->search->sources, path)))
		return;
	if (!path || g_hash_table_size(root->changed) >= MAX_CHANGES)
		root_unwatch(root);
	else
		g_hash_table_add(root->changed, g_strdup(path));
	await_quiet(root->search);
}

static char **
take_changes(Search *search)
{
	watch_drain(search->desk->watch);
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	for (guint i = 0; i < search->roots->len; i++) {
		WatchedRoot *root = search->roots->pdata[i];
		if (!root->changed) {
			root->changed =
			    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
			watch_add(search->desk->watch, root->path, true, on_change, root);
			g_strv_builder_add(paths, root->path);
		}
		g_autofree const char **changed =
		    (const char **)g_hash_table_get_keys_as_array(root->changed, NULL);
		g_strv_builder_addv(paths, changed);
		g_hash_table_remove_all(root->changed);
	}
	return g_strv_builder_end(paths);
}

/* Reports an error only if it is new, since the same one would recur at every edit. */
static void
report_error(Search *search, const IndexTask *task)
{
	const char *error = task->error ? task->error->message : NULL;
	if (error && g_strcmp0(error, search->last_error) != 0)
		report_or_drop("search: %s", error);
	g_free(search->last_error);
	search->last_error = g_strdup(error);
}

static gboolean
on_finished(void *data)
{
	IndexTask *task = data;
	Search *search = task->search;
	g_thread_join(task->thread);
	search->running = NULL;
	for (guint i = 0; !task->updated && i < search->roots->len; i++)
		root_unwatch(search->roots->pdata[i]);
	if (task->meter.used.tokens)
		desk_spent(search->desk, task->meter.used);
	if (task->done)
		task->done(task->error, task->data);
	bool unfinished = task->meter.exhausted && task->meter.used.tokens;
	search->dirty |= unfinished || task->conversions.waiting;
	documents_report_missing(search->desk, task->conversions.missing);
	if (task->background && !task->stop && !unfinished)
		report_error(search, task);
	/* A search leaves vectors to be made, and memory to be given back. */
	if (!task->background || search->dirty)
		await_quiet(search);
	task_free(task);
	start_next(search);
	return G_SOURCE_REMOVE;
}

static void *
run_task(void *data)
{
	IndexTask *task = data;
	/* On Linux this is the thread's own priority, and ends with it. */
	if (task->background)
		setpriority(PRIO_PROCESS, gettid(), 19);
	task->updated = task->work(&task->lookup, task->data, &task->error);
	if (task->background && task->updated)
		search_embed(&task->lookup, &task->error);
	if (task->background)
		shrink_heap();
	g_idle_add_full(G_PRIORITY_DEFAULT, on_finished, task, NULL);
	return NULL;
}

static void
start_next(Search *search)
{
	if (search->running || !search->waiting.length)
		return;
	Desk *desk = search->desk;
	IndexTask *task = search->running = g_queue_pop_head(&search->waiting);
	task->lookup.changed = take_changes(search);
	task->lookup.sources = task->sources = sources_ref(search->sources);
	task->lookup.stop = &task->stop;
	task->lookup.now = desk_now(desk);
	task->conversions.convert = extract_text;
	task->lookup.conversions = &task->conversions;
	task->lookup.meter = &task->meter;
	task->meter.allowed = spend_left_today(desk->table, desk->config, desk_now(desk),
	    task->background ? BACKGROUND_SHARE : 1);
	task->meter.allowed.tokens = MIN(task->meter.allowed.tokens, TASK_TOKENS);
	task->thread = g_thread_new("search", run_task, task);
}

/* Answers from the worker, which spares the command a turn of the loop. */
static bool
update_for_command(Lookup *lookup, void *path, GError **err)
{
	bool updated = search_update(lookup, err);
	if (updated)
		unlinkat(lookup->sources->root, path, 0);
	return updated;
}

static void
on_ask(const char *path, guint32 mask, void *data)
{
	Search *search = data;
	if (path && mask & IN_CREATE)
		search_submit(
		    search->desk, update_for_command, NULL, g_strdup(path), g_free);
	/* The cache was deleted, and perhaps made again by a command that now waits. */
	g_autoptr(GPtrArray) names =
	    path ? NULL : file_list(search->desk->root, SEARCH_ASKS_DIR);
	for (guint i = 0; names && i < names->len; i++)
		search_submit(search->desk, update_for_command, NULL,
		    g_build_filename(SEARCH_ASKS_DIR, names->pdata[i], NULL), g_free);
}

/* A text that has just become a secret must leave the index. */
static void
on_secret(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *search)
{
	await_quiet(search);
}

const char *const *
search_folders(Desk *desk)
{
	return (const char *const *)desk->search->sources->folders;
}

static void
configure(Desk *desk)
{
	Search *search = desk->search;
	g_clear_pointer(&search->sources, sources_unref);
	search->sources = sources_new(desk->config, desk->root, desk->path);
	/* Stop background embedding: the new config may let less go to the endpoint. */
	if (search->running && search->running->background)
		g_atomic_int_set(&search->running->stop, true);
	g_ptr_array_set_size(search->roots, 0);
	for (char **path = search->sources->roots; *path; path++) {
		WatchedRoot root = { search, g_strdup(*path), NULL };
		g_ptr_array_add(search->roots, g_memdup2(&root, sizeof root));
	}
	await_quiet(search);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	Search *search = desk->search = g_new0(Search, 1);
	search->desk = desk;
	search->sources = sources_new(desk->config, desk->root, desk->path);
	search->roots = g_ptr_array_new_with_free_func(root_free);
	watch_add(desk->watch, SEARCH_ASKS_DIR, false, on_ask, search);
	watch_add(desk->watch, "secrets", false, on_secret, search);
	return true;
}

static bool
busy(Desk *desk)
{
	/* An exit does not wait for the index to be brought up to date. */
	const IndexTask *running = desk->search->running;
	return (running && !(running->background && desk_is_leaving(desk))) ||
	    desk->search->waiting.length;
}

static void
stop(Desk *desk)
{
	Search *search = g_steal_pointer(&desk->search);
	if (search->running) {
		g_atomic_int_set(&search->running->stop, true);
		g_thread_join(search->running->thread);
		g_idle_remove_by_data(search->running);
		task_free(search->running);
	}
	g_queue_clear_full(&search->waiting, task_free);
	g_clear_handle_id(&search->starter, g_source_remove);
	g_clear_handle_id(&search->quiet, g_source_remove);
	watch_remove(desk->watch, search);
	g_ptr_array_unref(search->roots);
	sources_unref(search->sources);
	g_free(search->last_error);
	g_free(search);
}

const Part search_part = { .check = sources_check,
	.start = start,
	.configure = configure,
	.busy = busy,
	.stop = stop };
