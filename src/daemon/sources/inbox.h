/*
 * inbox.h - the way into the inbox for files that come from a chat, the page or dead/.
 */
#pragma once

#include "daemon/desk/desk.h"

/*
 * Takes a parcel in as if it had been dropped, as part of the caller's transaction. done
 * is called with the desk once it is an event, or in dead/.
 */
void inbox_submit(Desk *desk, GBytes *parcel, StoreThen *done);

/*
 * Takes the dead_files() back in one transaction, so that a run that failed resumes with
 * all its events, and none of them is then handled again.
 */
void inbox_retry(Desk *desk, const char *thread, const char *timer);
