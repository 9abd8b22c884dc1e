#include "inbox/arrivals.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/mount.h"

/* Files taken in one turn of the loop, so that a flood does not stall it. */
#define BATCH_SIZE 256

/*
 * A file that is held open is polled: its lease can be refused just after a close,
 * and inotify does not report a writer that came through a hard link.
 */
#define QUICK_RETRIES 5
#define QUICK_MS 20
#define SLOW_MS 5000

#define SETTLE_TIME (2 * G_TIME_SPAN_SECOND)

typedef struct {
	struct timespec changed;
	bool closed; /* inotify reported that its writer finished */
	int retries;
	char name[];
} PendingFile;

struct Arrivals {
	Watch *watch;
	int root;
	char *dir;
	GQueue fresh, unfinished;
	guint idle_source, retry_source;
	int taken; /* as they were announced, in this turn of the loop */
	bool quick, shared;
	Arrived *arrived;
	void *data;
};

typedef enum {
	GONE,
	HELD_OPEN,
	UNSETTLED,
	COMPLETE,
} WriteState;

static PendingFile *
pending_file_new(const char *name, bool closed)
{
	PendingFile *file = g_malloc0(sizeof *file + strlen(name) + 1);
	file->closed = closed;
	memcpy(file->name, name, strlen(name) + 1);
	return file;
}

static WriteState
examine(const Arrivals *arrivals, const PendingFile *file)
{
	g_autofree char *path = g_strconcat(arrivals->dir, "/", file->name, NULL);
	struct stat status;
	if (fstatat(arrivals->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return GONE;
	if (!S_ISREG(status.st_mode))
		return COMPLETE;

	autoclose int fd =
	    openat(arrivals->root, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool leased = fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
	if (!leased && errno == EAGAIN)
		return HELD_OPEN;

	/* The lease knows nothing of other machines' writers. But a write sets both of a
	 * file's times, and a rename only one. */
	if (arrivals->shared)
		leased =
		    memcmp(&status.st_ctim, &status.st_mtim, sizeof status.st_ctim) != 0;

	/* Between its creation and the first write, a file can seem to have no writer. */
	GTimeSpan age = g_get_real_time() - time_from_timespec(status.st_ctim);
	return (status.st_size && (leased || file->closed)) || ABS(age) > SETTLE_TIME
	    ? COMPLETE
	    : UNSETTLED;
}

static gboolean take_batch(void *data);

static void
take_soon(Arrivals *arrivals)
{
	if (!arrivals->idle_source && (arrivals->fresh.length || arrivals->taken))
		arrivals->idle_source =
		    g_idle_add_full(G_PRIORITY_DEFAULT, take_batch, arrivals, NULL);
}

static gboolean
retry(void *data)
{
	Arrivals *arrivals = data;
	arrivals->retry_source = 0;
	arrivals->quick = false;
	for (PendingFile *file; (file = g_queue_pop_tail(&arrivals->unfinished));)
		g_queue_push_head(&arrivals->fresh, file);
	take_soon(arrivals);
	return G_SOURCE_REMOVE;
}

static void
take(Arrivals *arrivals, PendingFile *file)
{
	WriteState state = examine(arrivals, file);
	if (state == COMPLETE)
		arrivals->arrived(file->name, arrivals->data);
	if (state == COMPLETE || state == GONE) {
		g_free(file);
		return;
	}

	g_queue_push_tail(&arrivals->unfinished, file);
	if (!arrivals->quick && (state == UNSETTLED || file->retries++ < QUICK_RETRIES)) {
		arrivals->quick = true;
		g_clear_handle_id(&arrivals->retry_source, g_source_remove);
	}
	if (!arrivals->retry_source)
		arrivals->retry_source =
		    g_timeout_add(arrivals->quick ? QUICK_MS : SLOW_MS, retry, arrivals);
}

static gboolean
take_batch(void *data)
{
	Arrivals *arrivals = data;
	arrivals->taken = 0;
	for (int i = 0; i < BATCH_SIZE && arrivals->fresh.length; i++)
		take(arrivals, g_queue_pop_head(&arrivals->fresh));
	if (arrivals->fresh.length)
		return G_SOURCE_CONTINUE;
	arrivals->idle_source = 0;
	return G_SOURCE_REMOVE;
}

static int
by_arrival(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	const PendingFile *x = a, *y = b;
	if (x->changed.tv_sec != y->changed.tv_sec)
		return x->changed.tv_sec < y->changed.tv_sec ? -1 : 1;
	if (x->changed.tv_nsec != y->changed.tv_nsec)
		return x->changed.tv_nsec < y->changed.tv_nsec ? -1 : 1;
	return strverscmp(x->name, y->name);
}

static void
scan(Arrivals *arrivals)
{
	g_queue_clear_full(&arrivals->fresh, g_free);
	autoclose int dir =
	    openat(arrivals->root, arrivals->dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GPtrArray) names = file_list(arrivals->root, arrivals->dir);
	for (guint i = 0; i < names->len; i++) {
		struct stat status;
		if (file_is_temporary(names->pdata[i]) ||
		    fstatat(dir, names->pdata[i], &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		PendingFile *file = pending_file_new(names->pdata[i], false);
		file->changed = status.st_ctim;
		g_queue_push_tail(&arrivals->fresh, file);
	}
	g_queue_sort(&arrivals->fresh, by_arrival, NULL);
	take_soon(arrivals);
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Arrivals *arrivals = data;
	const char *name = path ? path + strlen(arrivals->dir) + 1 : NULL;
	if (!name) {
		file_make_dirs(arrivals->root, arrivals->dir, NULL);
		scan(arrivals);
		return;
	}
	if (!(mask & (IN_CREATE | IN_CLOSE_WRITE | IN_MOVED_TO)) ||
	    file_is_temporary(name))
		return;

	PendingFile *file = pending_file_new(name, !(mask & IN_CREATE));
	if (arrivals->fresh.length || arrivals->taken++ >= BATCH_SIZE)
		g_queue_push_tail(&arrivals->fresh, file);
	else
		take(arrivals, file);
	take_soon(arrivals);
}

Arrivals *
arrivals_new(Watch *watch, int root, const char *dir, Arrived *arrived, void *data)
{
	Arrivals *arrivals = g_new(Arrivals, 1);
	*arrivals = (Arrivals){ .watch = watch,
		.root = root,
		.shared = mount_is_shared(root),
		.dir = g_strdup(dir),
		.arrived = arrived,
		.data = data };
	watch_add(watch, dir, false, on_change, arrivals);
	scan(arrivals);
	return arrivals;
}

void
arrivals_free(Arrivals *arrivals)
{
	watch_remove(arrivals->watch, arrivals);
	g_clear_handle_id(&arrivals->idle_source, g_source_remove);
	g_clear_handle_id(&arrivals->retry_source, g_source_remove);
	g_queue_clear_full(&arrivals->fresh, g_free);
	g_queue_clear_full(&arrivals->unfinished, g_free);
	g_free(arrivals->dir);
	g_free(arrivals);
}

bool
arrivals_are_due(const Arrivals *arrivals)
{
	return arrivals->fresh.length || arrivals->quick;
}
