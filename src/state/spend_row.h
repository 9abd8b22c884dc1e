/*
 * spend_row.h - what the desk, or one timer, webhook or source, has spent in a day.
 *
 * A day is written as %F, in the desk's zone. A payer has one row, for its latest day.
 */
#pragma once

#include "base/clock.h"
#include "base/config.h"
#include "base/limits.h"
#include "store/store.h"

typedef struct {
	Spend used;    /* with what calls under way have reserved */
	Spend base;    /* what had been used when the owner last raised the limit */
	gint64 input;  /* of the tokens, those in prompts */
	gint64 cached; /* of those, the ones that were read from a cache */
	Spend earlier; /* of a payer: what it used on all other days */
} DaySpend;

/* A NULL payer is the whole desk. All but earlier is 0 if nothing was spent on that day.
 */
DaySpend spend_row_get(const Table *table, const char *payer, const char *day);
void spend_row_put(Store *store, const char *payer, const char *day, DaySpend spend);

/* What is left of this share of the desk's daily limits on money and tokens. */
Spend spend_left_today(const Table *table, const Config *config, Time now, double share);

/* The desk's last so many days, oldest first: [{day, usd, tokens, runs}]. */
json_t *spend_row_days(const Table *table, GTimeZone *zone, Time now, int count);
