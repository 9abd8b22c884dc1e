/*
 * credentials.h - take secrets out of what a tool or its server sends.
 */
#pragma once

#include "base/secrets.h"

/* secrets_redact(), for bytes that need not be text. */
GBytes *credentials_redact(const Secrets *secrets, const GString *bytes);
