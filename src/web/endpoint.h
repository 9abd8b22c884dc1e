/*
 * endpoint.h - an address to listen on.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include <glib.h>

typedef union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
} Endpoint;

/* "127.0.0.1:8787", "[::]:8787", "localhost:8787"; a port alone is on loopback. */
bool endpoint_parse(const char *text, Endpoint *endpoint, GError **err);

/* The URL by which this machine reaches it, ending in a slash. */
char *endpoint_url(const Endpoint *endpoint);

bool endpoint_is_loopback(const Endpoint *endpoint);

/* A listening socket, or -1. */
int endpoint_listen(const Endpoint *endpoint, GError **err);
