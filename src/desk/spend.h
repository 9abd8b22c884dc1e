/*
 * spend.h - what the desk, each timer and each thread have spent, and may spend.
 *
 *	spend/DAY          {usd, tokens, runs, input, cached}, by the desk's zone
 *	spend-timer/NAME   the same for one timer, and its "day"
 */
#pragma once

#include "desk/desk.h"

/* A tool's own cost, charged to the day and to the timer in settings. */
void spend_charge(Desk *desk, const json_t *settings, double usd);

/* The end of a request from requests_ask_limit(). */
void spend_decided(Desk *desk, const char *name, bool approved);
