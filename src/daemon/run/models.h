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

/* settings may name the model and the timer that pays; it may be NULL. */
ModelQuery *models_ask(Desk *desk, const ThreadSettings *settings, Prompt *prompt,
    const json_t *turns, Answered *answered, void *data);

/* answered is not called. */
void models_cancel(ModelQuery *query);

/* Whether config has a model of this name under models:, or it is the main one's. */
bool models_has(const Config *config, const char *name);

/* The model that is asked first. */
const Model *models_first(const Desk *desk, const ThreadSettings *settings);

/*
 * A model whose key or account was refused is left alone but for a rare probe:
 *
 *	lockout/NAME   {until, failures, error, fingerprint}
 *
 * Threads wait for that under HOLD_LOCKOUT. models_review() ends the lockouts of models
 * whose settings or key have changed; models_reset() lets all be probed now.
 */
void models_review(Desk *desk);
void models_reset(Desk *desk);
