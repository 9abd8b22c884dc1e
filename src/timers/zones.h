/*
 * zones.h - the time zones that timers use, each read from disk once.
 *
 * A zone that is returned lives as long as the Zones.
 */
#pragma once

#include "base/clock.h"

typedef struct Zones Zones;

/* home is the desk's zone. */
Zones *zones_new(GTimeZone *home);
void zones_free(Zones *zones);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Zones, zones_free)

/* By the name that a person typed, as zone_find(); NULL for the desk's. */
GTimeZone *zones_find(Zones *zones, const char *name, GError **err);

/* By what g_time_zone_get_identifier() gave; NULL if the machine no longer has it. */
GTimeZone *zones_get(Zones *zones, const char *identifier);
