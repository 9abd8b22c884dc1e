/*
 * service.h - tell a service manager that we are ready, and still alive.
 *
 * The protocol is one datagram, as sd_notify(3) has it. Linking libsystemd for
 * that would add half a dozen libraries to every start.
 */
#pragma once

#include <glib.h>

/* Returns the source that feeds the watchdog, or 0 if none is configured. */
guint service_ready(void);
