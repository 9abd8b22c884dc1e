/*
 * events.h - accept an event, exactly once, and queue it for its thread.
 *
 *	seen/DIGEST         when an id was last accepted
 *	event/THREAD/UID    an event in hand
 */
#pragma once

#include "base/event.h"
#include "desk/desk.h"

/*
 * Part of the caller's transaction. Secrets are redacted, and a large body is
 * cut to head, tail and a path. False if it is a repeat, which is counted.
 */
bool events_accept(Desk *desk, const Event *event);
