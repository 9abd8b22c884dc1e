/*
 * history_pause.h - why commits are not being made, while they are not.
 */
#pragma once

#include "store/store.h"

/* A NULL cause says that they are made again. */
void history_pause_set(Store *store, const char *cause);

/* The cause, which may end in "; REMEDY"; or NULL. */
char *history_pause_cause(const Table *table);
