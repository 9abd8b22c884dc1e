#include "daemon/run/lockouts.h"

#include <string.h>

#include "base/text.h"
#include "daemon/outbox/send.h"
#include "daemon/run/scheduler.h"
#include "state/lockout_row.h"

#define FIRST_PROBE (10 * G_TIME_SPAN_MINUTE)
#define RAREST_PROBE (2 * G_TIME_SPAN_HOUR)

/* Refused threads that are remembered. When so many have met a 403, it is the key. */
#define MOST_THREADS 10

char *
lockouts_fingerprint(Desk *desk, const Model *model)
{
	g_auto(GStrv) headers = model_headers(model, desk->secrets, NULL);
	g_autofree char *sent = headers ? g_strjoinv("\n", headers) : NULL;
	g_autofree char *options = json_to_text(model->options);
	g_autofree char *all = g_strconcat(options, "\n", sent, NULL);
	char *digest = text_digest(all, strlen(all));
	digest[6] = '\0'; /* enough to see a change, and of no use for finding the key */
	return digest;
}

static void
postpone_probe(Lockout *lockout, Time now)
{
	lockout->until = now + backoff(++lockout->failures, FIRST_PROBE, RAREST_PROBE);
	lockout->others_wait = false;
	lockout->others_until = 0;
}

GTimeSpan
lockouts_wait(Desk *desk, const char *name, const char *thread, char **error)
{
	g_autoptr(Lockout) lockout = lockout_row_get(desk->table, name);
	if (!lockout)
		return 0;
	bool refused = !thread || strings_have(lockout->threads, thread);
	if (!refused && lockout->doubtful &&
	    json_array_size(lockout->threads) < MOST_THREADS)
		return 0;

	Time now = desk_now(desk), until = lockout->until;
	if (until > now) {
		lockout->others_wait |= !refused;
	} else if (refused && lockout->others_wait) {
		lockout->others_until = lockout->others_until ?: now + FIRST_PROBE;
		until = lockout->others_until;
	}
	if (until <= now)
		postpone_probe(lockout, now);
	else
		*error = g_strdup(lockout->error);
	lockout_row_put(desk->store, lockout);
	return MAX(until - now, 0);
}

GTimeSpan
lockouts_add(Desk *desk, const char *name, const Model *model, const char *thread,
    const ModelResult *result)
{
	Time now = desk_now(desk);
	g_autoptr(Lockout) before = lockout_row_get(desk->table, name);
	g_autofree char *fingerprint = lockouts_fingerprint(desk, model);
	g_autofree char *error = secrets_redact(desk->secrets, result->error);
	Lockout lockout = before ? *before : (Lockout){ .name = name };
	g_autoptr(json_t) threads = json_copy(lockout.threads) ?: json_array();
	if (thread)
		strings_add(threads, thread);
	if (json_array_size(threads) > MOST_THREADS)
		json_array_remove(threads, 0);

	lockout.error = error;
	lockout.fingerprint = fingerprint;
	lockout.threads = threads;
	lockout.doubtful = result->status == MODEL_FORBIDDEN;
	if (lockout.until <= now)
		postpone_probe(&lockout, now);
	lockout_row_put(desk->store, &lockout);
	if (!before)
		messages_notice(desk, NULL, NULL,
		    "The model %s cannot be used: %s\nEvents are kept, and it is tried now and then. "
		    "Once that is put right, 'nightdesk retry --all' tries at once.",
		    model->name, result->error);
	return lockout.until - now;
}

json_t *
lockouts_end(Desk *desk, const char *name)
{
	g_autoptr(Lockout) lockout = lockout_row_get(desk->table, name);
	if (!lockout)
		return NULL;
	lockout_row_delete(desk->store, name);
	scheduler_release(desk, (Hold){ .kind = HOLD_LOCKOUT });
	return lockout->doubtful ? json_copy(lockout->threads) : NULL;
}

void
lockouts_reset(Desk *desk)
{
	g_autoptr(GPtrArray) lockouts = lockout_rows(desk->table);
	for (guint i = 0; i < lockouts->len; i++) {
		Lockout *lockout = lockouts->pdata[i];
		lockout->until = 0;
		lockout_row_put(desk->store, lockout);
	}
}
