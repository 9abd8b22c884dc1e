/*
 * notice_row.h - the troubles of which the owner has been told, by their cause.
 */
#pragma once

#include "store/store.h"

/* Records text as the last word on cause. False if it already was. */
bool notice_row_put(Store *store, const char *cause, const char *text);

void notice_row_delete(Store *store, const char *cause);
bool notice_row_has(const Table *table, const char *cause);
