/*
 * digest_key.h - digests that may be committed in place of private text.
 *
 * A plain digest of a PIN gives the PIN to whoever tries them all. These are keyed
 * with a random row of the store, which is never in git.
 */
#pragma once

#include "store/store.h"

/* The digest of any JSON, whatever the order of its keys; NULL if value is NULL. */
char *keyed_digest(Store *store, const json_t *value);
