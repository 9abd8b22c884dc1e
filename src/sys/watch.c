#include "sys/watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "base/file.h"
#include "sys/fingerprint.h"
#include "sys/inotify_read.h"

#define ENTRY_EVENTS (IN_CREATE | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ATTRIB)

#define POLL_MS 250

/* A folder is polled again after this many times what polling it took. */
#define PAUSE_FACTOR 20

/* How often inotify is asked again for what it refused. */
#define RETRY (2 * G_TIME_SPAN_SECOND)

typedef struct {
	char *dir;
	bool deep;
	bool by_path;             /* from watch_add_path() */
	WatchCallback *on_change; /* NULL once removed */
	void *data;

	bool refused; /* by inotify, in the last attach() */
	bool polled;
	guint64 fingerprint;
	gint64 poll_at, retry_at; /* monotonic */
} Subscriber;

/* Why a subscriber needs one watched directory. */
typedef struct {
	Subscriber *subscriber;
	char *path;
	char *awaited; /* above the subscriber's directory: the entry on the way */
} Interest;

struct Watch {
	char *base; /* through /proc/self/fd: on a network, each name is a round trip */
	int root, fd;
	guint source;
	GPtrArray *subscribers;
	GHashTable *interests; /* watch descriptor to GPtrArray of Interest */

	guint poller;        /* while any subscriber is polled */
	const char *refusal; /* why inotify last refused */
	WatchPolling *on_polling;
	void *polling_data;
};

static void
subscriber_clear(void *data)
{
	g_free(((Subscriber *)data)->dir);
}

static void
subscriber_unref(void *data)
{
	g_rc_box_release_full(data, subscriber_clear);
}

static void
interest_clear(void *data)
{
	Interest *interest = data;
	subscriber_unref(interest->subscriber);
	g_free(interest->path);
	g_free(interest->awaited);
}

static void
interest_unref(void *data)
{
	g_rc_box_release_full(data, interest_clear);
}

static char *
join(const char *dir, const char *name)
{
	return g_str_equal(dir, ".") ? g_strdup(name) : g_strconcat(dir, "/", name, NULL);
}

static char *
absolute(const Watch *watch, const char *path)
{
	return g_path_is_absolute(path) ? g_strdup(path)
	                                : g_build_filename(watch->base, path, NULL);
}

static guint64
fingerprint_of(const Watch *watch, const Subscriber *subscriber)
{
	int fd = openat(watch->root, subscriber->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fingerprint_folder(fd, subscriber->deep, G_MAXUINT);
}

static gboolean on_poll(void *data);

static void
start_polling(Watch *watch, Subscriber *subscriber)
{
	subscriber->refused = true;
	if (subscriber->polled)
		return;
	subscriber->polled = true;
	subscriber->fingerprint =
	    subscriber->by_path ? 0 : fingerprint_of(watch, subscriber);
	subscriber->retry_at = g_get_monotonic_time() + RETRY;
	if (!watch->poller)
		watch->poller = g_timeout_add(POLL_MS, on_poll, watch);
}

static bool
subscribe(Watch *watch, Subscriber *subscriber, const char *path, const char *awaited,
    guint32 flags)
{
	g_autofree char *full = absolute(watch, path);
	guint32 events = subscriber->by_path ? IN_MOVE_SELF | IN_DELETE_SELF
	    : awaited                        ? IN_CREATE | IN_MOVE | IN_DELETE
	                                     : ENTRY_EVENTS;
	int wd = inotify_add_watch(
	    watch->fd, full, events | flags | IN_ONLYDIR | IN_MASK_ADD | IN_EXCL_UNLINK);
	if (wd < 0) {
		if (watch->fd >= 0 && errno != ENOSPC && errno != ENOMEM)
			return false;
		if (watch->fd >= 0)
			watch->refusal =
			    "inotify has no watch left; raise fs.inotify.max_user_watches";
		start_polling(watch, subscriber);
		return false;
	}

	GPtrArray *interests = g_hash_table_lookup(watch->interests, GINT_TO_POINTER(wd));
	if (!interests) {
		interests = g_ptr_array_new_with_free_func(interest_unref);
		g_hash_table_insert(watch->interests, GINT_TO_POINTER(wd), interests);
	}
	Interest interest = { g_rc_box_acquire(subscriber), g_strdup(path),
		g_strdup(awaited) };
	g_ptr_array_add(interests, g_rc_box_dup(sizeof interest, &interest));
	return true;
}

static void subscribe_tree(
    Watch *watch, Subscriber *subscriber, const char *path, guint32 flags);

static void
subscribe_below(Watch *watch, Subscriber *subscriber, const char *path)
{
	/* A link count of 2 says, without a listing, that it has no subfolder. */
	g_autofree char *full = absolute(watch, path);
	struct stat status;
	DIR *dir =
	    stat(full, &status) == 0 && status.st_nlink != 2 ? opendir(full) : NULL;
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (entry->d_name[0] == '.' ||
		    (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN))
			continue;
		g_autofree char *inner = join(path, entry->d_name);
		subscribe_tree(watch, subscriber, inner, IN_DONT_FOLLOW);
	}
	if (dir)
		closedir(dir);
}

