#include "daemon/history/backlog.h"

#include "base/id.h"

#define WORKS "audit/work/"
#define CHANGES "audit/change/"
#define QUEUE "audit/queue/"
#define NUMBER "%016" G_GINT64_MODIFIER "x"

#define BATCH_ENTRIES 8192
#define BATCH_BYTES (16 * MIB)

typedef struct {
	guint64 number;
	char *owner;
	char *date;
	GHashTable *changes; /* by path */
	json_t *entry;       /* NULL while it is open */
} Work;

struct Backlog {
	Store *store;
	guint64 next;
	GPtrArray *works;   /* in the order of their first writes */
	GHashTable *queued; /* paths, since the last batch was filled */
};

static void
work_free(void *data)
{
	Work *work = data;
	g_free(work->owner);
	g_free(work->date);
	g_hash_table_unref(work->changes);
	json_decref(work->entry);
	g_free(work);
}

static Work *
add_work(Backlog *backlog, guint64 number, const char *owner, const char *date)
{
	Work *work = g_new0(Work, 1);
	work->number = number;
	work->owner = g_strdup(owner);
	work->date = g_strdup(date);
	work->changes = g_hash_table_new_full(
	    g_str_hash, g_str_equal, NULL, (GDestroyNotify)change_free);
	g_ptr_array_add(backlog->works, work);
	backlog->next = MAX(backlog->next, number + 1);
	return work;
}

static void
load_work(Backlog *backlog, const Row *row)
{
	Work *work = add_work(backlog, g_ascii_strtoull(row->name, NULL, 16),
	    field_str(row->value, "owner"), field_str(row->value, "date"));
	work->entry = json_incref(json_object_get(row->value, "entry"));

	g_autofree char *prefix = g_strconcat(CHANGES, row->name, "/", NULL);
	g_autoptr(GPtrArray) rows = table_rows(store_table(backlog->store), prefix, 0);
	for (guint i = 0; i < rows->len; i++) {
		Change *change = change_from_json(((Row *)rows->pdata[i])->value);
		g_hash_table_replace(work->changes, change->path, change);
	}
}

static bool
pass_number(const char *key, G_GNUC_UNUSED const char *value, G_GNUC_UNUSED size_t size,
    void *data)
{
	Backlog *backlog = data;
	backlog->next =
	    MAX(backlog->next, g_ascii_strtoull(key + strlen(QUEUE), NULL, 16) + 1);
	return true;
}

Backlog *
backlog_open(Store *store, Time now)
{
	/* Numbers start at the time, so that none repeats, even if the spool is lost. */
	Backlog *backlog = g_new(Backlog, 1);
	*backlog = (Backlog){ store, now, g_ptr_array_new_with_free_func(work_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	table_scan(store_table(store), QUEUE, pass_number, backlog);
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), WORKS, 0);
	for (guint i = 0; i < rows->len; i++)
		load_work(backlog, rows->pdata[i]);
	return backlog;
}

void
backlog_free(Backlog *backlog)
{
	g_ptr_array_unref(backlog->works);
	g_hash_table_unref(backlog->queued);
	g_free(backlog);
}

static char *
work_key(const Work *work)
{
	return g_strdup_printf(WORKS NUMBER, work->number);
}

static char *
change_key(const Work *work, const char *path)
{
	g_autofree char *name = id_escape(path);
	return g_strdup_printf(CHANGES NUMBER "/%s", work->number, name);
}

static void
save_work(Backlog *backlog, const Work *work)
{
	g_autofree char *key = work_key(work);
	store_put(backlog->store, key,
	    json_pack("{ss ss sO*}", "owner", work->owner, "date", work->date, "entry",
	        work->entry));
}

static void
enqueue(Backlog *backlog, json_t *entry)
{
	char key[sizeof QUEUE + 16];
	g_snprintf(key, sizeof key, QUEUE NUMBER, backlog->next++);
	store_put(backlog->store, key, entry);
}

static void
enqueue_work(Backlog *backlog, Work *work)
{
	json_t *changes = json_array();
	GHashTableIter each;
	g_hash_table_iter_init(&each, work->changes);
	for (void *path, *change; g_hash_table_iter_next(&each, &path, &change);) {
		g_autofree char *key = change_key(work, path);
		store_delete(backlog->store, key);
		json_array_append_new(changes, change_to_json(change));
		g_hash_table_add(backlog->queued, g_strdup(path));
	}
	g_autofree char *key = work_key(work);
	store_delete(backlog->store, key);
	json_object_set_new(work->entry, "changes", changes);
	enqueue(backlog, g_steal_pointer(&work->entry));
}

static gboolean
is_in(void *path, G_GNUC_UNUSED void *change, void *changes)
{
	return g_hash_table_contains(changes, path);
}

