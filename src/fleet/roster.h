/*
 * roster.h - how each desk of a folder stands, as its own files say.
 *
 * It needs no supervisor, and is safe on other users' desks.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* [{name, state, due, backlog, requests, usd, problems}], by name. */
json_t *roster_read(const char *path, Time now, GError **err);
