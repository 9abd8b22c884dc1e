/*
 * config_reload.h - keep the config and the secrets in step with their files.
 *
 *	config   the text of the last good config, which outlasts a bad edit and a restart
 */
#pragma once

#include "daemon/desk/desk.h"

/* Has every part read the config. Call it once they have all started. */
void config_enforce(Desk *desk);

/* The config that a daemon would have in force, for a reader without the lease. */
Config *config_read_effective(int root, const Table *table, GError **err);
