/*
 * checks.h - test a due timer's conditions: run its when:, then look at its watch:.
 *
 * A timer has at most one check at a time. If its conditions change meanwhile, the
 * result is dropped.
 */
#pragma once

#include "daemon/timers/fire.h"

/* How many run at once. */
#define MAX_CHECKS ((size_t)4)

typedef struct Checks Checks;

typedef struct {
	/* Acts on a timer's result, and returns whether the timer fired. */
	bool (*conclude)(const char *name, const WhenResult *result, void *data);
	/* A check is over, with or without a result, so another can start. */
	void (*ended)(void *data);
	void *data;
} CheckHooks;

Checks *checks_new(Desk *desk, CheckHooks hooks);

/* Cancels those that are running, and calls no hook. */
void checks_free(Checks *checks);

/*
 * Checks the timer that a queue's row names, unless it is being checked or there is no
 * room. A first look only records what new URLs hold, and has no result.
 */
void checks_start(Checks *checks, const Row *queued, bool first_look);

bool checks_are_running(const Checks *checks);
