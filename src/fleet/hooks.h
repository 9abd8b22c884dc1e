/*
 * hooks.h - hand webhook deliveries to their desks, a few at a time.
 *
 * A delivery is checked and stored by `nightdesk hook`, run as the desk's owner, so
 * no config or secret enters this process. That needs neither a worker nor the
 * lease: any machine can answer, however full it is.
 */
#pragma once

#include "fleet/fleet.h"
#include "web/server.h"

typedef struct Hooks Hooks;

Hooks *hooks_new(const Fleet *fleet);

/* Leaves the exchanges that have no answer yet to their server. */
void hooks_free(Hooks *hooks);

/* Sees to the exchange's answer, now or later. */
void hooks_deliver(Hooks *hooks, Exchange *exchange, const Incoming *incoming,
    const char *desk, const char *route);
