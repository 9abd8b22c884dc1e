/*
 * keys.h - know a credential by its shape, though the desk has no such secret.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Whether text holds something shaped like an API key, a token or a private key. */
bool keys_find(const char *text);
/* The same for any bytes, which may be NULL. */
bool keys_find_in(GBytes *bytes);

/* A copy of text with [key] for each. */
char *keys_redact(const char *text);
