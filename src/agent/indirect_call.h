/*
 * indirect_call.h - a call, through more_tools, of a tool that the prompt only names.
 *
 * The model is sent its call back as it wrote it. Everything else, from the gate to the
 * limits of a run, sees the call that it stands for.
 */
#pragma once

#include "base/json.h"

#define MORE_TOOLS "more_tools"

/* The {id, name, args} that a reply's call stands for; else a reference to the call. */
json_t *indirect_call_resolve(json_t *call);
