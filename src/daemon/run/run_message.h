/*
 * run_message.h - send the model's words to the owner.
 */
#pragma once

#include "agent/thread.h"
#include "daemon/outbox/dispatch.h"

/* Sends a message with the thread's name and taint, and with what it really did. */
Dispatched run_send_message(Desk *desk, const Thread *thread, const Message *words);
