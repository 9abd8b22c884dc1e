/*
 * front.h - one port for a whole fleet.
 *
 *	POST /hooks/DESK/ROUTE   GET /metrics   GET /healthz
 *
 * A delivery is checked and stored by `nightdesk hook`, run as the desk's owner, so
 * no config or secret enters this process. That needs neither a worker nor the
 * lease: any machine can answer, however full it is.
 */
#pragma once

#include "fleet/fleet.h"

typedef struct Front Front;

Front *front_new(Fleet *fleet, const char *address, GError **err);
void front_free(Front *front);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Front, front_free)
