/*
 * hook.h - from a webhook's delivery to its events and its answer.
 *
 * All that a sender wrote becomes an event's data, or part of a name that starts
 * with the route's; so it can give no order and reach no other source's threads.
 * Nothing here has an effect: storing the events, and then answering, is the caller's.
 */
#pragma once

#include "base/clock.h"
#include "web/incoming.h"

#define HOOK_PATH "/hooks/"

/* Everything is borrowed. */
typedef struct {
	const char *name;
	const json_t *options; /* its checked mapping under webhooks: */
	const char *secret;
} Route;

/* The largest body that a route with these options takes. */
size_t hook_size_limit(const json_t *options);

/*
 * Appends to events what event_to_json() gives for each, without uid and
 * settings. booked is what the route has used of its rate: 0 at first.
 */
Answer hook_receive(
    const Route *route, const Incoming *incoming, Time now, Time *booked, json_t *events);
