#include "fleet/ears.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "base/file.h"

#define CHANGES (IN_CREATE | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ATTRIB)

/* In spool/, what matters is that another daemon has taken spool/asleep. */
#define SPOOL DOOR_COUNT
#define SPOOL_CHANGES (IN_MOVED_FROM | IN_DELETE | IN_CREATE)

/* A drain ends, even if a writer never does. */
#define MOST_READS 64

struct Ears {
	int fd, listing;
	guint source;
	GHashTable *owners; /* watch descriptor to Ear */
	Hearer hearer;
};

static void
drop(Ears *ears, Ear *ear, size_t place)
{
	if (!ear->watches[place])
		return;
	inotify_rm_watch(ears->fd, ear->watches[place]);
	g_hash_table_remove(ears->owners, GINT_TO_POINTER(ear->watches[place]));
	ear->watches[place] = 0;
}

static void
handle(Ears *ears, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW)
		ears->hearer.lost(ears->hearer.data);
	if (event->wd == ears->listing && event->len)
		ears->hearer.listed(event->name, event->mask, ears->hearer.data);

	Ear *ear = g_hash_table_lookup(ears->owners, GINT_TO_POINTER(event->wd));
	if (!ear || (event->len && file_is_temporary(event->name)))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(ear->watches); i++)
		if (ear->watches[i] == event->wd &&
		    event->mask & (IN_IGNORED | IN_MOVE_SELF))
			drop(ears, ear, i);
	ears->hearer.stirred(ear);
}

static bool
read_events(Ears *ears)
{
	_Alignas(struct inotify_event) char buffer[16 * KIB];
	ssize_t size = read(ears->fd, buffer, sizeof buffer);
	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(buffer + at);
		handle(ears, event);
		at += (ssize_t)(sizeof *event + event->len);
	}
	return size > 0;
}

void
ears_drain(Ears *ears)
{
	for (int i = 0; i < MOST_READS && read_events(ears); i++)
		continue;
}

static gboolean
on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *ears)
{
	read_events(ears);
	return G_SOURCE_CONTINUE;
}

Ears *
ears_new(const char *dir, Hearer hearer, GError **err)
{
	autoclose int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	int listing = fd < 0 ? -1 : inotify_add_watch(fd, dir, CHANGES | IN_ONLYDIR);
	if (listing < 0) {
		fail_errno(err, "watch %s", dir);
		return NULL;
	}
	Ears *ears = g_new(Ears, 1);
	*ears = (Ears){ fd, listing, g_unix_fd_add(fd, G_IO_IN, on_readable, ears),
		g_hash_table_new(NULL, NULL), hearer };
	fd = -1;
	return ears;
}

void
ears_free(Ears *ears)
{
	g_source_remove(ears->source);
	close(ears->fd);
	g_hash_table_unref(ears->owners);
	g_free(ears);
}

/* Another machine may have put a new folder in the place of one that we watch. */
static bool
watch_place(Ears *ears, Ear *ear, size_t place, int root)
{
	const char *path = place == SPOOL ? "spool" : doors[place];
	autoclose int dir = file_open_beneath(root, path, O_PATH | O_DIRECTORY);
	if (dir < 0)
		return true;
	char link[32];
	g_snprintf(link, sizeof link, "/proc/self/fd/%d", dir);
	int watch = inotify_add_watch(ears->fd, link,
	    (place == SPOOL ? SPOOL_CHANGES : CHANGES) | IN_MOVE_SELF | IN_EXCL_UNLINK |
	        IN_MASK_CREATE);
	if (watch < 0)
		return errno == EEXIST && ear->watches[place];
	drop(ears, ear, place);
	ear->watches[place] = watch;
	g_hash_table_insert(ears->owners, GINT_TO_POINTER(watch), ear);
	return true;
}

bool
ears_open(Ears *ears, Ear *ear, int root)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ear->watches); i++)
		if (!watch_place(ears, ear, i, root))
			return false;
	return true;
}

void
ears_close(Ears *ears, Ear *ear)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ear->watches); i++)
		drop(ears, ear, i);
}
