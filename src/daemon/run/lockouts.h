/*
 * lockouts.h - leave a model alone, but for a rare probe, once it has refused our key.
 *
 * Threads wait for the probe under HOLD_LOCKOUT. What looks like the account's fault may
 * be one conversation's, so threads that were refused let the others probe first; and
 * after a bare 403, every other thread tries at once.
 *
 * name is the model's in the config. thread may be NULL.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "model/model.h"

/* Of a model's settings and secrets, to see that one has changed. */
char *lockouts_fingerprint(Desk *desk, const Model *model);

/* How long thread must wait, with the reason in *error; or 0 if it may ask now. */
GTimeSpan lockouts_wait(Desk *desk, const char *name, const char *thread, char **error);

/* Records a refusal, and tells the owner of the first. Returns the time to the probe. */
GTimeSpan lockouts_add(Desk *desk, const char *name, const Model *model,
    const char *thread, const ModelResult *result);

/* Ends any lockout. Returns the threads that had met a bare 403, or NULL. */
json_t *lockouts_end(Desk *desk, const char *name);

/* Lets every model be probed now. */
void lockouts_reset(Desk *desk);
