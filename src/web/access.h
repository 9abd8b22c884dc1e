/*
 * access.h - where the page is, who may use it, and from where.
 *
 *	listen: 127.0.0.1:8787
 *	page: {url: https://desk.example.org/}    if it is reached under a name
 *
 * Each person has one token, which is a secret like any other.
 */
#pragma once

#include "base/config.h"
#include "web/incoming.h"

#define METRICS_SECRET "METRICS_TOKEN"

/* A shorter token, which only a person can have set, opens nothing. */
#define SHORTEST_TOKEN 16

/* Checks listen: and page:. */
bool access_check(Config *config, GError **err);

/* The page's URL, ending in a slash; NULL if nothing listens. */
char *access_url(const Config *config);

/* The name of the secret that is an approver's token or, for NULL, the owner's. */
char *access_secret(const char *approver);

/* Whether Host is one that no stranger's DNS can have pointed here. */
bool access_knows_host(const Config *config, const Incoming *incoming);

/* Whether a browser sent it from the page itself. */
bool access_is_own_origin(const Config *config, const Incoming *incoming);

/* With a token, whoever bears it may; without one, this machine. */
bool access_allows_metrics(const Incoming *incoming, const char *token);
Answer access_refuse_metrics(void);