static void
subscribe_tree(Watch *watch, Subscriber *subscriber, const char *path, guint32 flags)
{
	if (subscribe(watch, subscriber, path, NULL, flags) && subscriber->deep)
		subscribe_below(watch, subscriber, path);
}

/* Drops the subscriber's interests in under and below it; or, if that is NULL, all. */
static void
unsubscribe(Watch *watch, const Subscriber *subscriber, const char *under)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, watch->interests);
	for (void *wd, *value; g_hash_table_iter_next(&each, &wd, &value);) {
		GPtrArray *interests = value;
		for (guint i = interests->len; i-- > 0;) {
			const Interest *interest = interests->pdata[i];
			if (interest->subscriber == subscriber &&
			    (!under || path_within(interest->path, under)))
				g_ptr_array_remove_index(interests, i);
		}
		if (!interests->len) {
			inotify_rm_watch(watch->fd, GPOINTER_TO_INT(wd));
			g_hash_table_iter_remove(&each);
		}
	}
}

/* Top down, so that a folder that appears meanwhile is either found or announced. */
static void
subscribe_above(Watch *watch, Subscriber *subscriber, const char *path, int levels)
{
	g_autofree char *parent = g_path_get_dirname(path),
	                *name = g_path_get_basename(path);
	if (g_str_equal(parent, path) || levels == 0)
		return;
	subscribe_above(watch, subscriber, parent, levels - 1);
	subscribe(watch, subscriber, parent, name, 0);
}

static void
attach(Watch *watch, Subscriber *subscriber)
{
	subscriber->refused = false;
	if (subscriber->by_path) {
		subscribe_above(watch, subscriber, subscriber->dir, -1);
		subscribe(watch, subscriber, subscriber->dir, NULL, 0);
		return;
	}
	/* Outside the base, higher folders such as /tmp would wake us for nothing. */
	subscribe_above(watch, subscriber, subscriber->dir,
	    g_path_is_absolute(subscriber->dir) ? 1 : -1);
	subscribe_tree(watch, subscriber, subscriber->dir, 0);
}

static void
resubscribe(Watch *watch, Subscriber *subscriber)
{
	if (!subscriber->on_change)
		return;
	unsubscribe(watch, subscriber, NULL);
	attach(watch, subscriber);
	subscriber->on_change(NULL, 0, subscriber->data);
}

static void
notify(Watch *watch, const Interest *interest, const struct inotify_event *event)
{
	Subscriber *subscriber = interest->subscriber;
	if (!subscriber->on_change)
		return;
	if (subscriber->by_path || !event->len) {
		if (subscriber->by_path && !event->len)
			subscriber->on_change(NULL, event->mask, subscriber->data);
		return;
	}
	if (interest->awaited) {
		if (g_str_equal(interest->awaited, event->name) &&
		    event->mask & (IN_CREATE | IN_MOVE | IN_DELETE))
			resubscribe(watch, subscriber);
		return;
	}

	g_autofree char *path = join(interest->path, event->name);
	if (subscriber->deep && event->mask & IN_ISDIR && event->name[0] != '.') {
		if (event->mask & (IN_CREATE | IN_MOVE))
			unsubscribe(watch, subscriber, path);
		if (event->mask & (IN_CREATE | IN_MOVED_TO))
			subscribe_tree(watch, subscriber, path, IN_DONT_FOLLOW);
	}
	subscriber->on_change(path, event->mask, subscriber->data);
}

static void *
acquire(const void *box, G_GNUC_UNUSED void *data)
{
	return g_rc_box_acquire((void *)box);
}

/* Iterates over copies of the lists, since a subscriber may add or remove others, and
 * itself. */
static void
handle(const struct inotify_event *event, void *data)
{
	Watch *watch = data;
	g_autoptr(GPtrArray) all = event->mask & IN_Q_OVERFLOW
	    ? g_ptr_array_copy(watch->subscribers, acquire, NULL)
	    : NULL;
	for (guint i = 0; all && i < all->len; i++)
		resubscribe(watch, all->pdata[i]);
	if (event->mask & IN_IGNORED)
		g_hash_table_remove(watch->interests, GINT_TO_POINTER(event->wd));

	GPtrArray *current =
	    g_hash_table_lookup(watch->interests, GINT_TO_POINTER(event->wd));
	if (!current)
		return;
	g_autoptr(GPtrArray) interests = g_ptr_array_copy(current, acquire, NULL);
	for (guint i = 0; i < interests->len; i++)
		notify(watch, interests->pdata[i], event);
}

static gboolean
on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, void *watch)
{
	inotify_read(fd, handle, watch);
	return G_SOURCE_CONTINUE;
}

static void
open_inotify(Watch *watch)
{
	watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (watch->fd >= 0)
		watch->source = g_unix_fd_add(watch->fd, G_IO_IN, on_readable, watch);
	else
		watch->refusal =
		    "inotify cannot be started; raise fs.inotify.max_user_instances";
}

