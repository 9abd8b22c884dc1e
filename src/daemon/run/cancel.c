#include "daemon/run/cancel.h"

#include "daemon/run/run.h"
#include "daemon/run/scheduler.h"
#include "daemon/run/subtasks.h"
#include "daemon/tools/jobs.h"
#include "state/verb_answer.h"

static void cancel_with_subtasks(Desk *desk, const char *thread);

/* A sub-task whose row is gone sends no report of its cancellation. */
static void
cancel_background(Desk *desk, const char *thread)
{
	g_autoptr(json_t) children = subtasks_drop(desk, thread);
	for (size_t i = 0; i < json_array_size(children); i++)
		cancel_with_subtasks(
		    desk, json_string_value(json_array_get(children, i)));
	jobs_cancel_thread(desk, thread);
}

static void
cancel_with_subtasks(Desk *desk, const char *thread)
{
	cancel_background(desk, thread);
	Run *run =
	    scheduler_is_active(desk, thread) ? scheduler_open_run(desk, thread) : NULL;
	if (run)
		run_cancel(run);
}

void
cancel_threads(Desk *desk, const char *thread, const char *timer)
{
	/* The thread itself may have ended its run, and so have no row. */
	if (thread) {
		cancel_with_subtasks(desk, thread);
		return;
	}
	g_autoptr(GPtrArray) rows = scheduler_select(desk, NULL, timer);
	for (guint i = 0; i < rows->len; i++)
		cancel_with_subtasks(desk, ((const ThreadRow *)rows->pdata[i])->name);
}

void
cancel_current_work(Desk *desk, const char *thread)
{
	StopTarget target = stop_target(desk->table, thread);
	if (target == STOP_TARGET_BACKGROUND)
		cancel_background(desk, thread);
	Run *run = target && scheduler_is_active(desk, thread)
	    ? scheduler_open_run(desk, thread)
	    : NULL;
	if (run)
		run_stop(run);
}
