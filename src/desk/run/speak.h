/*
 * speak.h - the agent's words to its owner: the tools send and silent.
 */
#pragma once

#include "agent/thread.h"
#include "desk/messages/dispatch.h"

/* Sends a message with the thread's name and taint, and with what it really did. */
Dispatched speak(Desk *desk, const Thread *thread, const Message *words);
