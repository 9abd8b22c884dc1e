/*
 * dispatch.h - get each message to the owner's channels.
 */
#pragma once

#include "base/message.h"
#include "desk/desk.h"

/* Part of the caller's transaction. What only the file channel wants goes straight to
 * new/. */
void dispatch_submit(Desk *desk, const Message *message);
