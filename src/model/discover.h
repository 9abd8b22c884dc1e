/*
 * discover.h - find a model that this person can use.
 *
 * In order: a key for Anthropic; a key for OpenAI; a server at $OPENAI_BASE_URL;
 * one at $OLLAMA_HOST. A key goes only to the server that it was set for.
 */
#pragma once

#include "base/secrets.h"

/*
 * A mapping for model_new(), or NULL. With url, only that server is asked; with
 * name, only that model will do. Either may be NULL. Why each server was passed
 * over is added to misses. Runs the main loop until the servers have answered.
 */
json_t *model_discover(
    Secrets *secrets, const char *url, const char *name, GPtrArray *misses);
