#include "daemon/run/budget.h"

#include <string.h>

#include "daemon/approvals/requests.h"
#include "daemon/events/events.h"
#include "daemon/run/scheduler.h"
#include "daemon/run/subtasks.h"
#include "state/spend_row.h"

typedef struct Budget {
	char day[16];
	Time day_start, day_end;
	DaySpend today; /* a copy of its row */
	Spend reserved; /* by calls under way */
} Budget;

static Budget *
budget_of(const Desk *desk)
{
	Budget *budget = desk->budget;
	Time now = desk_now(desk);
	if (now >= budget->day_start && now < budget->day_end)
		return budget;

	GTimeZone *zone = desk->config->zone;
	g_autofree char *day = time_format_as(now, zone, "%F");
	time_parse(day, zone, &budget->day_start, NULL);
	g_autofree char *next =
	    time_format_as(budget->day_start + 36 * G_TIME_SPAN_HOUR, zone, "%F");
	time_parse(next, zone, &budget->day_end, NULL);
	g_strlcpy(budget->day, day, sizeof budget->day);
	budget->today = spend_row_get(desk->table, NULL, day);
	return budget;
}

Time
budget_next_day(const Desk *desk)
{
	return budget_of(desk)->day_end;
}

Limits
budget_limits(const Desk *desk, const ThreadSettings *settings)
{
	return limits_read(
	    config_get(desk->config, "limits"), settings ? settings->limits : NULL);
}

static const char *
payer(const ThreadSettings *settings)
{
	return settings ? settings->timer ?: settings->source : NULL;
}

/* Today's spend of a timer or source, or with NULL of the desk. */
static DaySpend
spend_of(const Desk *desk, const char *name)
{
	const Budget *budget = budget_of(desk);
	return name ? spend_row_get(desk->table, name, budget->day) : budget->today;
}

static void
save(Desk *desk, const char *name, DaySpend spend)
{
	if (!name)
		desk->budget->today = spend;
	spend_row_put(desk->store, name, desk->budget->day, spend);
}

static void
add_spend(Desk *desk, const char *name, Spend amount)
{
	DaySpend spend = spend_of(desk, name);
	spend.used = spend_add(spend.used, amount);
	save(desk, name, spend);
}

static void
book(Desk *desk, const ThreadSettings *settings, Spend amount)
{
	add_spend(desk, NULL, amount);
	subtasks_charge(desk, settings, amount);
	if (payer(settings))
		add_spend(desk, payer(settings), amount);
}

static Spend
minus(Spend a, Spend b)
{
	return (Spend){ a.usd - b.usd, a.tokens - b.tokens, a.runs - b.runs };
}

void
budget_count_run(Desk *desk, const ThreadSettings *settings)
{
	book(desk, settings, (Spend){ .runs = 1 });
}

void
budget_charge(Desk *desk, const ThreadSettings *settings, double usd)
{
	book(desk, settings, (Spend){ .usd = usd });
	desk_count(desk, "usd", usd);
}

static void
on_spent(Desk *desk, Spend amount)
{
	book(desk, NULL, amount);
	desk_count(desk, "tokens_input", (double)amount.tokens);
	desk_count(desk, "usd", amount.usd);
}

Reservation
budget_reserve(Desk *desk, const ThreadSettings *settings, Spend amount)
{
	Reservation reservation = { amount, "" };
	book(desk, settings, amount);
	g_strlcpy(reservation.day, desk->budget->day, sizeof reservation.day);
	desk->budget->reserved = spend_sum(desk->budget->reserved, amount);
	return reservation;
}

/* The counters only grow, unlike a day's row, which holds reservations too. */
static void
count_usage(Desk *desk, const Usage *usage, double usd)
{
	desk_count(desk, "tokens_input", (double)usage->input);
	desk_count(desk, "tokens_output", (double)usage->output);
	if (usage->cache_read)
		desk_count(desk, "tokens_cached", (double)usage->cache_read);
	if (usd > 0)
		desk_count(desk, "usd", usd);
}

void
budget_settle(Desk *desk, const ThreadSettings *settings, const Reservation *reservation,
    const Usage *usage, double usd)
{
	Budget *budget = budget_of(desk);
	budget->reserved = minus(budget->reserved, reservation->amount);
	budget->today.input += usage->input;
	budget->today.cached += usage->cache_read;
	count_usage(desk, usage, usd);
	Spend used = { usd, usage->input + usage->output, 0 };
	book(desk, settings,
	    g_str_equal(reservation->day, budget->day) ? minus(used, reservation->amount)
	                                               : used);
	scheduler_kick(desk);
}

