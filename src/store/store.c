/*
 * Group commit: the main loop adds transactions to the open group while the writer
 * thread takes the group before it through the write-ahead log. So a lone transaction
 * is committed at once, and under load many share each sync, without any timer.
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
#include "store/spool_lock.h"

/*
 * A checkpoint comes when the log is larger than this and than the snapshot, so the
 * cost of snapshots stays in proportion to what is written.
 */
#define LOG_BOUND (2 * MIB)

typedef struct {
	StoreThen *then;
	void *data;
} Continuation;

typedef struct {
	Cycle cycle;
	GArray *callbacks;
	GHashTable *contents; /* path to the GBytes that it will have, or to NULL */
	bool checkpoint;
	int done; /* set by the writer */
	GError *error;
} Group;

struct Store {
	Journal journal; /* the writer's, while a group is committing */
	Table *table;
	Group *open, *committing;
	guint64 number; /* of the open group's frame */
	size_t snapshot_size;
	GThreadPool *writer;
	GSource *source;
	int locks; /* the main thread's */
	bool stopped;
	StoreFailed *failed;
	void *data;
};

typedef struct {
	GSource source;
	Store *store;
} StoreSource;

static Group *
group_new(void)
{
	Group *group = g_new0(Group, 1);
	group->cycle.frame = frame_new();
	group->cycle.staged =
	    g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	group->cycle.synced = paths_new();
	group->callbacks = g_array_new(FALSE, FALSE, sizeof(Continuation));
	group->contents = paths_new();
	return group;
}

static void
group_free(Group *group)
{
	g_string_free(group->cycle.frame, TRUE);
	g_ptr_array_unref(group->cycle.staged);
	g_hash_table_unref(group->cycle.synced);
	g_bytes_unref(group->cycle.snapshot);
	g_array_unref(group->callbacks);
	g_hash_table_unref(group->contents);
	g_clear_error(&group->error);
	g_free(group);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, group_free)

static bool
needs_disk(const Group *group)
{
	return !frame_is_empty(group->cycle.frame) || group->checkpoint ||
	    g_hash_table_size(group->cycle.synced);
}

/* The open group. Its commit starts once the current callback has returned. */
static Group *
open_group(Store *store)
{
	if (!store->open)
		store->open = group_new();
	return store->open;
}

static void
commit_group(void *item, void *data)
{
	Group *committing = item;
	Store *store = data;
	journal_commit(&store->journal, &committing->cycle, &committing->error);
	g_atomic_int_set(&committing->done, TRUE);
	g_main_context_wakeup(NULL);
}

static void
start_commit(Store *store)
{
	Group *committing = store->committing = g_steal_pointer(&store->open);
	/* On a shared mount, only a commit proves to a callback that it may still act. */
	if (!needs_disk(committing) && !store->journal.files.shared) {
		committing->done = TRUE;
		return;
	}
	if ((committing->checkpoint ||
	        store->journal.log_size > MAX(LOG_BOUND, store->snapshot_size)) &&
	    store_may_checkpoint(store)) {
		committing->cycle.snapshot = table_fold(store->table);
		store->snapshot_size = g_bytes_get_size(committing->cycle.snapshot);
	}
	store->number++;
	g_thread_pool_push(store->writer, committing, NULL);
}

/* Swaps the snapshot in memory for its file, mapped, whose rows are paged in on use. */
static void
map_snapshot(Store *store)
{
	guint64 number = 0;
	g_autoptr(GBytes) rows =
	    journal_map_snapshot(store->journal.files.root, &number, NULL);
	if (rows && number == store->journal.number)
		table_rebase(store->table, rows);
}

/* The loop asks at each turn; setting a ready time would cost system calls. */
static gboolean
is_due(GSource *source)
{
	const Store *store = ((StoreSource *)source)->store;
	return !store->stopped &&
	    (store->committing ? g_atomic_int_get(&store->committing->done)
	                       : store->open != NULL);
}

static gboolean
prepare(GSource *source, G_GNUC_UNUSED int *timeout)
{
	return is_due(source);
}

static gboolean
dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	Store *store = ((StoreSource *)source)->store;
	if (store->stopped)
		return G_SOURCE_CONTINUE;

	g_autoptr(Group) committed = g_steal_pointer(&store->committing);
	if (committed && committed->error) {
		store->stopped = true;
		store->failed(committed->error, store->data);
		return G_SOURCE_CONTINUE;
	}
	if (committed && committed->cycle.snapshot)
		map_snapshot(store);
	/* The lease may have been lost, or the desk moved, since the commit. */
	if (committed && committed->callbacks->len && !store_confirm(store))
		return G_SOURCE_CONTINUE;
	if (store->open)
		start_commit(store);
	for (guint i = 0; committed && i < committed->callbacks->len; i++) {
		const Continuation *waiting =
		    &g_array_index(committed->callbacks, Continuation, i);
		waiting->then(waiting->data);
	}
	return G_SOURCE_CONTINUE;
}

