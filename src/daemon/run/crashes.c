#include "daemon/run/crashes.h"

#include "daemon/run/run.h"
#include "daemon/run/scheduler.h"

/*
 * A thread that was in this many crashes runs alone, and after this many alone it fails.
 */
#define SUSPICIOUS 2
#define FATAL_CRASHES 3

bool
crashes_suspect(const ThreadRow *row)
{
	return row->suspected >= SUSPICIOUS;
}

/* The threads that a crash left running; an orderly exit leaves none. */
static GPtrArray *
abandoned_rows(const Desk *desk)
{
	/* Skip those in memory: a cancel, obeyed before this, may be settling a call. */
	GPtrArray *rows = thread_row_list(desk->table, STATE_BIT(STATE_RUNNING));
	for (guint i = rows->len; i-- > 0;)
		if (scheduler_find(desk, ((const ThreadRow *)rows->pdata[i])->name))
			g_ptr_array_remove_index(rows, i);
	return rows;
}

void
crashes_recover(Desk *desk)
{
	g_autoptr(GPtrArray) rows = abandoned_rows(desk);
	if (rows->len)
		desk_count(desk, "takeovers", 1);
	for (guint i = 0; i < rows->len; i++) {
		ThreadRow *row = rows->pdata[i];
		row->suspected++;
		row->crashes += rows->len == 1;
		row->interrupted = true;
		thread_row_set(row, STATE_QUEUED, desk_now(desk), "the daemon died");
		thread_row_save(desk->store, row);
		Run *run = row->crashes > FATAL_CRASHES
		    ? scheduler_open_run(desk, row->name)
		    : NULL;
		if (run)
			run_fail(run, "the daemon died each time it ran", true);
	}
}
