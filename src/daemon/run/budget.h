/*
 * budget.h - what the desk and each timer have spent today, and may spend.
 *
 *	spend/DAY          {usd, tokens, runs, input, cached, base}, by the desk's zone
 *	spend-timer/NAME   the same for one timer, webhook or source, and its "day"
 *
 * A limit binds what was spent beyond base, which a grant moves up to the present.
 */
#pragma once

#include "base/limits.h"
#include "base/thread_settings.h"
#include "daemon/desk/desk.h"
#include "model/model.h"
#include "state/hold.h"

/* Here and below, settings may be NULL. */
Limits budget_limits(const Desk *desk, const ThreadSettings *settings);

/*
 * Whether a run, or if not new_run another step, may start. If not, the owner is asked.
 */
bool budget_day_allows(Desk *desk, bool new_run);
bool budget_is_day_spent(const Desk *desk);

/* The hold on the threads of this timer, if its budget is spent. The owner is asked. */
Hold budget_timer_hold(Desk *desk, const ThreadSettings *settings, bool new_run);

/* If spent has reached limit: what to ask the owner about whose. Else NULL. */
char *budget_question(const char *whose, Spend spent, Spend limit);

Time budget_next_day(const Desk *desk);

void budget_count_run(Desk *desk, const ThreadSettings *settings);

/* What a model call may cost, booked before it starts. After a crash it stays booked. */
typedef struct {
	Spend amount;
	char day[16];
} Reservation;

Reservation budget_reserve(Desk *desk, const ThreadSettings *settings, Spend amount);

/* Replaces the reservation with what was used. */
void budget_settle(Desk *desk, const ThreadSettings *settings,
    const Reservation *reservation, const Usage *usage, double usd);

/* A tool's own cost, charged to the day and to the timer in settings. */
void budget_charge(Desk *desk, const ThreadSettings *settings, double usd);

/* The end of a request from requests_ask_limit(). */
void budget_decided(Desk *desk, Hold hold, bool approved);
