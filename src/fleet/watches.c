#include "fleet/watches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "base/file.h"

#define CHANGES (IN_CREATE | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ATTRIB)

/* In spool/, what matters is that another daemon has taken spool/asleep. */
#define SPOOL WATCHED_DIR_COUNT
#define SPOOL_CHANGES (IN_MOVED_FROM | IN_DELETE | IN_CREATE)

/* A drain ends, even if a writer never does. */
#define MOST_READS 64

struct Watches {
	int fd, listing;
	guint source;
	GHashTable *owners; /* watch descriptor to DeskWatch */
	WatchCallback hearer;
};

static void
drop(Watches *watches, DeskWatch *ear, size_t place)
{
	if (!ear->watches[place])
		return;
	inotify_rm_watch(watches->fd, ear->watches[place]);
	g_hash_table_remove(watches->owners, GINT_TO_POINTER(ear->watches[place]));
	ear->watches[place] = 0;
}

static void
handle(Watches *watches, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW)
		watches->hearer.lost(watches->hearer.data);
	if (event->wd == watches->listing && event->len)
		watches->hearer.listed(event->name, event->mask, watches->hearer.data);

	DeskWatch *ear = g_hash_table_lookup(watches->owners, GINT_TO_POINTER(event->wd));
	if (!ear || (event->len && file_is_temporary(event->name)))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(ear->watches); i++)
		if (ear->watches[i] == event->wd &&
		    event->mask & (IN_IGNORED | IN_MOVE_SELF))
			drop(watches, ear, i);
	watches->hearer.stirred(ear);
}

static bool
read_events(Watches *watches)
{
	_Alignas(struct inotify_event) char buffer[16 * KIB];
	ssize_t size = read(watches->fd, buffer, sizeof buffer);
	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(buffer + at);
		handle(watches, event);
		at += (ssize_t)(sizeof *event + event->len);
	}
	return size > 0;
}

void
watches_drain(Watches *watches)
{
	for (int i = 0; i < MOST_READS && read_events(watches); i++)
		continue;
}

static gboolean
on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *watches)
{
	read_events(watches);
	return G_SOURCE_CONTINUE;
}

Watches *
watches_new(const char *dir, WatchCallback hearer, GError **err)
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
		    g_hash_table_new(NULL, NULL), hearer };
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
watch_place(Watches *watches, DeskWatch *ear, size_t place, int root)
{
	const char *path = place == SPOOL ? "spool" : watched_dirs[place];
	autoclose int dir = file_open_beneath(root, path, O_PATH | O_DIRECTORY);
	if (dir < 0)
		return true;
	char link[32];
	g_snprintf(link, sizeof link, "/proc/self/fd/%d", dir);
	int watch = inotify_add_watch(watches->fd, link,
	    (place == SPOOL ? SPOOL_CHANGES : CHANGES) | IN_MOVE_SELF | IN_EXCL_UNLINK |
	        IN_MASK_CREATE);
	if (watch < 0)
		return errno == EEXIST && ear->watches[place];
	drop(watches, ear, place);
	ear->watches[place] = watch;
	g_hash_table_insert(watches->owners, GINT_TO_POINTER(watch), ear);
	return true;
}

bool
watches_open(Watches *watches, DeskWatch *ear, int root)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ear->watches); i++)
		if (!watch_place(watches, ear, i, root))
			return false;
	return true;
}

void
watches_close(Watches *watches, DeskWatch *ear)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ear->watches); i++)
		drop(watches, ear, i);
}
