/*
 * models.h - ask the desk's models, falling back in order, and pay for it.
 */
#pragma once

#include "base/thread_settings.h"
#include "daemon/desk/desk.h"
#include "model/model.h"

typedef struct ModelQuery ModelQuery;

/* Called once, never from within models_ask(). cost is in USD. */
typedef void Answered(const ModelResult *result, double cost, void *data);

/*
 * settings may name the model and the timer that pays; it and thread may be NULL. A fault
 * that no thread can help is dealt with here, or comes as MODEL_LOCKED_OUT.
 */
ModelQuery *models_ask(Desk *desk, const char *thread, const ThreadSettings *settings,
    Prompt *prompt, const json_t *turns, Answered *answered, void *data);

/* answered is not called. */
void models_cancel(ModelQuery *query);

/* Whether config has a model of this name under models:, or it is the main one's. */
bool models_has(const Config *config, const char *name);

/* The model that is asked first. */
const Model *models_first(const Desk *desk, const ThreadSettings *settings);

/* Ends the lockouts of models whose settings or secrets have changed. */
void models_review(Desk *desk);

/* Lets every model be probed now, with all tools. */
void models_reset(Desk *desk);
