/*
 * port.h - one port for a whole fleet.
 *
 *	POST /hooks/DESK/ROUTE   GET /metrics   GET /healthz
 */
#pragma once

#include "fleet/fleet.h"

typedef struct Port Port;

/* fleet must outlive it. */
Port *port_new(const Fleet *fleet, const char *address, GError **err);
void port_free(Port *port);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Port, port_free)
