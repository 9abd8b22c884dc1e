/*
 * sites.h - the owner's lists of hosts, and where a URL leads.
 *
 * An entry is a name, "*.example.com" for all below a name, an address or a
 * network. A name or an address may end in ":PORT", IPv6 within brackets.
 */
#pragma once

#include "base/json.h"
#include "web/address.h"

typedef struct {
	char *host; /* in lower case and ASCII, without brackets or a final dot */
	int port;
} Site;

/* Of an http or https URL, by the parser that will also connect to it. */
Site *site_of_url(const char *url, GError **err);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* The error starts with path, and the entry's number. */
bool sites_check(const json_t *list, const char *path, GError **err);

/* Whether an entry names the site, or holds the address that the URL spells out. */
bool sites_have(const json_t *list, const Site *site);

bool sites_have_address(const json_t *list, const Address *address, int port);

/* The entry for just this site; NULL if its name could pass for a pattern. */
char *site_entry(const Site *site);
