#include "store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/mount.h"
#include "store/spool_lock.h"

/* A snapshot is this line, then the table's rows. */
#define SNAPSHOT_HEADER "state %016" G_GINT64_MODIFIER "x\n"
#define SNAPSHOT_HEADER_SIZE (sizeof "state 0000000000000000\n" - 1)

/* The log is preallocated by this much, since a sync is cheaper if it has not grown. */
#define LOG_STEP (32 * KIB)

typedef struct {
	Table *table;
	Publisher *publisher; /* NULL for a reader */
	guint64 number;
	size_t valid_size; /* how much of the log holds whole frames */
} Replay;

char *
journal_stage_path(const Journal *journal, guint64 number, guint index)
{
	return g_strdup_printf(
	    STAGE_DIR "/%" G_GUINT64_FORMAT ".%u.%x", number, index, journal->holder_id);
}

static GBytes *
map_snapshot(int fd, GError **err)
{
	/* Read it on a shared mount: mapped pages vanish if another machine replaces it.
	 */
	if (fd >= 0 && mount_is_shared(fd))
		return file_read_fd(fd, STATE_FILE, G_MAXSIZE, err);
	g_autoptr(GMappedFile) map =
	    fd >= 0 ? g_mapped_file_new_from_fd(fd, FALSE, NULL) : NULL;
	if (!map)
		fail_errno(err, "open " STATE_FILE);
	return map ? g_mapped_file_get_bytes(map) : NULL;
}

