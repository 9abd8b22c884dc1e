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
} Changeset;

struct Backlog {
	Store *store;
	guint64 next;
	GPtrArray *changesets; /* in the order of their first writes */
	GHashTable *queued;    /* paths, since the last batch was filled */
};

static void
changeset_free(void *data)
{
	Changeset *changeset = data;
	g_free(changeset->owner);
	g_free(changeset->date);
	g_hash_table_unref(changeset->changes);
	json_decref(changeset->entry);
	g_free(changeset);
}

static Changeset *
add_changeset(Backlog *backlog, guint64 number, const char *owner, const char *date)
{
	Changeset *changeset = g_new0(Changeset, 1);
	changeset->number = number;
	changeset->owner = g_strdup(owner);
	changeset->date = g_strdup(date);
	changeset->changes = g_hash_table_new_full(
	    g_str_hash, g_str_equal, NULL, (GDestroyNotify)change_free);
	g_ptr_array_add(backlog->changesets, changeset);
	backlog->next = MAX(backlog->next, number + 1);
	return changeset;
}

static void
load_changeset(Backlog *backlog, const Row *row)
{
	Changeset *changeset =
	    add_changeset(backlog, g_ascii_strtoull(row->name, NULL, 16),
	        field_str(row->value, "owner"), field_str(row->value, "date"));
	changeset->entry = json_incref(json_object_get(row->value, "entry"));

	g_autofree char *prefix = g_strconcat(CHANGES, row->name, "/", NULL);
	g_autoptr(GPtrArray) rows = table_rows(store_table(backlog->store), prefix, 0);
	for (guint i = 0; i < rows->len; i++) {
		Change *change = change_from_json(((Row *)rows->pdata[i])->value);
		g_hash_table_replace(changeset->changes, change->path, change);
	}
}

static bool
skip_used_number(const char *key, G_GNUC_UNUSED const char *value,
    G_GNUC_UNUSED size_t size, void *data)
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
	*backlog = (Backlog){ store, now, g_ptr_array_new_with_free_func(changeset_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	table_scan(store_table(store), QUEUE, skip_used_number, backlog);
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), WORKS, 0);
	for (guint i = 0; i < rows->len; i++)
		load_changeset(backlog, rows->pdata[i]);
	return backlog;
}

void
backlog_free(Backlog *backlog)
{
	g_ptr_array_unref(backlog->changesets);
	g_hash_table_unref(backlog->queued);
	g_free(backlog);
}

static char *
changeset_key(const Changeset *changeset)
{
	return g_strdup_printf(WORKS NUMBER, changeset->number);
}

static char *
change_key(const Changeset *changeset, const char *path)
{
	g_autofree char *name = id_escape(path);
	return g_strdup_printf(CHANGES NUMBER "/%s", changeset->number, name);
}

static void
save_changeset(Backlog *backlog, const Changeset *changeset)
{
	g_autofree char *key = changeset_key(changeset);
	store_put(backlog->store, key,
	    json_pack("{ss ss sO*}", "owner", changeset->owner, "date", changeset->date,
	        "entry", changeset->entry));
}

static void
enqueue(Backlog *backlog, json_t *entry)
{
	char key[sizeof QUEUE + 16];
	g_snprintf(key, sizeof key, QUEUE NUMBER, backlog->next++);
	store_put(backlog->store, key, entry);
}

static void
enqueue_changeset(Backlog *backlog, Changeset *changeset)
{
	json_t *changes = json_array();
	GHashTableIter each;
	g_hash_table_iter_init(&each, changeset->changes);
	for (void *path, *change; g_hash_table_iter_next(&each, &path, &change);) {
		g_autofree char *key = change_key(changeset, path);
		store_delete(backlog->store, key);
		json_array_append_new(changes, change_to_json(change));
		g_hash_table_add(backlog->queued, g_strdup(path));
	}
	g_autofree char *key = changeset_key(changeset);
	store_delete(backlog->store, key);
	json_object_set_new(changeset->entry, "changes", changes);
	enqueue(backlog, g_steal_pointer(&changeset->entry));
}

static gboolean
is_in(void *path, G_GNUC_UNUSED void *change, void *changes)
{
	return g_hash_table_contains(changes, path);
}

static bool
must_wait(const Backlog *backlog, guint at)
{
	const Changeset *changeset = backlog->changesets->pdata[at];
	for (guint i = 0; i < at; i++) {
		const Changeset *earlier = backlog->changesets->pdata[i];
		if (g_str_equal(earlier->owner, changeset->owner) ||
		    g_hash_table_find(changeset->changes, is_in, earlier->changes))
			return true;
	}
	return false;
}

