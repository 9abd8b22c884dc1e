#include "daemon/run/outage.h"

#include "daemon/outbox/send.h"
#include "daemon/run/scheduler.h"
#include "state/timer_row.h"

static const GTimeSpan delays[] = { 15 * G_TIME_SPAN_MINUTE, G_TIME_SPAN_HOUR,
	4 * G_TIME_SPAN_HOUR };

static bool
is_timers_work(const Call *call)
{
	return call->context && call->debt != DEBT_REPLY && !call->settings->parent &&
	    (call->settings->timer || call->debt);
}

char *
outage_begin(const Call *call, const char *cause)
{
	if (!is_timers_work(call))
		return g_strdup("If it matters, use wait, and try again later.");
	gint64 tries = call->context->self_wakes;
	if (tries >= (gint64)G_N_ELEMENTS(delays))
		return g_strdup("This was the last try: tell the owner what is missing.");

	/* A thread that still waited would cost the timer its next slot. */
	Desk *desk = call->desk;
	Time now = desk_now(desk);
	Time next = call->settings->timer
	    ? timer_row_next(desk->table, call->settings->timer)
	    : 0;
	if (next && next < now + 2 * delays[tries])
		return g_strdup("The timer's next run will try again.");

	g_autoptr(ThreadRow) row = thread_row_load(desk->table, call->thread);
	Wait wait = { .outage = cause, .until = now + delays[tries], .debt = call->debt };
	/* Sources that are down together are tried together. */
	for (size_t i = 0; i < json_array_size(row->waits); i++)
		if (waits_get(row->waits, i).outage)
			wait.until = waits_get(row->waits, i).until;
	waits_put(row->waits, wait);
	scheduler_place(desk, row);
	g_autofree char *delay = duration_format(delays[tries]);
	return g_strdup_printf("You will be woken in %s to try again.", delay);
}

void
outage_end(const Call *call, const char *cause)
{
	Desk *desk = call->desk;
	if (!messages_has_told(desk, cause))
		return;
	messages_all_clear(desk, cause);
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, call->thread);
	int index = waits_find(row->waits, &(Wait){ .outage = cause });
	if (index >= 0 && call->context) {
		json_array_remove(row->waits, index);
		thread_row_save(desk->store, row);
	}
}
