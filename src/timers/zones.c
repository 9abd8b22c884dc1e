#include "timers/zones.h"

struct Zones {
	GTimeZone *home;
	GHashTable *by_name, *by_identifier;
};

static GHashTable *
table_of_zones(void)
{
	return g_hash_table_new_full(
	    g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_time_zone_unref);
}

Zones *
zones_new(GTimeZone *home)
{
	Zones *zones = g_new(Zones, 1);
	*zones = (Zones){ g_time_zone_ref(home), table_of_zones(), table_of_zones() };
	g_hash_table_insert(zones->by_identifier,
	    g_strdup(g_time_zone_get_identifier(home)), g_time_zone_ref(home));
	return zones;
}

void
zones_free(Zones *zones)
{
	g_time_zone_unref(zones->home);
	g_hash_table_unref(zones->by_name);
	g_hash_table_unref(zones->by_identifier);
	g_free(zones);
}

GTimeZone *
zones_find(Zones *zones, const char *name, GError **err)
{
	GTimeZone *zone = name ? g_hash_table_lookup(zones->by_name, name) : zones->home;
	if (!zone && (zone = zone_find(name, err)))
		g_hash_table_insert(zones->by_name, g_strdup(name), zone);
	return zone;
}

GTimeZone *
zones_get(Zones *zones, const char *identifier)
{
	GTimeZone *zone = g_hash_table_lookup(zones->by_identifier, identifier);
	if (!zone && (zone = g_time_zone_new_identifier(identifier)))
		g_hash_table_insert(zones->by_identifier, g_strdup(identifier), zone);
	return zone;
}
