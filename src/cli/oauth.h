/*
 * oauth.h - what `nightdesk login` says to a server and to its OAuth provider.
 *
 * Each function waits for its answers, and adds what it learns to a login of sys/login.h.
 * Every address must be HTTPS, or on this machine.
 */
#pragma once

#include "base/json.h"

bool oauth_check_url(const char *url, GError **err);

/* From url, or from issuer if that is set: the provider's addresses, resource and scope.
 */
bool oauth_discover(json_t *login, GError **err);

/* Gets a client_id, by dynamic registration. */
bool oauth_register(json_t *login, const char *redirect, GError **err);

/* Encodes the members, which are strings, as a query or a form. */
char *oauth_form(json_t *fields);

/* Exchanges a grant for tokens. EX_NOPERM means that the provider refuses it for good. */
bool oauth_redeem(json_t *login, json_t *grant, GError **err);
