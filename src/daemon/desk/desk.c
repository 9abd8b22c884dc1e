#include "daemon/desk/desk.h"

#include "state/counter_row.h"
#include "state/pause.h"

Time
desk_now(const Desk *desk)
{
	return wall_clock_now(desk->clock);
}

void
desk_enter(Desk *desk, Phase phase)
{
	desk->phase = MAX(desk->phase, phase);
}

bool
desk_is_finishing(const Desk *desk)
{
	return desk->phase == PHASE_FINISHING ? !desk->has_jobs : desk_is_leaving(desk);
}

bool
desk_is_leaving(const Desk *desk)
{
	return desk->phase >= PHASE_YIELDING;
}

void
desk_resume(Desk *desk)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->resume)
			(*part)->resume(desk);
}

bool
desk_is_working(Desk *desk)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->foreground && (*part)->busy(desk))
			return true;
	return false;
}

bool
desk_is_at_rest(Desk *desk)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->busy && (*part)->busy(desk))
			return false;
	return !store_is_busy(desk->store);
}

bool
desk_is_paused(const Desk *desk, const char *thread)
{
	return pause_is_set(desk->table, PAUSE_DESK, NULL) ||
	    pause_is_set(desk->table, PAUSE_THREAD, thread);
}

void
desk_count(Desk *desk, const char *name, double amount)
{
	counter_row_add(desk->store, name, amount);
}

void
desk_message_sent(Desk *desk, const Message *message)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->message_sent)
			(*part)->message_sent(desk, message);
}

void
desk_message_delivered(Desk *desk, const Message *message)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->message_delivered)
			(*part)->message_delivered(desk, message);
}

void
desk_spent(Desk *desk, Spend amount)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->spent)
			(*part)->spent(desk, amount);
}

void
desk_file_refused(Desk *desk, const char *thread, const char *channel)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->file_refused)
			(*part)->file_refused(desk, thread, channel);
}

void
desk_thread_ended(Desk *desk, const char *thread, State state)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->thread_ended)
			(*part)->thread_ended(desk, thread, state);
}

bool
desk_owes_reply(const Desk *desk, const char *thread)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->owes_reply && (*part)->owes_reply(desk, thread))
			return true;
	return false;
}

bool
desk_works_in_private(const Desk *desk, const char *thread)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->works_in_private && (*part)->works_in_private(desk, thread))
			return true;
	return false;
}

void
desk_clock_stepped(Desk *desk, GTimeSpan step)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if ((*part)->clock_stepped)
			(*part)->clock_stepped(desk, step);
}
