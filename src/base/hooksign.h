/*
 * hooksign.h - the signature of Standard Webhooks, for those that we send and receive.
 */
#pragma once

#include <glib.h>

/* In base64, without its "v1,". Fails if secret is no key of that standard. */
char *hook_sign(
    const char *secret, const char *id, const char *stamp, GBytes *body, GError **err);
