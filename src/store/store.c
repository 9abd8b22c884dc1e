/*
 * The main loop fills the open batch while a worker thread takes the one before
 * it through the journal. So a lone transaction is committed at once, and under
 * load many share each sync, without any timer.
 */
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "store/journal.h"

/* The log may grow to this, or to the snapshot's size, so that snapshots cost linear
 * time. */
#define LOG_BOUND (2 * MIB)

typedef struct {
	StoreThen *then;
	void *data;
} Callback;

typedef struct {
	Cycle cycle;
	GArray *callbacks;
	GHashTable *contents; /* path to the GBytes that it will have, or to NULL */
	bool checkpoint;
	int done; /* set by the worker */
	GError *error;
} Batch;

struct Store {
	Journal journal; /* the worker's, while a batch is flying */
	Table *table;
	Batch *open, *flying;
	guint64 number; /* of the open batch's frame */
	size_t snapshot_size;
	GThreadPool *worker;
	GSource *pump;
	bool broken;
	StoreFailed *failed;
	void *data;
};

static Batch *
batch_new(void)
{
	Batch *batch = g_new0(Batch, 1);
	batch->cycle.frame = frame_new();
	batch->cycle.staged =
	    g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	batch->cycle.synced = paths_new();
	batch->callbacks = g_array_new(FALSE, FALSE, sizeof(Callback));
	batch->contents = paths_new();
	return batch;
}

