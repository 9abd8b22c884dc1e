/*
 * refused_tools.h - keep from a model the tools for which its API refuses every request.
 *
 * Such a tool is off for that model until the tool or the model's settings change, or
 * the owner retries. name is the model's in the config.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "model/model.h"

/* prompt, less the tools that were refused. */
Prompt *refused_tools_omit(
    Desk *desk, const char *name, const Model *model, Prompt *prompt);

/*
 * Turns off the tool that a MODEL_BAD_TOOL names; if it names none, all of sent's that
 * are not built in. Tells the owner. False if there was none to turn off.
 */
bool refused_tools_add(Desk *desk, const char *name, const Model *model,
    const Prompt *sent, const ModelResult *result);

void refused_tools_reset(Desk *desk);
