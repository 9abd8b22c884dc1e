/*
 * kit_config.h - join a kit's nightdesk.yaml to the desk's.
 */
#pragma once

#include "kits/addition.h"

/* Lists are extended. Any other setting that the desk has stays, and is noted in
 * left_out. */
bool kit_config_merge(Addition *addition, const char *text, GError **err);
