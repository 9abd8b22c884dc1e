/*
 * credentials.h - put secrets into what goes out, and take them out of what comes in.
 */
#pragma once

#include "base/secrets.h"

/* text with the secret in place of each {NAME}. */
char *credentials_fill(Secrets *secrets, const char *text, GError **err);

/* secrets_redact(), for bytes that need not be text. */
GBytes *credentials_redact(const Secrets *secrets, const GString *bytes);
