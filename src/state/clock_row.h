/*
 * clock_row.h - what the daemon last saw of the wall clock.
 */
#pragma once

#include "base/clock.h"
#include "store/store.h"

typedef struct {
	Time seen;  /* at most a minute before its latest work */
	Time leapt; /* what the clock read after its last leap, or 0 */
} ClockRow;

ClockRow clock_row_get(const Table *table);
void clock_row_put(Store *store, ClockRow row);

/* The time from which the clock is believed enough to delete things by it. */
Time clock_row_trusted_from(const Table *table);
