#include "tools/tunnel.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

#include <glib-unix.h>

#define BUFFER_SIZE 65536

typedef struct {
	Tunnel *tunnel;
	int from, to;
	guint source;
	bool writing; /* source waits for to, not for from */
	size_t sent, size;
	char buffer[BUFFER_SIZE];
} Direction;

struct Tunnel {
	Direction up, down;
	TunnelDone *done;
	void *data;
};

static gboolean on_ready(int fd, GIOCondition condition, void *data);

static void
watch(Direction *direction)
{
	bool writing = direction->sent < direction->size;
	if (direction->source && writing == direction->writing)
		return;
	g_clear_handle_id(&direction->source, g_source_remove);
	direction->writing = writing;
	direction->source = g_unix_fd_add(writing ? direction->to : direction->from,
	    writing ? G_IO_OUT : G_IO_IN, on_ready, direction);
}

/* False once this direction can carry no more. */
static bool
copy(Direction *direction)
{
	if (!direction->writing) {
		ssize_t got = recv(direction->from, direction->buffer, BUFFER_SIZE, 0);
		if (got <= 0)
			return got < 0 && (errno == EAGAIN || errno == EINTR);
		direction->sent = 0;
		direction->size = got;
	}
	ssize_t put = send(direction->to, direction->buffer + direction->sent,
	    direction->size - direction->sent, MSG_NOSIGNAL);
	direction->sent += MAX(put, 0);
	return put >= 0 || errno == EAGAIN || errno == EINTR;
}

/* A client that has finished sending may still wait for the answer. */
static gboolean
on_ready(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Direction *direction = data;
	Tunnel *tunnel = direction->tunnel;
	if (copy(direction)) {
		watch(direction);
		return G_SOURCE_CONTINUE;
	}
	direction->source = 0;
	if (direction == &tunnel->up)
		shutdown(direction->to, SHUT_WR);
	else
		tunnel->done(tunnel->data);
	return G_SOURCE_REMOVE;
}

Tunnel *
tunnel_new(int client, int server, const char *greeting, TunnelDone *done, void *data)
{
	Tunnel *tunnel = g_new0(Tunnel, 1);
	tunnel->up.tunnel = tunnel->down.tunnel = tunnel;
	tunnel->up.from = tunnel->down.to = client;
	tunnel->up.to = tunnel->down.from = server;
	tunnel->down.size = g_strlcpy(tunnel->down.buffer, greeting, BUFFER_SIZE);
	tunnel->done = done;
	tunnel->data = data;
	watch(&tunnel->up);
	watch(&tunnel->down);
	return tunnel;
}

void
tunnel_free(Tunnel *tunnel)
{
	g_clear_handle_id(&tunnel->up.source, g_source_remove);
	g_clear_handle_id(&tunnel->down.source, g_source_remove);
	close(tunnel->up.from);
	close(tunnel->up.to);
	g_free(tunnel);
}
