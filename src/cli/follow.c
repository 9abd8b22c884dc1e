#include "cli/follow.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/transcript.h"
#include "sys/live_socket.h"

#define LARGEST_PACKET (256 * KIB)

/* So many pieces are read at a time, so that a flood leaves room for the keyboard. */
#define MOST_PIECES 64

struct Follower {
	int root;
	FollowHooks hooks;
	char *path, *socket_path;
	ino_t inode;
	off_t offset;
	Watch *watch;
	int listener, daemon; /* -1 without one */
	guint accepting, reading;
	char *packet;
};

/* Hands on the records that start before limit. */
static void
read_records(Follower *follower, off_t limit)
{
	g_autoptr(Transcript) transcript = follower->offset < limit
	    ? transcript_open(follower->root, follower->path, NULL)
	    : NULL;
	if (!transcript)
		return;
	/* A transcript that `forget` or retention has rewritten holds nothing new. */
	if (follower->inode && transcript_inode(transcript) != follower->inode)
		follower->offset = transcript_size(transcript);
	follower->inode = transcript_inode(transcript);
	transcript_seek(transcript, follower->offset);
	for (json_t *record;
	     follower->offset < limit && (record = transcript_next(transcript, NULL));
	     json_decref(record)) {
		follower->offset = transcript_offset(transcript);
		follower->hooks.record(record, follower->hooks.data);
	}
}

static void
hang_up(Follower *follower)
{
	g_clear_handle_id(&follower->reading, g_source_remove);
	close_fdp(&follower->daemon);
	follower->daemon = -1;
}

/* False if none waits. A piece that its record has overtaken is dropped. */
static bool
read_piece(Follower *follower)
{
	if (follower->daemon < 0)
		return false;
	ssize_t size = recv(follower->daemon, follower->packet, LARGEST_PACKET, 0);
	if (size <= 0) {
		if (size == 0 || errno != EAGAIN)
			hang_up(follower);
		return false;
	}
	g_autoptr(json_t) piece = json_from_text(follower->packet, size, NULL);
	off_t after = field_int(piece, "after");
	read_records(follower, after ?: G_MAXINT64);
	if (field_str(piece, "text") && (!after || after >= follower->offset))
		follower->hooks.piece(piece, follower->hooks.data);
	return true;
}

void
follow_catch_up(Follower *follower)
{
	int count = 0;
	while (count < MOST_PIECES && read_piece(follower))
		count++;
	read_records(follower, G_MAXINT64);
	follower->hooks.settled(follower->hooks.data);
}

static gboolean
on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *follower)
{
	follow_catch_up(follower);
	return G_SOURCE_CONTINUE;
}

static gboolean
on_connection(int listener, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Follower *follower = data;
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0) {
		hang_up(follower);
		follower->daemon = fd;
		follower->reading = g_unix_fd_add(fd, G_IO_IN, on_readable, follower);
	}
	return G_SOURCE_CONTINUE;
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Follower *follower = data;
	if (path && !g_str_equal(path, follower->path))
		return;
	if (path && mask & (IN_DELETE | IN_MOVED_FROM)) {
		follower->inode = 0;
		follower->offset = 0;
	}
	follow_catch_up(follower);
}

Follower *
follow_start(
    const Cli *cli, const char *thread, off_t from, FollowHooks hooks, GError **err)
{
	Watch *watch = watch_new(cli->path, err);
	if (!watch)
		return NULL;
	Follower *follower = g_new(Follower, 1);
	*follower = (Follower){ .root = cli->root,
		.hooks = hooks,
		.path = layout_transcript(thread),
		.watch = watch,
		.daemon = -1,
		.packet = g_malloc(LARGEST_PACKET) };
	watch_add(watch, THREADS_DIR, false, on_change, follower);
	struct stat status;
	if (fstatat(cli->root, follower->path, &status, 0) == 0) {
		follower->inode = status.st_ino;
		follower->offset = from < 0 ? status.st_size : from;
	}

	/* Where there can be no socket, as on a read-only mount, the records still come.
	 */
	follower->listener =
	    live_socket_listen(cli->root, thread, &follower->socket_path, NULL);
	if (follower->listener >= 0)
		follower->accepting =
		    g_unix_fd_add(follower->listener, G_IO_IN, on_connection, follower);
	if (from >= 0)
		follow_catch_up(follower);
	return follower;
}

void
follow_end(Follower *follower)
{
	if (follower->socket_path)
		unlinkat(follower->root, follower->socket_path, 0);
	hang_up(follower);
	g_clear_handle_id(&follower->accepting, g_source_remove);
	close_fdp(&follower->listener);
	watch_free(follower->watch);
	g_free(follower->path);
	g_free(follower->socket_path);
	g_free(follower->packet);
	g_free(follower);
}
