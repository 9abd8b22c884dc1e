/*
 * inbox.h - the way into the inbox for files that come from a chat or the page.
 */
#pragma once

#include "daemon/desk/desk.h"

/*
 * Takes a parcel in as if it had been dropped, as part of the caller's transaction. done
 * is called with the desk once it is an event, or in dead/.
 */
void inbox_submit(Desk *desk, GBytes *parcel, StoreThen *done);
