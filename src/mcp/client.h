/*
 * client.h - requests to one MCP server, whichever revision it speaks.
 *
 *	closed --request--> discovering --> initializing --> open
 *	                         |                            ^
 *	                         +-------- stateless ---------+
 *
 * The server is started, or connected to, by the first request, and again after it
 * was lost. A request that the server may have acted on is never sent twice.
 * Callbacks run once, from the main loop, and borrow their arguments.
 */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "sys/http.h"
#include "sys/spawn.h"

typedef struct McpClient McpClient;
typedef struct McpRequest McpRequest;

/* Adds the program and its confinement to request, and starts it. */
typedef Child *McpSpawn(const SpawnRequest *request, void *data, GError **err);

/* Either http, url and headers, which are copied; or spawn and data. */
typedef struct {
	Http *http;
	const char *url;
	const char *const *headers;
	McpSpawn *spawn;
	void *data;
	Secrets *secrets;  /* to keep out of errors; outlives the client */
	const char *login; /* whose token goes to url, or NULL; copied */
} McpServer;

typedef struct {
	json_t *result; /* or NULL, and an error */
	const char *error;
	bool delivered; /* the server got the request, or may have */
	bool unknown;   /* and did not say what came of it */
} McpResponse;

typedef void McpResponseHandler(const McpResponse *answer, void *data);

/* Copied by mcp_request(). */
typedef struct {
	const char *method; /* a constant */
	json_t *params;
	json_t *schema; /* of a tool's arguments, for the headers that it asks for */
	GTimeSpan timeout;
	McpResponseHandler *answered;
	void *data;
} McpRequestSpec;

McpClient *mcp_client_new(const McpServer *server);

/* Ends the server and its requests at once. Not from within a callback. */
void mcp_client_free(McpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpClient, mcp_client_free)

bool mcp_client_is_idle(const McpClient *client);

/* Shuts down an idle server. The client takes no more requests. */
void mcp_client_close(McpClient *client);
bool mcp_client_is_closed(const McpClient *client);

McpRequest *mcp_request(McpClient *client, const McpRequestSpec *spec);

/* Tells the server; answered is not called. */
void mcp_request_cancel(McpRequest *request);
