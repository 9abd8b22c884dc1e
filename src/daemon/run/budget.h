/*
 * budget.h - what the desk and each timer have spent today, and may spend.
 *
 *	spend/DAY          {usd, tokens, runs, input, cached, base}, by the desk's zone
 *	spend-timer/NAME   the same for one timer, webhook or source, and its "day"
 *	limit/NAME         the day on which the owner was asked about this limit
 *
 * A limit binds what was spent beyond base, which a grant moves up to the present.
 * Limits are named "day", "timer/NAME", "thread/NAME" and "run/NAME".
 */
#pragma once

#include "base/limits.h"
#include "daemon/desk/desk.h"
#include "model/model.h"

/* settings are a thread's, as in Event, or NULL. */
Limits budget_limits(const Desk *desk, const json_t *settings);

/*
 * Whether a run, or if not new_run another step, may start. If not, the owner is asked.
 */
bool budget_day_allows(Desk *desk, bool new_run);
bool budget_is_day_spent(const Desk *desk);

/* The name of the limit that keeps this timer's threads back, or NULL. The owner is
 * asked. */
char *budget_timer_hold(Desk *desk, const json_t *settings, bool new_run);

/* If spent has reached limit: what to ask the owner about whose. Else NULL. */
char *budget_question(const char *whose, Spend spent, Spend limit);

Time budget_next_day(const Desk *desk);

void budget_count_run(Desk *desk, const json_t *settings);

/* What a model call may cost, booked before it starts. After a crash it stays booked. */
typedef struct {
	Spend amount;
	char day[16];
} Reservation;

Reservation budget_reserve(Desk *desk, const json_t *settings, Spend amount);

/* Replaces the reservation with what was used. */
void budget_settle(Desk *desk, const json_t *settings, const Reservation *reservation,
    const Usage *usage, double usd);

/* A tool's own cost, charged to the day and to the timer in settings. */
void budget_charge(Desk *desk, const json_t *settings, double usd);

/* The end of a request from requests_ask_limit(). */
void budget_decided(Desk *desk, const char *name, bool approved);

/* Forgets that the owner has been asked today. */
void budget_ask_again(Desk *desk);
