/*
 * keys.h - know a credential by its shape, though the desk has no such secret.
 */
#pragma once

#include <stdbool.h>

/* Whether text holds one, or the mark of a redacted one. */
bool keys_appear_in(const char *text);
