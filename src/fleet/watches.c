#include "fleet/watches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "base/file.h"
#include "sys/inotify_read.h"

#define CHANGES (IN_CREATE | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ATTRIB)

/* In spool/, what matters is that another daemon has taken spool/asleep. */
#define SPOOL WATCHED_DIR_COUNT
#define SPOOL_CHANGES (IN_MOVED_FROM | IN_DELETE | IN_CREATE)

/* Bounds watches_drain(), since a writer may never stop. */
#define MOST_READS 64

struct Watches {
	int fd, listing;
	guint source;
	GHashTable *owners; /* watch descriptor to DeskWatch */
	WatchCallbacks callbacks;
};

static void
drop(Watches *watches, DeskWatch *watch, size_t index)
{
	if (!watch->descriptors[index])
		return;
	inotify_rm_watch(watches->fd, watch->descriptors[index]);
	g_hash_table_remove(watches->owners, GINT_TO_POINTER(watch->descriptors[index]));
	watch->descriptors[index] = 0;
}

static void
handle(const struct inotify_event *event, void *data)
{
	Watches *watches = data;
	if (event->mask & IN_Q_OVERFLOW)
		watches->callbacks.lost(watches->callbacks.data);
	if (event->wd == watches->listing && event->len)
		watches->callbacks.listed(
		    event->name, event->mask, watches->callbacks.data);

	DeskWatch *watch =
	    g_hash_table_lookup(watches->owners, GINT_TO_POINTER(event->wd));
	if (!watch || (event->len && file_is_temporary(event->name)))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(watch->descriptors); i++)
		if (watch->descriptors[i] == event->wd &&
		    event->mask & (IN_IGNORED | IN_MOVE_SELF))
			drop(watches, watch, i);
	watches->callbacks.changed(watch);
}

void
watches_drain(Watches *watches)
{
	for (int i = 0; i < MOST_READS && inotify_read(watches->fd, handle, watches); i++)
		continue;
}

static gboolean
on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, void *watches)
{
	inotify_read(fd, handle, watches);
	return G_SOURCE_CONTINUE;
}

Watches *
watches_new(const char *dir, WatchCallbacks callbacks, GError **err)
{
	autoclose int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	int listing = fd < 0 ? -1 : inotify_add_watch(fd, dir, CHANGES | IN_ONLYDIR);
	if (listing < 0) {
		fail_errno(err, "watch %s", dir);
		return NULL;
	}
	Watches *watches = g_new(Watches, 1);
	*watches =
	    (Watches){ fd, listing, g_unix_fd_add(fd, G_IO_IN, on_readable, watches),
		    g_hash_table_new(NULL, NULL), callbacks };
	fd = -1;
	return watches;
}

void
watches_free(Watches *watches)
{
	g_source_remove(watches->source);
	close(watches->fd);
	g_hash_table_unref(watches->owners);
	g_free(watches);
}

/* Another machine may have put a new folder in the place of one that we watch. */
static bool
watch_folder(Watches *watches, DeskWatch *watch, size_t index, int root)
{
	const char *path = index == SPOOL ? "spool" : watched_dirs[index];
	autoclose int dir = file_open_beneath(root, path, O_PATH | O_DIRECTORY);
	if (dir < 0)
		return true;
	char link[32];
	g_snprintf(link, sizeof link, "/proc/self/fd/%d", dir);
	int wd = inotify_add_watch(watches->fd, link,
	    (index == SPOOL ? SPOOL_CHANGES : CHANGES) | IN_MOVE_SELF | IN_EXCL_UNLINK |
	        IN_MASK_CREATE);
	if (wd < 0)
		return errno == EEXIST && watch->descriptors[index];
	drop(watches, watch, index);
	watch->descriptors[index] = wd;
	g_hash_table_insert(watches->owners, GINT_TO_POINTER(wd), watch);
	return true;
}

bool
watches_open(Watches *watches, DeskWatch *watch, int root)
{
	for (size_t i = 0; i < G_N_ELEMENTS(watch->descriptors); i++)
		if (!watch_folder(watches, watch, i, root))
			return false;
	return true;
}

void
watches_close(Watches *watches, DeskWatch *watch)
{
	for (size_t i = 0; i < G_N_ELEMENTS(watch->descriptors); i++)
		drop(watches, watch, i);
}