Store *
store_open(int root, const Disk *disk, StoreFailed *failed, void *data, GError **err)
{
	static const GSourceFuncs funcs = {
		.prepare = prepare, .check = is_due, .dispatch = dispatch
	};

	g_autoptr(Store) store = g_new0(Store, 1);
	store->table = journal_open(&store->journal, disk, root, err);
	store->locks = store->table ? spool_lock_open(root) : -1;
	if (!store->table)
		return NULL;
	store->number = store->journal.number + 1;
	store->failed = failed;
	store->data = data;
	store->source = g_source_new((GSourceFuncs *)&funcs, sizeof(StoreSource));
	((StoreSource *)store->source)->store = store;
	g_source_attach(store->source, NULL);
	store->writer = g_thread_pool_new(commit_group, store, 1, TRUE, err);
	return store->writer ? g_steal_pointer(&store) : NULL;
}

void
store_free(Store *store)
{
	if (store->writer)
		g_thread_pool_free(store->writer, FALSE, TRUE);
	bool healthy =
	    !store->stopped && !(store->committing && store->committing->error);
	if (healthy && store->open && needs_disk(store->open)) {
		store->open->cycle.snapshot =
		    store->open->checkpoint ? table_fold(store->table) : NULL;
		commit_group(store->open, store);
		if (store->open->error)
			store->failed(store->open->error, store->data);
	} else if (!healthy && !store->stopped) {
		store->failed(store->committing->error, store->data);
	}

	if (store->source)
		g_source_destroy(store->source);
	g_clear_pointer(&store->source, g_source_unref);
	g_clear_pointer(&store->open, group_free);
	g_clear_pointer(&store->committing, group_free);
	g_clear_pointer(&store->table, table_free);
	close_fdp(&store->locks);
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

/* A worker adds and removes spool/asleep only under the lease, so one test must hold. */
bool
store_is_attended(int root)
{
	autoclose int fleet =
	    openat(root, "../" SERVING_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool served = is_locked(fleet);
	return (served && file_exists(root, ASLEEP_FILE)) || store_is_leased(root) ||
	    (served && file_exists(root, ASLEEP_FILE));
}

void
store_set_home(Store *store, const char *path)
{
	journal_set_home(&store->journal, path);
}

bool
store_confirm(Store *store)
{
	g_autoptr(GError) err = NULL;
	if (store->stopped ||
	    (journal_check_place(&store->journal, &err) &&
	        journal_confirm(&store->journal, &err)))
		return !store->stopped;
	store->stopped = true;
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
add(Store *store, FrameVerb verb, const char *target, const char *other, const char *body)
{
	frame_add(open_group(store)->cycle.frame, &(Record){ verb, target, other, body });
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
stage(Store *store, FrameVerb verb, const char *path, GBytes *bytes, const char *digest)
{
	GPtrArray *staged = open_group(store)->cycle.staged;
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
	    !(store->committing &&
	        g_hash_table_lookup_extended(
	            store->committing->contents, path, NULL, &bytes)))
		return file_read_beneath(store->journal.files.root, path, limit, err);
	if (!bytes) {
		errno = ENOENT;
		fail_errno(err, "open %s", path);
		return NULL;
	}
	/* Copy the bytes, to add the NUL that file_read() promises. */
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
	spool_lock_share(store->locks, SPOOL_LOCK_COMMITS, true);
	bool moved = files_rename(&store->journal.files, from, to);
	int cause = errno;
	spool_lock_release(store->locks, SPOOL_LOCK_COMMITS);
	errno = cause;
	/* The file may say to stop, so on a failing disk no work goes on without it. */
	if (!moved && cause == EIO) {
		g_autoptr(GError) failure = NULL;
		fail_errno(&failure, "move %s to %s", from, to);
		store->stopped = true;
		store->failed(failure, store->data);
		errno = cause;
	}
	if (!moved)
		return fail_errno(err, "move %s to %s", from, to);
	g_autofree char *identity = publish_identify(&store->journal.files, to);
	add(store, VERB_CLAIM, from, to, identity);
	return true;
}

void
store_sync_dir(Store *store, const char *dir)
{
	g_hash_table_add(open_group(store)->cycle.synced, g_strdup(dir));
}

void
store_then(Store *store, StoreThen *then, void *data)
{
	Continuation callback = { then, data };
	g_array_append_val(open_group(store)->callbacks, callback);
}

void
store_checkpoint(Store *store)
{
	open_group(store)->checkpoint = true;
}

bool
store_may_checkpoint(const Store *store)
{
	return !spool_lock_is_taken(store->journal.files.root, SPOOL_LOCK_CHECKPOINTS);
}

size_t
store_log_size(const Store *store)
{
	return store->journal.log_size;
}

bool
store_is_busy(const Store *store)
{
	return store->open || store->committing;
}

guint64
store_cycles(const Store *store)
{
	return store->number;
}
