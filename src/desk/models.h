/*
 * models.h - ask the desk's models, falling back in order, and pay for it.
 */
#pragma once

#include "desk/desk.h"
#include "model/model.h"

typedef struct Question Question;

/* Called once, never from within models_ask(). cost is in USD. */
typedef void Answered(const ModelResult *result, double cost, void *data);

/* settings, as in Event, may name the model and the timer that pays; it may be NULL. */
Question *models_ask(Desk *desk, const json_t *settings, Prompt *prompt,
    const json_t *turns, Answered *answered, void *data);

/* answered is not called. */
void models_cancel(Question *question);

/* Whether config has a model of this name under models:, or it is the main one's. */
bool models_has(const Config *config, const char *name);