GBytes *
journal_map_snapshot(int root, guint64 *number, GError **err)
{
	*number = 0;
	autoclose int fd = openat(root, STATE_FILE, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return g_bytes_new(NULL, 0);
	g_autoptr(GBytes) whole = map_snapshot(fd, err);
	if (!whole)
		return NULL;

	size_t size = 0;
	const char *text = g_bytes_get_data(whole, &size);
	if (size < SNAPSHOT_HEADER_SIZE || memcmp(text, "state ", 6) != 0 ||
	    text[size - 1] != '\n') {
		fail(err, EX_DATAERR,
		    STATE_FILE " is damaged; restore the desk from a backup");
		return NULL;
	}
	*number = g_ascii_strtoull(text + 6, NULL, 16);
	return g_bytes_new_from_bytes(
	    whole, SNAPSHOT_HEADER_SIZE, size - SNAPSHOT_HEADER_SIZE);
}

/* Applies a record to the table, the files, or both: a commit has no table to update. */
static bool
apply(const Record *record, void *data, GError **err)
{
	Replay *replay = data;
	if (replay->table && (record->verb == VERB_PUT || record->verb == VERB_DELETE))
		table_set(replay->table, record->target,
		    record->verb == VERB_PUT ? record->body : NULL);
	return !replay->publisher || publish_add(replay->publisher, record, err);
}

/* Only the last frame can be torn. A valid one after it means that the disk lost data. */
static bool
has_later_frame(const char *rest, size_t size, guint64 last)
{
	guint64 number = 0;
	for (const char *at = rest; (at = memmem(at, rest + size - at, "\nframe ", 7));
	     at++)
		if (frame_check(at + 1, rest + size - at - 1, &number) && number > last)
			return true;
	return false;
}

static bool
replay_frames(Replay *replay, char *log, size_t size, GError **err)
{
	guint64 number = 0;
	for (size_t length; (length = frame_check(log + replay->valid_size,
	                         size - replay->valid_size, &number));
	     replay->valid_size += length) {
		if (number <= replay->number)
			continue;
		if (number != replay->number + 1)
			return fail(err, EX_DATAERR,
			    STATE_FILE " is older than " LOG_FILE
			               "; restore the desk from a backup");
		if (!frame_apply(log + replay->valid_size, length, apply, replay, err))
			return false;
		replay->number = number;
	}
	if (replay->publisher && !publish_flush(replay->publisher, err))
		return false;
	if (replay->publisher &&
	    has_later_frame(
	        log + replay->valid_size, size - replay->valid_size, replay->number))
		return fail(err, EX_DATAERR,
		    LOG_FILE
		    " is damaged at byte %zu; restore the desk from a backup, or cut it there to go on without what follows",
		    replay->valid_size);
	return true;
}

/* Reads the log before the snapshot, so that a checkpoint in between hides no frame. */
static Table *
replay_log(Replay *replay, int root, int log, GError **err)
{
	g_autoptr(GBytes) bytes =
	    log < 0 ? g_bytes_new("", 1) : file_read_fd(log, LOG_FILE, G_MAXSIZE, err);
	g_autoptr(GBytes) rows =
	    bytes ? journal_map_snapshot(root, &replay->number, err) : NULL;
	if (!rows)
		return NULL;
	g_autoptr(Table) table = replay->table = table_new(rows);
	size_t size = 0;
	g_autofree char *frames = g_bytes_unref_to_data(g_steal_pointer(&bytes), &size);
	return !size || replay_frames(replay, frames, size, err) ? g_steal_pointer(&table)
	                                                         : NULL;
}

Table *
journal_read(int root, GError **err)
{
	autoclose int log = openat(root, LOG_FILE, O_RDONLY | O_CLOEXEC);
	if (log < 0 && errno != ENOENT) {
		fail_errno(err, "open " LOG_FILE);
		return NULL;
	}
	Replay replay = { 0 };
	return replay_log(&replay, root, log, err);
}

static bool
sync_one(const Journal *journal, const char *path, GError **err)
{
	g_autoptr(GHashTable) paths = paths_new();
	g_hash_table_add(paths, g_strdup(path));
	return files_sync(&journal->files, paths, err);
}

/* Retries briefly: a killed daemon's half-started child holds the lock until it execs. */
static bool
lock_log(int log)
{
	for (gulong pause = 1000;; pause *= 2) {
		if (fcntl(log, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
			return true;
		if (errno != EAGAIN || pause > 200 * G_TIME_SPAN_MILLISECOND)
			return false;
		g_usleep(pause);
	}
}

static bool
acquire_lease(Journal *journal, GError **err)
{
	const Files *files = &journal->files;
	bool is_new = !file_exists(files->root, LOG_FILE);
	if (!file_make_dirs(files->root, STAGE_DIR, err))
		return false;
	journal->log = files->disk->openat(files->root, LOG_FILE, O_RDWR | O_CREAT);
	if (journal->log < 0)
		return fail_errno(err, "open " LOG_FILE);
	journal->files.lease = journal->log;
	if (!lock_log(journal->log))
		return errno == EAGAIN || errno == EACCES
		    ? fail(err, EX_TEMPFAIL,
		          "another nightdesk is running this desk; see 'nightdesk status'")
		    : fail_errno(err, "lock " LOG_FILE);

	/* Sync the log before acting on it: a killed daemon may not have. */
	if (files->disk->fsync(journal->log) < 0)
		return fail_errno(err, "sync " LOG_FILE);
	return sync_one(journal, "spool", err) &&
	    (!is_new || sync_one(journal, ".", err));
}

static bool
remove_uncommitted(Journal *journal, GError **err)
{
	const Files *files = &journal->files;
	if (lseek(journal->log, 0, SEEK_END) != (off_t)journal->log_size &&
	    files->disk->ftruncate(journal->log, (off_t)journal->log_size) < 0)
		return fail_errno(err, "truncate " LOG_FILE);

	g_autoptr(GPtrArray) names = file_list(files->root, STAGE_DIR);
	if (names->len && !journal_confirm(journal, err))
		return false;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path =
		    g_build_filename(STAGE_DIR, names->pdata[i], NULL);
		if (!files_unlink(files, files->root, path))
			return fail_errno(err, "delete %s", path);
	}
	return true;
}

/* Before Linux 5.8, syncfs() reports success though a write has failed. */
static bool
check_kernel(GError **err)
{
	struct utsname system;
	return uname(&system) < 0 || strverscmp(system.release, "5.8") >= 0 ||
	    fail(err, EX_OSERR,
	        "this is Linux %s, which can hide a failed write; nightdesk needs 5.8 or later",
	        system.release);
}

Table *
journal_open(Journal *journal, const Disk *disk, int root, GError **err)
{
	*journal = (Journal){ .files = files_at(disk, root), .log = -1, .locks = -1 };
	if (journal->files.shared)
		journal->holder_id = g_random_int();
	journal->publisher = publisher_new(&journal->files);
	if (!check_kernel(err) || !acquire_lease(journal, err))
		return NULL;
	if ((journal->locks = spool_lock_open(root)) < 0) {
		fail_errno(err, "open " LOCKS_FILE);
		return NULL;
	}

	spool_lock_share(journal->locks, SPOOL_LOCK_COMMITS, true);
	Replay replay = { .publisher = journal->publisher };
	g_autoptr(Table) table = replay_log(&replay, root, journal->log, err);
	journal->number = replay.number;
	journal->log_size = journal->log_allocated = replay.valid_size;
	bool recovered = table && remove_uncommitted(journal, err);
	spool_lock_release(journal->locks, SPOOL_LOCK_COMMITS);
	return recovered ? g_steal_pointer(&table) : NULL;
}

void
journal_close(Journal *journal)
{
	close_fdp(&journal->log);
	close_fdp(&journal->locks);
	publisher_free(journal->publisher);
	g_free(journal->home);
	g_free(journal->log_path);
}

static bool
fail_moved(const Journal *journal, GError **err)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", journal->files.root);
	g_autofree char *place = g_file_read_link(link, NULL);
	return fail(err, EX_DATAERR,
	    "the desk is no longer at %s: it was moved or replaced. Nothing is lost; start it where it is now, at %s",
	    journal->home, place ? place : "its new place");
}

/* Frames in an unlinked log would be lost, and its lock excludes no one. */
bool
journal_check_place(const Journal *journal, GError **err)
{
	struct stat ours, named = { 0 };
	if (fstat(journal->log, &ours) < 0)
		return fail_errno(err, "find " LOG_FILE);
	if (journal->home && stat(journal->log_path, &named) == 0 &&
	    named.st_ino == ours.st_ino && named.st_dev == ours.st_dev)
		return true;

	named = (struct stat){ 0 };
	if (fstatat(journal->files.root, LOG_FILE, &named, 0) < 0 && errno != ENOENT)
		return fail_errno(err, "find " LOG_FILE);
	if (named.st_ino != ours.st_ino)
		return fail(err, EX_DATAERR,
		    LOG_FILE
		    " was deleted or replaced, and held the desk's state. The next start says what is lost");
	return !journal->home || fail_moved(journal, err);
}

void
journal_set_home(Journal *journal, const char *path)
{
	journal->home = g_strdup(path);
	journal->log_path = g_build_filename(path, LOG_FILE, NULL);
}

bool
journal_confirm(const Journal *journal, GError **err)
{
	return files_confirm(&journal->files) ||
	    fail_errno(err, "keep the lease on " LOG_FILE);
}

static bool
prepare(const Journal *journal, Cycle *cycle, GError **err)
{
	for (guint i = 0; i < cycle->staged->len; i++) {
		char *path = journal_stage_path(journal, journal->number + 1, i);
		paths_add_parent(cycle->synced, path);
		g_hash_table_add(cycle->synced, path);
		if (!files_write(&journal->files, path, cycle->staged->pdata[i], err))
			return false;
	}
	return files_sync(&journal->files, cycle->synced, err);
}

static bool
preallocate(Journal *journal, size_t end)
{
	if (end <= journal->log_allocated)
		return true;
	g_autofree char *blanks = g_strnfill(LOG_STEP, ' ');
	journal->log_allocated = end + LOG_STEP;
	return files_write_at(&journal->files, journal->log, blanks, LOG_STEP, end);
}

static bool
commit(Journal *journal, GString *frame, GError **err)
{
	const Files *files = &journal->files;
	frame_seal(frame, ++journal->number);
	if (!preallocate(journal, journal->log_size + frame->len) ||
	    !files_write_at(
	        files, journal->log, frame->str, frame->len, journal->log_size) ||
	    files->disk->fdatasync(journal->log) < 0) {
		fail_errno(err, "write " LOG_FILE);
		/*
		 * Spoil the frame, or the next daemon would read it from the page cache,
		 * though after a failed sync it never reaches the disk.
		 */
		files_write_at(files, journal->log, " ", 1, journal->log_size);
		return false;
	}
	journal->log_size += frame->len;
	return true;
}

static bool
write_snapshot(const Journal *journal, GBytes *rows, GError **err)
{
	const Files *files = &journal->files;
	g_autofree char *header = g_strdup_printf(SNAPSHOT_HEADER, journal->number);
	g_autofree char *draft =
	    g_strdup_printf(STAGE_DIR "/state.%x", journal->holder_id);
	autoclose int fd =
	    files->disk->openat(files->root, draft, O_WRONLY | O_CREAT | O_TRUNC);
	if (fd < 0 || !files_write_at(files, fd, header, SNAPSHOT_HEADER_SIZE, 0) ||
	    !files_write_at(files, fd, g_bytes_get_data(rows, NULL),
	        g_bytes_get_size(rows), SNAPSHOT_HEADER_SIZE) ||
	    files->disk->fsync(fd) < 0 || !files_confirm(files) ||
	    files->disk->renameat2(files->root, draft, files->root, STATE_FILE, 0) < 0)
		return fail_errno(err, "write " STATE_FILE);
	return sync_one(journal, "spool", err);
}

static bool
checkpoint(Journal *journal, GBytes *rows, GError **err)
{
	if (!publish_sync(journal->publisher, err) || !write_snapshot(journal, rows, err))
		return false;
	journal->log_size = journal->log_allocated = 0;
	return journal->files.disk->ftruncate(journal->log, 0) == 0 ||
	    fail_errno(err, "truncate " LOG_FILE);
}

/* A backup needs the log whole, so the checkpoint is left for another time. */
static bool
checkpoint_unless_held(Journal *journal, GBytes *rows, GError **err)
{
	if (!spool_lock_share(journal->locks, SPOOL_LOCK_CHECKPOINTS, false))
		return true;
	bool done = checkpoint(journal, rows, err);
	spool_lock_release(journal->locks, SPOOL_LOCK_CHECKPOINTS);
	return done;
}

bool
journal_commit(Journal *journal, Cycle *cycle, GError **err)
{
	Replay publishing = { .publisher = journal->publisher };
	spool_lock_share(journal->locks, SPOOL_LOCK_COMMITS, true);
	bool done = journal_check_place(journal, err) && prepare(journal, cycle, err) &&
	    commit(journal, cycle->frame, err) &&
	    frame_apply(cycle->frame->str, cycle->frame->len, apply, &publishing, err) &&
	    publish_flush(journal->publisher, err) &&
	    (!cycle->snapshot || checkpoint_unless_held(journal, cycle->snapshot, err));
	spool_lock_release(journal->locks, SPOOL_LOCK_COMMITS);
	return done;
}
