/*
 * prompt.h - ask the person at the terminal. Without a terminal nothing is asked.
 */
#pragma once

#include "base/error.h"

/* Asks whether to go ahead, or else for --yes. refusal says what a no means. */
bool cli_go_ahead(const char *refusal, GError **err);
