#include "daemon/run/live.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "daemon/run/run.h"
#include "sys/live_socket.h"

/* How much of a stream is kept. Twice this, as JSON, must fit in one packet. */
#define WINDOW (12 * KIB)

#define MOST_VIEWERS 32

typedef struct {
	char *name; /* of its socket */
	int fd;
	bool missed; /* a packet was dropped */
} Viewer;

typedef struct Live {
	GPtrArray *viewers;
	GQueue streams;
	gint64 serial;
} Live;

struct LiveStream {
	Desk *desk;
	GList link;
	char *thread, *tool;
	gint64 serial;
	GString *bytes; /* the latest, unredacted; they start outside any secret */
	size_t sent;    /* how many of them the viewers have had */
	bool trimmed;   /* of bytes that were never sent */
	bool binary;    /* it has had a NUL, and shows no more */
};

/* The last place up to limit that is within neither a character nor a possible secret. */
static size_t
boundary(const LiveStream *stream, size_t limit)
{
	const char *start = stream->bytes->str, *end = start + limit;
	const char *last = g_utf8_find_prev_char(start, end);
	if (last && g_utf8_get_char_validated(last, end - last) == (gunichar)-2)
		limit = last - start;
	return secrets_boundary(stream->desk->secrets, start, stream->bytes->len, limit);
}

static char *
redacted(const LiveStream *stream, size_t from, size_t to)
{
	g_autofree char *raw = g_strndup(stream->bytes->str + from, to - from);
	g_autofree char *text = secrets_redact(stream->desk->secrets, raw);
	return g_utf8_make_valid(text, -1);
}

static void
send_piece(Viewer *viewer, const LiveStream *stream, const char *text)
{
	const Run *run = scheduler_find(stream->desk, stream->thread);
	g_autoptr(json_t) piece = json_pack("{ss ss* sI sI}", "text", text, "tool",
	    stream->tool, "stream", (json_int_t)stream->serial, "after",
	    (json_int_t)(run && run->has_worker ? run->size : 0));
	field_set_flag(piece, "gap", viewer->missed || stream->trimmed);
	g_autofree char *packet = json_to_text(piece);
	viewer->missed = send(viewer->fd, packet, strlen(packet), MSG_NOSIGNAL) < 0;
}

/* Sends the viewers of its thread what is new, and can be no part of a secret. */
static void
flush(LiveStream *stream)
{
	GPtrArray *viewers = stream->desk->live->viewers;
	if (!viewers->len)
		return;
	g_autofree char *prefix = live_socket_prefix(stream->thread), *text = NULL;
	size_t end = boundary(stream, stream->bytes->len);
	for (guint i = viewers->len; end > stream->sent && i-- > 0;) {
		Viewer *viewer = viewers->pdata[i];
		if (!g_str_has_prefix(viewer->name, prefix))
			continue;
		text = text ?: redacted(stream, stream->sent, end);
		send_piece(viewer, stream, text);
		if (viewer->missed && errno == EPIPE)
			g_ptr_array_remove_index_fast(viewers, i);
	}
	if (text) {
		stream->sent = end;
		stream->trimmed = false;
	}
}

void
live_write(const char *bytes, size_t size, void *data)
{
	LiveStream *stream = data;
	/* Such bytes may be UTF-16, in which a secret would not be found. */
	if ((stream->binary |= memchr(bytes, '\0', size) != NULL))
		return;
	g_string_append_len(stream->bytes, bytes, (gssize)size);
	if (stream->bytes->len > 2 * WINDOW) {
		size_t cut = boundary(stream, stream->bytes->len - WINDOW);
		g_string_erase(stream->bytes, 0, (gssize)cut);
		stream->trimmed |= cut > stream->sent;
		stream->sent -= MIN(cut, stream->sent);
	}
	flush(stream);
}

