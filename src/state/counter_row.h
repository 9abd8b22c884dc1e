/*
 * counter_row.h - totals over a desk's life, which status and the metrics show.
 */
#pragma once

#include "store/store.h"

void counter_row_add(Store *store, const char *name, double amount);

/* 0 if nothing was ever added. */
double counter_row_get(const Table *table, const char *name);

/* {NAME: total} */
json_t *counter_row_all(const Table *table);
