/*
 * lockout_row.h - the models whose key or account was refused.
 */
#pragma once

#include "base/clock.h"
#include "store/store.h"

typedef struct {
	const char *name; /* the model's, in the config */
	const char *error;
	const char
	    *fingerprint; /* of its settings and secrets, to see that one changed */
	Time until;       /* the next probe */
	int failures;
	json_t *threads;   /* the latest that were refused, or NULL */
	bool doubtful;     /* a bare 403, which may be those threads' own fault */
	bool others_wait;  /* another thread has been turned away since the last probe */
	Time others_until; /* the probe is kept for such a thread until then, unless 0 */
	json_t *row;       /* which a loaded one borrows from */
} Lockout;

/* NULL if the model is not locked out. */
Lockout *lockout_row_get(const Table *table, const char *name);
void lockout_free(Lockout *lockout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lockout, lockout_free)

/* Every Lockout. */
GPtrArray *lockout_rows(const Table *table);

bool lockout_row_has(const Table *table, const char *name);
void lockout_row_put(Store *store, const Lockout *lockout);
void lockout_row_delete(Store *store, const char *name);
