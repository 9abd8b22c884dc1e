/*
 * link.h - carry JSON-RPC messages to an MCP server and back.
 *
 * A link knows nothing of what they mean. It may call its listener from within any
 * of its functions, so a listener only queues the event.
 */
#pragma once

#include "mcp/client.h"

#define MCP_MESSAGE_LIMIT (32 * MIB)

/* Why a request will get no answer. */
typedef enum {
	LINK_UNSENT,   /* the server did not get it, or would not have it from us */
	LINK_REJECTED, /* the server did not understand it */
	LINK_EXPIRED,  /* the server has forgotten the session */
	LINK_BROKEN,   /* the server may have acted on it */
} LinkFailure;

typedef struct {
	void (*received)(json_t *message, void *data);
	/* An id of 0 means that the process is gone, with every request. */
	void (*lost)(gint64 id, LinkFailure failure, const char *why, void *data);
	void (*closed)(void *data);
	void *data;
} LinkListener;

typedef struct Link Link;

struct Link {
	/* Starts the server if need be. headers, which may be NULL, are for HTTP. */
	void (*send)(Link *link, const json_t *message, const char *const *headers);
	/* Optional: stops listening for an answer. */
	void (*forget)(Link *link, gint64 id);
	/* Shuts the server down, and reports closed. */
	void (*close)(Link *link, const char *const *headers);
	void (*free)(Link *link);
	LinkListener listener;
};

Link *link_over_stdio(const McpServer *server, LinkListener listener);
Link *link_over_http(const McpServer *server, LinkListener listener);

/* A message, or NULL if the text is none. */
static inline json_t *
link_parse(const char *text, size_t size)
{
	g_autoptr(json_t) message = json_from_outside(text, size, NULL);
	return field_is(message, "jsonrpc", "2.0") ? g_steal_pointer(&message) : NULL;
}
