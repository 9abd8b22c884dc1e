/*
 * ca_bundle.h - the certificates by which a sandboxed program verifies its hosts.
 */
#pragma once

#include "tools/tool.h"

/*
 * Writes a temporary file with the certificates that we trust and those of each host's
 * ca:, and returns its path. The caller deletes it. NULL if the system's will do.
 */
char *ca_bundle_write(const Tool *tool);
