/*
 * permit.h - put a call through the gate, and do as it says.
 */
#pragma once

#include "desk/call.h"

/* Takes the call: executes it, fails it, or finishes it with a request. */
void permit_call(Call *call);