/* Takes entry. The changeset may be freed. */
static void
close_changeset(Backlog *backlog, Changeset *changeset, json_t *entry)
{
	changeset->entry = entry;
	for (guint i = 0; i < backlog->changesets->len;) {
		Changeset *next = backlog->changesets->pdata[i];
		if (next->entry && !must_wait(backlog, i)) {
			enqueue_changeset(backlog, next);
			g_ptr_array_remove_index(backlog->changesets, i);
			continue;
		}
		if (next == changeset)
			save_changeset(backlog, changeset);
		i++;
	}
}

static void
split_changeset(Backlog *backlog, Changeset *changeset)
{
	g_autoptr(json_t) trailers = json_object();
	if (g_str_has_prefix(changeset->owner, "thread/"))
		field_set_str(trailers, "Thread", changeset->owner + strlen("thread/"));
	g_autofree char *message = entry_message("Save the work so far", NULL, trailers);
	close_changeset(backlog, changeset,
	    json_pack("{ss ss}", "message", message, "date", changeset->date));
}

/* The owner's last changeset, which is still open unless it has an entry. */
static Changeset *
latest_changeset(const Backlog *backlog, const char *owner)
{
	for (guint i = backlog->changesets->len; i-- > 0;) {
		Changeset *changeset = backlog->changesets->pdata[i];
		if (g_str_equal(changeset->owner, owner))
			return changeset;
	}
	return NULL;
}

static Changeset *
last_writer(const Backlog *backlog, const char *path)
{
	for (guint i = backlog->changesets->len; i-- > 0;) {
		Changeset *changeset = backlog->changesets->pdata[i];
		if (g_hash_table_contains(changeset->changes, path))
			return changeset;
	}
	return NULL;
}

static bool
is_same(GBytes *a, GBytes *b)
{
	return a && b ? g_bytes_equal(a, b) : a == b;
}

/* Whether a later changeset, or a person, has written the path since this one began. */
static bool
is_interrupted(const Backlog *backlog, const Changeset *changeset, const Change *change)
{
	const Changeset *writer = last_writer(backlog, change->path);
	const Change *earlier = g_hash_table_lookup(changeset->changes, change->path);
	return (writer && writer->number > changeset->number) ||
	    (earlier && !change->blind && !is_same(earlier->after, change->before));
}

void
backlog_write(Backlog *backlog, const char *owner, Change *change, const char *date)
{
	Changeset *changeset = latest_changeset(backlog, owner);
	if (changeset && changeset->entry)
		changeset = NULL;
	if (changeset && is_interrupted(backlog, changeset, change))
		split_changeset(backlog, g_steal_pointer(&changeset));
	if (!changeset) {
		changeset = add_changeset(backlog, backlog->next, owner, date);
		save_changeset(backlog, changeset);
	}

	Change *earlier = g_hash_table_lookup(changeset->changes, change->path);
	if (earlier) {
		g_bytes_unref(change->before);
		change->before = g_steal_pointer(&earlier->before);
		change->blind = earlier->blind;
	}
	g_hash_table_replace(changeset->changes, change->path, change);
	g_autofree char *key = change_key(changeset, change->path);
	store_put(backlog->store, key, change_to_json(change));
}

void
backlog_commit(Backlog *backlog, const char *owner, json_t *entry)
{
	Changeset *changeset = latest_changeset(backlog, owner);
	if (changeset && changeset->entry)
		changeset = add_changeset(
		    backlog, backlog->next, owner, field_str(entry, "date"));
	if (changeset)
		close_changeset(backlog, changeset, entry);
	else
		enqueue(backlog, entry);
}

bool
backlog_cut(Backlog *backlog)
{
	/* The first changeset waits for no other, so it is open. */
	bool any = backlog->changesets->len;
	while (backlog->changesets->len)
		split_changeset(backlog, backlog->changesets->pdata[0]);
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
} BatchFill;

static bool
take_entry(const char *key, const char *value, size_t size, void *data)
{
	BatchFill *fill = data;
	Batch *batch = fill->batch;
	batch->partial =
	    batch->entries->len >= BATCH_ENTRIES || fill->bytes >= BATCH_BYTES;
	if (batch->partial)
		return false;
	g_ptr_array_add(batch->keys, g_strdup(key));
	g_ptr_array_add(batch->entries, g_strndup(value, size));
	fill->bytes += size;
	return true;
}

void
backlog_fill(Backlog *backlog, Batch *batch)
{
	table_scan(
	    store_table(backlog->store), QUEUE, take_entry, &(BatchFill){ batch, 0 });
	if (!batch->partial)
		g_hash_table_remove_all(backlog->queued);
}

void
backlog_drop(Backlog *backlog, const Batch *batch)
{
	for (guint i = 0; i < batch->done; i++)
		store_delete(backlog->store, batch->keys->pdata[i]);
}