char *
budget_question(const char *whose, Spend spent, Spend limit)
{
	if (spent.usd > 0 && spent.usd >= limit.usd - 1e-9)
		return g_strdup_printf(
		    "%s has spent $%.2f. Spend $%g more?", whose, spent.usd, limit.usd);
	if (spent.tokens >= limit.tokens)
		return g_strdup_printf("%s has used %" G_GINT64_FORMAT
		                       " tokens. Spend %" G_GINT64_FORMAT " more?",
		    whose, spent.tokens, limit.tokens);
	if (spent.runs >= limit.runs)
		return g_strdup_printf("%s has made %" G_GINT64_FORMAT
		                       " runs. Make %" G_GINT64_FORMAT " more?",
		    whose, spent.runs, limit.runs);
	return NULL;
}

/* What counts against a daily limit. A run that has begun is not stopped for their
 * number. */
static Spend
counted(DaySpend spend, bool new_run)
{
	Spend spent = minus(spend.used, spend.base);
	spent.runs = new_run ? spent.runs : -1;
	return spent;
}

/* Asks once a day; with no question, withdraws what was asked. True if it asked now. */
static bool
ask(Desk *desk, Hold hold, const char *question)
{
	const char *day = budget_of(desk)->day;
	if (question && hold_was_asked(desk->table, hold, day))
		return false;
	if (hold_was_asked(desk->table, hold, NULL)) {
		hold_set_asked(desk->store, hold, NULL);
		requests_withdraw_limit(desk, hold);
	}
	if (!question)
		return false;
	hold_set_asked(desk->store, hold, day);
	g_free(requests_ask_limit(desk, "main", hold, question));
	return true;
}

static char *
day_question(const Desk *desk, bool new_run, Spend ignored)
{
	return budget_question("Today the desk",
	    minus(counted(budget_of(desk)->today, new_run), ignored),
	    budget_limits(desk, NULL).day);
}

bool
budget_is_day_spent(const Desk *desk)
{
	g_autofree char *question = day_question(desk, true, desk->budget->reserved);
	return question != NULL;
}

bool
budget_day_allows(Desk *desk, bool new_run)
{
	g_autofree char *with_reserved = day_question(desk, new_run, (Spend){ 0 });
	if (!with_reserved) {
		if (new_run)
			ask(desk, (Hold){ .kind = HOLD_DAY }, NULL);
		return true;
	}
	/* Calls under way may cost less than they have reserved; until they end, just
	 * wait. */
	g_autofree char *question = day_question(desk, new_run, desk->budget->reserved);
	if (question && ask(desk, (Hold){ .kind = HOLD_DAY }, question))
		events_forward_all(desk, NULL, "today's budget is spent");
	return false;
}

Hold
budget_timer_hold(Desk *desk, const ThreadSettings *settings, bool new_run)
{
	if (!payer(settings))
		return NO_HOLD;
	g_autofree char *whose = g_strdup_printf("Today %s", payer(settings));
	Hold hold = { HOLD_TIMER, payer(settings) };
	Spend spent = counted(spend_of(desk, payer(settings)), new_run);
	spent.runs--; /* the run that asks is counted already */
	g_autofree char *question =
	    budget_question(whose, spent, budget_limits(desk, settings).source);
	if (question || new_run)
		ask(desk, hold, question);
	return question ? hold : NO_HOLD;
}

void
budget_decided(Desk *desk, Hold hold, bool approved)
{
	if (hold.kind == HOLD_THREAD || hold.kind == HOLD_RUN) {
		scheduler_verdict(desk, hold, approved);
		return;
	}
	if (!approved)
		return;

	hold_set_asked(desk->store, hold, NULL);
	DaySpend spend = spend_of(desk, hold.name);
	spend.base = spend.used;
	save(desk, hold.name, spend);
	scheduler_release(desk, hold);
}

static bool
check(Config *config, GError **err)
{
	return yaml_check(config->yaml, "limits", LIMITS_SCHEMA, err);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->budget = g_new0(Budget, 1);
	return true;
}

static void
configure(Desk *desk)
{
	desk->budget->day_end = 0; /* the zone may have changed */
}

static void
stop(Desk *desk)
{
	g_free(desk->budget);
}

const Part budget_part = { .check = check,
	.start = start,
	.configure = configure,
	.stop = stop,
	.spent = on_spent };
