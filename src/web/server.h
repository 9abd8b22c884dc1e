/*
 * server.h - an HTTP server on the main loop, which knows nothing of what it serves.
 *
 * A client has a fixed time to send its request, however it spreads its bytes,
 * and the same again to take the answer. Without a client there is no wake-up.
 */
#pragma once

#include "web/endpoint.h"
#include "web/incoming.h"

#define SERVER_PATIENCE_MS 15000

typedef struct Server Server;

/* One request, from its arrival to exchange_answer() or server_free(). */
typedef struct Exchange Exchange;

typedef struct {
	/* The largest body for a path. A larger one gets 413, and is not kept. */
	size_t (*limit)(const char *path, void *data);
	/* Must see to exchange_answer(), now or later. incoming lasts for this call. */
	void (*handle)(Exchange *exchange, const Incoming *incoming, void *data);
	void *data;
	guint patience_ms;
} Service;

Server *server_new(const Endpoint *endpoint, const Service *service, GError **err);

/*
 * Lets some requests be multipart forms, larger and slower than others. limit is asked
 * when only the head has come; it returns the largest body, or 0 for an ordinary request.
 */
typedef size_t UploadLimit(const Incoming *head, void *data);
void server_allow_uploads(Server *server, UploadLimit *limit);

/* Exchanges that have no answer yet get 503, and are gone. */
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

/* Takes answer. */
void exchange_answer(Exchange *exchange, Answer answer);

/* The answer of a server that is about to go. */
Answer server_stopping(void);
