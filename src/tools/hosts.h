/*
 * hosts.h - the hosts that a tool may reach, and what is added on the way.
 */
#pragma once

#include "base/json.h"

typedef struct {
	char *name; /* in lower case; an IPv6 address has no brackets */
	int port;
	bool plain;    /* the owner wrote http://, so there is no TLS */
	char *ca;      /* the file to verify it by, as typed; NULL for the system's */
	GStrv headers; /* "Name: value", where {NAME} stands for a secret */
	char *login;   /* whose token is added, or NULL */
} Host;

/* Its scheme, name and any unusual port. */
char *host_url(const Host *host);

/* Makes parent's hosts: a mapping. A bare name may stand alone, in a list or as a key. */
void hosts_normalise(json_t *parent);

/* The Hosts of a checked hosts:, which may be NULL. Errors start with its path. */
GPtrArray *hosts_parse(json_t *hosts, GError **err);

/* The Host that a tool means by http://name:port, or NULL. port is -1 if it gave none. */
const Host *hosts_find(const GPtrArray *hosts, const char *name, int port);