static void
batch_free(Batch *batch)
{
	g_string_free(batch->cycle.frame, TRUE);
	g_ptr_array_unref(batch->cycle.staged);
	g_hash_table_unref(batch->cycle.synced);
	g_bytes_unref(batch->cycle.snapshot);
	g_array_unref(batch->callbacks);
	g_hash_table_unref(batch->contents);
	g_clear_error(&batch->error);
	g_free(batch);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

static bool
needs_disk(const Batch *batch)
{
	return !frame_is_empty(batch->cycle.frame) || batch->checkpoint ||
	    g_hash_table_size(batch->cycle.synced);
}

/* The open batch, which will be sent off once the current callback has returned. */
static Batch *
batch(Store *store)
{
	if (!store->open) {
		store->open = batch_new();
		if (!store->flying)
			g_source_set_ready_time(store->pump, 0);
	}
	return store->open;
}

static void
work(void *item, void *data)
{
	Batch *flying = item;
	Store *store = data;
	journal_commit(&store->journal, &flying->cycle, &flying->error);
	g_atomic_int_set(&flying->done, TRUE);
	g_source_set_ready_time(store->pump, 0);
}

static void
send_off(Store *store)
{
	Batch *flying = store->flying = g_steal_pointer(&store->open);
	/* On a shared mount, only a commit proves to a callback that it may still act. */
	if (!needs_disk(flying) && !store->journal.files.shared) {
		flying->done = TRUE;
		g_source_set_ready_time(store->pump, 0);
		return;
	}
	if (flying->checkpoint ||
	    store->journal.log_size > MAX(LOG_BOUND, store->snapshot_size)) {
		flying->cycle.snapshot = table_fold(store->table);
		store->snapshot_size = g_bytes_get_size(flying->cycle.snapshot);
	}
	store->number++;
	g_thread_pool_push(store->worker, flying, NULL);
}

/* Rows that lie in a mapped file take no memory until they are read. */
static void
map_snapshot(Store *store)
{
	guint64 number = 0;
	g_autoptr(GBytes) rows =
	    journal_map_snapshot(store->journal.files.root, &number, NULL);
	if (rows && number == store->journal.number)
		table_rebase(store->table, rows);
}

static gboolean
pump(GSource *source, G_GNUC_UNUSED GSourceFunc callback, void *data)
{
	Store *store = data;
	g_source_set_ready_time(source, -1);
	if (store->broken || (store->flying && !g_atomic_int_get(&store->flying->done)))
		return G_SOURCE_CONTINUE;

	g_autoptr(Batch) landed = g_steal_pointer(&store->flying);
	if (landed && landed->error) {
		store->broken = true;
		store->failed(landed->error, store->data);
		return G_SOURCE_CONTINUE;
	}
	if (landed && landed->cycle.snapshot)
		map_snapshot(store);
	/* Publishing takes a while, and the commit no longer proves the lease. */
	if (landed && landed->callbacks->len && !store_confirm(store))
		return G_SOURCE_CONTINUE;
	if (store->open)
		send_off(store);
	for (guint i = 0; landed && i < landed->callbacks->len; i++) {
		const Callback *waiting = &g_array_index(landed->callbacks, Callback, i);
		waiting->then(waiting->data);
	}
	return G_SOURCE_CONTINUE;
}

Store *
store_open(int root, const Disk *disk, StoreFailed *failed, void *data, GError **err)
{
	static const GSourceFuncs pump_funcs = { .dispatch = pump };

	g_autoptr(Store) store = g_new0(Store, 1);
	store->table = journal_open(&store->journal, disk, root, err);
	if (!store->table)
		return NULL;
	store->number = store->journal.number + 1;
	store->failed = failed;
	store->data = data;
	store->pump = g_source_new((GSourceFuncs *)&pump_funcs, sizeof(GSource));
	g_source_set_callback(store->pump, NULL, store, NULL);
	g_source_attach(store->pump, NULL);
	store->worker = g_thread_pool_new(work, store, 1, TRUE, err);
	return store->worker ? g_steal_pointer(&store) : NULL;
}

void
store_free(Store *store)
{
	if (store->worker)
		g_thread_pool_free(store->worker, FALSE, TRUE);
	bool sound = !store->broken && !(store->flying && store->flying->error);
	if (sound && store->open && needs_disk(store->open)) {
		store->open->cycle.snapshot =
		    store->open->checkpoint ? table_fold(store->table) : NULL;
		work(store->open, store);
		if (store->open->error)
			store->failed(store->open->error, store->data);
	} else if (!sound && !store->broken) {
		store->failed(store->flying->error, store->data);
	}

	if (store->pump)
		g_source_destroy(store->pump);
	g_clear_pointer(&store->pump, g_source_unref);
	g_clear_pointer(&store->open, batch_free);
	g_clear_pointer(&store->flying, batch_free);
	g_clear_pointer(&store->table, table_free);
	journal_close(&store->journal);
	g_free(store);
}

Table *
store_peek(int root, GError **err)
{
	return journal_read(root, err);
}

static bool
is_locked(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };
	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool
store_is_leased(int root)
{
	autoclose int log = file_open_beneath(root, LOG_FILE, O_RDONLY | O_NONBLOCK);
	return is_locked(log);
}

/* The lease spans both renames of that file, so one of the three looks must succeed. */
bool
store_is_attended(int root)
{
	autoclose int fleet =
	    openat(root, "../" SERVING_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool served = is_locked(fleet);
	return (served && file_exists(root, ASLEEP_FILE)) || store_is_leased(root) ||
	    (served && file_exists(root, ASLEEP_FILE));
}

bool
store_confirm(Store *store)
{
	g_autoptr(GError) err = NULL;
	if (store->broken || journal_confirm(&store->journal, &err))
		return !store->broken;
	store->broken = true;
	store->failed(err, store->data);
	return false;
}

int
store_fence(const Store *store)
{
	return store->journal.files.shared ? store->journal.log : -1;
}

const Table *
store_table(const Store *store)
{
	return store->table;
}

static void
add(Store *store, Verb verb, const char *target, const char *other, const char *body)
{
	frame_add(batch(store)->cycle.frame, &(Record){ verb, target, other, body });
}

void
store_put(Store *store, const char *key, json_t *value)
{
	g_assert(value && !strpbrk(key, "\t\n"));
	g_autofree char *text = json_to_text(value);
	json_decref(value);
	table_set(store->table, key, text);
	add(store, VERB_PUT, key, NULL, text);
}

void
store_delete(Store *store, const char *key)
{
	if (!table_has(store->table, key))
		return;
	add(store, VERB_DELETE, key, NULL, NULL);
	table_set(store->table, key, NULL);
}

static void
stage(Store *store, Verb verb, const char *path, GBytes *bytes, const char *digest)
{
	GPtrArray *staged = batch(store)->cycle.staged;
	g_autofree char *name =
	    journal_stage_path(&store->journal, store->number, staged->len);
	g_ptr_array_add(staged, bytes ? g_bytes_ref(bytes) : g_bytes_new(NULL, 0));
	g_hash_table_insert(store->open->contents, g_strdup(path), bytes);
	add(store, verb, path, name, digest);
}

void
store_create(Store *store, const char *path, GBytes *bytes)
{
	stage(store, VERB_CREATE, path, bytes, NULL);
}

void
store_replace(Store *store, const char *path, GBytes *before, GBytes *after)
{
	g_autofree char *digest = before
	    ? text_digest(g_bytes_get_data(before, NULL), g_bytes_get_size(before))
	    : NULL;
	if (before || after)
		stage(store, after ? VERB_REPLACE : VERB_REMOVE, path, after, digest);
}

GBytes *
store_read(Store *store, const char *path, size_t limit, GError **err)
{
	void *bytes = NULL;
	if (!(store->open &&
	        g_hash_table_lookup_extended(
	            store->open->contents, path, NULL, &bytes)) &&
	    !(store->flying &&
	        g_hash_table_lookup_extended(
	            store->flying->contents, path, NULL, &bytes)))
		return file_read_beneath(store->journal.files.root, path, limit, err);
	if (!bytes) {
		errno = ENOENT;
		fail_errno(err, "open %s", path);
		return NULL;
	}
	/* A copy, for the NUL that file_read() promises. */
	return g_string_free_to_bytes(g_string_new_len(
	    g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes)));
}

size_t
store_append(Store *store, const char *path, size_t offset, const char *line)
{
	char number[24];
	g_snprintf(number, sizeof number, "%zu", offset);
	add(store, VERB_APPEND, path, number, line);
	return offset + strlen(line) + 1;
}

void
store_move(Store *store, const char *from, const char *to)
{
	add(store, VERB_MOVE, from, to, NULL);
}

void
store_discard(Store *store, const char *path)
{
	add(store, VERB_DISCARD, path, NULL, NULL);
}

bool
store_claim(Store *store, const char *from, const char *to, GError **err)
{
	if (!store_confirm(store))
		return fail(err, EX_IOERR, "move %s: the store has stopped", from);
	if (!files_rename(&store->journal.files, from, to))
		return fail_errno(err, "move %s to %s", from, to);
	g_autofree char *identity = publish_identify(&store->journal.files, to);
	add(store, VERB_CLAIM, from, to, identity);
	return true;
}

void
store_sync_dir(Store *store, const char *dir)
{
	g_hash_table_add(batch(store)->cycle.synced, g_strdup(dir));
}

void
store_then(Store *store, StoreThen *then, void *data)
{
	Callback callback = { then, data };
	g_array_append_val(batch(store)->callbacks, callback);
}

void
store_checkpoint(Store *store)
{
	batch(store)->checkpoint = true;
}

size_t
store_log_size(const Store *store)
{
	return store->journal.log_size;
}

bool
store_is_busy(const Store *store)
{
	return store->open || store->flying;
}

guint64
store_cycles(const Store *store)
{
	return store->number;
}
