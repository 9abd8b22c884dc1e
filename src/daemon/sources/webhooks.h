/*
 * webhooks.h - the routes under webhooks:, and their deliveries as events.
 *
 *	hook-held/ROUTE/UID   an event that came while its route was paused
 */
#pragma once

#include "daemon/desk/desk.h"
#include "web/incoming.h"

typedef struct Webhooks Webhooks;

bool webhooks_check(Config *config, GError **err);

Webhooks *webhooks_new(Desk *desk);
void webhooks_free(Webhooks *webhooks);

/* Lets through what was held for the routes that are no longer paused. */
void webhooks_configure(Webhooks *webhooks);

/*
 * Part of the caller's transaction, which must be durable before a 200 is sent.
 * route is what follows HOOK_PATH.
 */
Answer webhooks_receive(Webhooks *webhooks, const char *route, const Incoming *incoming);

/* {ROUTE: {STATUS: deliveries}} since the start; borrowed. */
json_t *webhooks_tally(const Webhooks *webhooks);

/* Whether the route is paused, and can hold no more. */
bool webhooks_is_full(const Table *table, const char *route, const json_t *options);

/* The control order {route, events}, of a delivery that `nightdesk hook` has verified. */
void control_hook(Desk *desk, const json_t *order);