LiveStream *
live_open(Desk *desk, const char *thread, const char *tool)
{
	LiveStream *stream = g_new(LiveStream, 1);
	*stream = (LiveStream){ .desk = desk,
		.link.data = stream,
		.thread = g_strdup(thread),
		.tool = g_strdup(tool),
		.serial = ++desk->live->serial,
		.bytes = g_string_new(NULL) };
	g_queue_push_tail_link(&desk->live->streams, &stream->link);
	return stream;
}

void
live_close(LiveStream *stream)
{
	g_queue_unlink(&stream->desk->live->streams, &stream->link);
	g_free(stream->thread);
	g_free(stream->tool);
	g_string_free(stream->bytes, TRUE);
	g_free(stream);
}

void
live_show_child(Desk *desk, const char *thread, const char *tool, Child *child)
{
	for (int fd = STDOUT_FILENO; child && fd <= STDERR_FILENO; fd++)
		spawn_tap(child, fd,
		    (SpawnTap){ live_write, (GDestroyNotify)live_close,
		        live_open(desk, thread, tool) });
}

json_t *
live_snapshot(Desk *desk, const char *thread)
{
	json_t *streams = json_array();
	for (const GList *each = desk->live->streams.head; each; each = each->next) {
		const LiveStream *stream = each->data;
		if (!g_str_equal(stream->thread, thread))
			continue;
		g_autofree char *text =
		    redacted(stream, 0, boundary(stream, stream->bytes->len));
		if (*text)
			json_array_append_new(streams,
			    json_pack("{ss* ss}", "tool", stream->tool, "text", text));
	}
	const Run *run = scheduler_find(desk, thread);
	Spend spent = run ? run->thread->run.spent : (Spend){ 0 };
	return json_pack("{sb sf sI so}", "running", run && run->has_worker, "usd",
	    spent.usd, "tokens", (json_int_t)spent.tokens, "streams", streams);
}

static void
viewer_free(void *data)
{
	Viewer *viewer = data;
	close(viewer->fd);
	g_free(viewer->name);
	g_free(viewer);
}

static void
admit(Desk *desk, const char *name)
{
	Live *live = desk->live;
	int fd = live->viewers->len < MOST_VIEWERS ? live_socket_connect(desk->root, name)
	                                           : -1;
	if (fd < 0)
		return;
	Viewer *viewer =
	    g_memdup2(&(Viewer){ g_strdup(name), fd, false }, sizeof(Viewer));
	g_ptr_array_add(live->viewers, viewer);
	for (const GList *each = live->streams.head; each; each = each->next) {
		const LiveStream *stream = each->data;
		g_autofree char *prefix = live_socket_prefix(stream->thread);
		g_autofree char *earlier = redacted(stream, 0, stream->sent);
		if (*earlier && g_str_has_prefix(name, prefix))
			send_piece(viewer, stream, earlier);
	}
}

static void
scan(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *data)
{
	Desk *desk = data;
	GPtrArray *viewers = desk->live->viewers;
	g_autoptr(GPtrArray) names = file_list(desk->root, LIVE_DIR);
	for (guint i = viewers->len, at; i-- > 0;)
		if (g_ptr_array_find_with_equal_func(
		        names, ((Viewer *)viewers->pdata[i])->name, g_str_equal, &at))
			g_ptr_array_remove_index_fast(names, at);
		else
			g_ptr_array_remove_index_fast(viewers, i);
	for (guint i = 0; i < names->len; i++)
		admit(desk, names->pdata[i]);
	for (const GList *each = desk->live->streams.head; each; each = each->next)
		flush(each->data);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->live = g_new0(Live, 1);
	desk->live->viewers = g_ptr_array_new_with_free_func(viewer_free);
	watch_add(desk->watch, LIVE_DIR, false, scan, desk);
	scan(NULL, 0, desk);
	return true;
}

static void
stop(Desk *desk)
{
	g_ptr_array_unref(desk->live->viewers);
	g_clear_pointer(&desk->live, g_free);
}

const Part live_part = { .start = start, .stop = stop };
