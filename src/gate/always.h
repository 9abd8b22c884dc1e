/*
 * always.h - add a rule to nightdesk.yaml, and leave the rest as its owner wrote it.
 */
#pragma once

#include "base/json.h"

/* The config, with a first rule for tool that allows exactly these arguments. */
GBytes *always_add(GBytes *config, const char *tool, json_t *args, GError **err);