/* Takes the fingerprint after asking inotify again, so that no change falls between. */
static void
poll_subscriber(Watch *watch, Subscriber *subscriber)
{
	gint64 start = g_get_monotonic_time();
	if (start >= subscriber->retry_at) {
		if (watch->fd < 0)
			open_inotify(watch);
		unsubscribe(watch, subscriber, NULL);
		attach(watch, subscriber);
		subscriber->polled = subscriber->refused;
		subscriber->retry_at = start + RETRY;
	}
	guint64 before = subscriber->fingerprint;
	subscriber->fingerprint =
	    subscriber->by_path ? 0 : fingerprint_of(watch, subscriber);
	subscriber->poll_at = start + (g_get_monotonic_time() - start) * PAUSE_FACTOR;
	if (subscriber->by_path || subscriber->fingerprint != before)
		subscriber->on_change(NULL, 0, subscriber->data);
}

/* Polls those that are due by then. Returns whether any is still polled. */
static bool
poll_subscribers(Watch *watch, gint64 then)
{
	g_autoptr(GPtrArray) all = g_ptr_array_copy(watch->subscribers, acquire, NULL);
	for (guint i = 0; i < all->len; i++) {
		Subscriber *subscriber = all->pdata[i];
		if (subscriber->on_change && subscriber->polled &&
		    subscriber->poll_at <= then)
			poll_subscriber(watch, subscriber);
	}
	for (guint i = 0; i < watch->subscribers->len; i++)
		if (((Subscriber *)watch->subscribers->pdata[i])->polled)
			return true;
	return false;
}

static gboolean
on_poll(void *data)
{
	Watch *watch = data;
	bool polling = poll_subscribers(watch, g_get_monotonic_time());
	if (!polling)
		watch->poller = 0;
	if (watch->on_polling)
		watch->on_polling(polling ? watch->refusal : NULL, watch->polling_data);
	return polling;
}

void
watch_on_polling(Watch *watch, WatchPolling *on_polling, void *data)
{
	watch->on_polling = on_polling;
	watch->polling_data = data;
	on_polling(watch->poller ? watch->refusal : NULL, data);
}

/* Of the polled folders, only those that are quick to read are read out of turn. */
void
watch_drain(Watch *watch)
{
	while (inotify_read(watch->fd, handle, watch))
		continue;
	if (watch->poller)
		poll_subscribers(
		    watch, g_get_monotonic_time() + POLL_MS * G_TIME_SPAN_MILLISECOND);
}

Watch *
watch_new(const char *base, GError **err)
{
	int root = open(base, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0) {
		fail_errno(err, "open %s", base);
		return NULL;
	}
	Watch *watch = g_new0(Watch, 1);
	watch->base = g_strdup_printf("/proc/self/fd/%d", root);
	watch->root = root;
	watch->subscribers = g_ptr_array_new_with_free_func(subscriber_unref);
	watch->interests =
	    g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	open_inotify(watch);
	return watch;
}

void
watch_free(Watch *watch)
{
	g_clear_handle_id(&watch->source, g_source_remove);
	g_clear_handle_id(&watch->poller, g_source_remove);
	close_fdp(&watch->fd);
	close(watch->root);
	g_hash_table_unref(watch->interests);
	g_ptr_array_unref(watch->subscribers);
	g_free(watch->base);
	g_free(watch);
}

static void
add(Watch *watch, Subscriber fields)
{
	Subscriber *subscriber = g_rc_box_dup(sizeof fields, &fields);
	g_ptr_array_add(watch->subscribers, subscriber);
	attach(watch, subscriber);
}

void
watch_add(Watch *watch, const char *dir, bool deep, WatchCallback *on_change, void *data)
{
	add(watch,
	    (Subscriber){ .dir = g_strdup(dir),
	        .deep = deep,
	        .on_change = on_change,
	        .data = data });
}

void
watch_add_path(Watch *watch, const char *path, WatchCallback *on_change, void *data)
{
	add(watch,
	    (Subscriber){ .dir = g_strdup(path),
	        .by_path = true,
	        .on_change = on_change,
	        .data = data });
}

void
watch_remove(Watch *watch, void *data)
{
	for (guint i = watch->subscribers->len; i-- > 0;) {
		Subscriber *subscriber = watch->subscribers->pdata[i];
		if (subscriber->data == data) {
			unsubscribe(watch, subscriber, NULL);
			subscriber->on_change = NULL;
			g_ptr_array_remove_index(watch->subscribers, i);
		}
	}
}

void
watch_rescan(Watch *watch, const char *dir)
{
	for (guint i = 0; i < watch->subscribers->len; i++) {
		const Subscriber *subscriber = watch->subscribers->pdata[i];
		bool concerned = !dir ||
		    (subscriber->deep ? path_within(dir, subscriber->dir) != NULL
		                      : g_str_equal(dir, subscriber->dir));
		if (concerned && subscriber->on_change)
			subscriber->on_change(NULL, 0, subscriber->data);
	}
}