static bool
must_wait(const Backlog *backlog, guint at)
{
	const Work *work = backlog->works->pdata[at];
	for (guint i = 0; i < at; i++) {
		const Work *earlier = backlog->works->pdata[i];
		if (g_str_equal(earlier->owner, work->owner) ||
		    g_hash_table_find(work->changes, is_in, earlier->changes))
			return true;
	}
	return false;
}

/* Takes entry. work may be gone afterwards. */
static void
close_work(Backlog *backlog, Work *work, json_t *entry)
{
	work->entry = entry;
	for (guint i = 0; i < backlog->works->len;) {
		Work *next = backlog->works->pdata[i];
		if (next->entry && !must_wait(backlog, i)) {
			enqueue_work(backlog, next);
			g_ptr_array_remove_index(backlog->works, i);
			continue;
		}
		if (next == work)
			save_work(backlog, work);
		i++;
	}
}

static void
cut_work(Backlog *backlog, Work *work)
{
	g_autoptr(json_t) trailers = json_object();
	if (g_str_has_prefix(work->owner, "thread/"))
		field_set_str(trailers, "Thread", work->owner + strlen("thread/"));
	g_autofree char *message = entry_message("Save the work so far", NULL, trailers);
	close_work(
	    backlog, work, json_pack("{ss ss}", "message", message, "date", work->date));
}

/* It is open unless it waits with its entry. */
static Work *
latest_work(const Backlog *backlog, const char *owner)
{
	for (guint i = backlog->works->len; i-- > 0;) {
		Work *work = backlog->works->pdata[i];
		if (g_str_equal(work->owner, owner))
			return work;
	}
	return NULL;
}

static Work *
last_writer(const Backlog *backlog, const char *path)
{
	for (guint i = backlog->works->len; i-- > 0;) {
		Work *work = backlog->works->pdata[i];
		if (g_hash_table_contains(work->changes, path))
			return work;
	}
	return NULL;
}

static bool
is_same(GBytes *a, GBytes *b)
{
	return a && b ? g_bytes_equal(a, b) : a == b;
}

/* Whether a later work, or a person, has written the path since work began. */
static bool
is_interrupted(const Backlog *backlog, const Work *work, const Change *change)
{
	const Work *writer = last_writer(backlog, change->path);
	const Change *earlier = g_hash_table_lookup(work->changes, change->path);
	return (writer && writer->number > work->number) ||
	    (earlier && !change->blind && !is_same(earlier->after, change->before));
}

void
backlog_write(Backlog *backlog, const char *owner, Change *change, const char *date)
{
	Work *work = latest_work(backlog, owner);
	if (work && work->entry)
		work = NULL;
	if (work && is_interrupted(backlog, work, change))
		cut_work(backlog, g_steal_pointer(&work));
	if (!work) {
		work = add_work(backlog, backlog->next, owner, date);
		save_work(backlog, work);
	}

	Change *earlier = g_hash_table_lookup(work->changes, change->path);
	if (earlier) {
		g_bytes_unref(change->before);
		change->before = g_steal_pointer(&earlier->before);
		change->blind = earlier->blind;
	}
	g_hash_table_replace(work->changes, change->path, change);
	g_autofree char *key = change_key(work, change->path);
	store_put(backlog->store, key, change_to_json(change));
}

void
backlog_commit(Backlog *backlog, const char *owner, json_t *entry)
{
	Work *work = latest_work(backlog, owner);
	if (work && work->entry)
		work = add_work(backlog, backlog->next, owner, field_str(entry, "date"));
	if (work)
		close_work(backlog, work, entry);
	else
		enqueue(backlog, entry);
}

bool
backlog_cut(Backlog *backlog)
{
	/* The first work waits for no other, so it is open. */
	bool any = backlog->works->len;
	while (backlog->works->len)
		cut_work(backlog, backlog->works->pdata[0]);
	return any;
}

bool
backlog_holds(const Backlog *backlog, const char *path)
{
	return g_hash_table_contains(backlog->queued, path) || last_writer(backlog, path);
}

typedef struct {
	Batch *batch;
	size_t bytes;
} Filling;

static bool
take_entry(const char *key, const char *value, size_t size, void *data)
{
	Filling *filling = data;
	Batch *batch = filling->batch;
	batch->partial =
	    batch->entries->len >= BATCH_ENTRIES || filling->bytes >= BATCH_BYTES;
	if (batch->partial)
		return false;
	g_ptr_array_add(batch->keys, g_strdup(key));
	g_ptr_array_add(batch->entries, g_strndup(value, size));
	filling->bytes += size;
	return true;
}

void
backlog_fill(Backlog *backlog, Batch *batch)
{
	table_scan(
	    store_table(backlog->store), QUEUE, take_entry, &(Filling){ batch, 0 });
	if (!batch->partial)
		g_hash_table_remove_all(backlog->queued);
}

void
backlog_drop(Backlog *backlog, const Batch *batch)
{
	for (guint i = 0; i < batch->done; i++)
		store_delete(backlog->store, batch->keys->pdata[i]);
}
