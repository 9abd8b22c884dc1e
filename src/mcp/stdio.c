/*
 * stdio.c - a link to a child process: one message on each line.
 */
#include <string.h>

#include "mcp/link.h"

#define GRACE_MS 2000

typedef struct {
	Link link;
	McpSpawn *spawn;
	void *owner;
	const Secrets *secrets;
	Child *child;
	GString *line;
	bool overflowed;
	guint grace; /* the timer that stops a server which ignores the end of stdin */
	bool closing;
} Stdio;

static void
take_line(Stdio *stdio)
{
	const LinkListener *listener = &stdio->link.listener;
	stdio->overflowed |= !json_fits(stdio->line->str, stdio->line->len);
	/* Ignore a line that is no message: some servers print banners on stdout. */
	g_autoptr(json_t) message = link_parse(stdio->line->str, stdio->line->len);
	if (message)
		listener->received(message, listener->data);
	g_string_truncate(stdio->line, 0);
}

static void
output(const char *bytes, size_t size, void *data)
{
	Stdio *stdio = data;
	if (stdio->overflowed)
		return;
	for (const char *end; (end = memchr(bytes, '\n', size)); bytes = end + 1) {
		g_string_append_len(stdio->line, bytes, end - bytes);
		take_line(stdio);
		size -= end + 1 - bytes;
	}
	g_string_append_len(stdio->line, bytes, (gssize)size);
	stdio->overflowed |= stdio->line->len > MCP_MESSAGE_LIMIT;
	if (stdio->overflowed)
		spawn_stop(stdio->child);
}

static void
ended(const SpawnResult *result, void *data)
{
	Stdio *stdio = data;
	const LinkListener *listener = &stdio->link.listener;
	stdio->child = NULL;
	g_clear_handle_id(&stdio->grace, g_source_remove);
	if (stdio->closing) {
		listener->closed(listener->data);
		return;
	}

	g_autofree char *how = stdio->overflowed
	    ? g_strdup("sent a message of over 32 MiB, or 500,000 values")
	    : spawn_explain(result, stdio->secrets);
	g_autofree char *why = g_strconcat("the server ", how ?: "exited", NULL);
	listener->lost(0, result->end == SPAWN_NOT_STARTED ? LINK_UNSENT : LINK_BROKEN,
	    why, listener->data);
}

static bool
start(Stdio *stdio, GError **err)
{
	g_string_truncate(stdio->line, 0);
	stdio->overflowed = false;
	SpawnRequest request = { .output = output, .done = ended, .data = stdio };
	stdio->child = stdio->spawn(&request, stdio->owner, err);
	return stdio->child != NULL;
}

static void
send_message(Link *link, const json_t *message, G_GNUC_UNUSED const char *const *headers)
{
	Stdio *stdio = (Stdio *)link;
	g_autoptr(GError) err = NULL;
	/* Start a process only for a handshake: other messages belong to the lost one. */
	bool opens = field_is(message, "method", "server/discover") ||
	    field_is(message, "method", "initialize");
	if (!stdio->child && opens && !start(stdio, &err))
		link->listener.lost(0, LINK_UNSENT, err->message, link->listener.data);
	if (!stdio->child)
		return;

	g_autoptr(GString) line = g_string_new(NULL);
	json_append_text(line, message);
	g_string_append_c(line, '\n');
	spawn_write(stdio->child, line->str, line->len);
}

static void
grace_over(void *data)
{
	Stdio *stdio = data;
	stdio->grace = 0;
	spawn_stop(stdio->child);
}

static void
close_link(Link *link, G_GNUC_UNUSED const char *const *headers)
{
	Stdio *stdio = (Stdio *)link;
	stdio->closing = true;
	if (!stdio->child) {
		link->listener.closed(link->listener.data);
		return;
	}
	spawn_close_input(stdio->child);
	stdio->grace = g_timeout_add_once(GRACE_MS, grace_over, stdio);
}

static void
free_link(Link *link)
{
	Stdio *stdio = (Stdio *)link;
	g_clear_pointer(&stdio->child, spawn_cancel);
	g_clear_handle_id(&stdio->grace, g_source_remove);
	g_string_free(stdio->line, TRUE);
	g_free(stdio);
}

Link *
link_over_stdio(const McpServer *server, LinkListener listener)
{
	Stdio *stdio = g_new(Stdio, 1);
	*stdio = (Stdio){
		.link = { send_message, NULL, close_link, free_link, listener },
		.spawn = server->spawn,
		.owner = server->data,
		.secrets = server->secrets,
		.line = g_string_new(NULL),
	};
	return &stdio->link;
}
