/*
 * discover.h - find a model that this person can use.
 *
 * In order: the keys of provider.c, with a server at $OPENAI_BASE_URL in OpenAI's
 * place; then one at $OLLAMA_HOST. A key goes only to the server that it was set for.
 *
 * Both functions run the main loop until the servers have answered.
 */
#pragma once

#include "model/model.h"

/* With less, the standing prompt and a model's reasoning leave little for the work. */
#define SMALL_WINDOW 16000

#define WINDOW_REMEDY                                                                     \
	"start its server with 16384 or more (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: " \
	"--ctx-size), and set window: under the model to that"

/*
 * A mapping for model_new(), or NULL. With url, only that server is asked; with
 * name, only that model will do. Either may be NULL. Why each server was passed
 * over is added to misses.
 */
json_t *model_discover(
    Secrets *secrets, const char *url, const char *name, GPtrArray *misses);

/* The window with which a model's server runs it, or 0 if that does not say. */
gint64 model_served_window(const Model *model, Secrets *secrets);
