/*
 * early_keys.h - keyed events that came shortly before anything waited for them.
 *
 *	keyed/KEY   {until, event, threads}: the latest such event, and who has had it
 *
 * A build can end while the model is still deciding to wait for it.
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"

/* Keeps a copy of an accepted event that no thread waited for. */
void early_keys_keep(Desk *desk, const char *key, const Event *event);

/*
 * Ends a thread's wait before it begins, if an event with the key has just come and is
 * not among the uids in seen. The event is then in hand for the thread, with this debt.
 */
bool early_keys_claim(
    Desk *desk, const char *thread, const char *key, const json_t *seen, Debt debt);

/* Deletes the rows that have expired. */
void early_keys_sweep(Desk *desk);
