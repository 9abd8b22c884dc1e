#include "state/blockers.h"

#include "state/pause.h"

unsigned
thread_blockers(const Table *table, const ThreadRow *row, const char *today)
{
	unsigned blockers = 0;
	if (pause_is_set(table, PAUSE_DESK, NULL))
		blockers |= BLOCKED_DESK_PAUSED;
	if (pause_is_set(table, PAUSE_THREAD, row->name))
		blockers |= BLOCKED_THREAD_PAUSED;
	if (pause_is_set(table, PAUSE_TIMER, row->timer))
		blockers |= BLOCKED_TIMER_PAUSED;
	if (row->state == STATE_RETRY_SCHEDULED)
		blockers |= row->hold.kind == HOLD_TRANSCRIPT ? BLOCKED_BY_TRANSCRIPT
		                                              : BLOCKED_BY_MODEL;
	if (row->state == STATE_WAITING_APPROVAL && row->hold.kind)
		blockers |=
		    row->hold.kind == HOLD_LOGIN ? BLOCKED_BY_LOGIN : BLOCKED_BY_LIMIT;
	if (row->state == STATE_QUEUED && today &&
	    hold_was_asked(table, (Hold){ .kind = HOLD_DAY }, today))
		blockers |= BLOCKED_BY_DAY_BUDGET;
	return blockers;
}
