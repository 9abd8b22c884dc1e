#include "daemon/run/scheduler.h"

#include "base/id.h"
#include "base/when.h"
#include "daemon/events/events.h"
#include "daemon/memory/unanswered.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/crashes.h"
#include "daemon/run/models.h"
#include "daemon/run/run.h"
#include "state/blockers.h"
#include "sys/alarm.h"
#include "sys/fd_limit.h"

/* `run --once` waits for a retry that is this near. */
#define LINGER (2 * G_TIME_SPAN_SECOND)

#define UNREADABLE_RETRY (15 * G_TIME_SPAN_SECOND)

typedef struct Scheduler {
	GHashTable *runs;         /* by thread */
	GQueue ready[RANK_COUNT]; /* names; a hint, which is checked against the row */
	int working;
	int answering;  /* those of them that the owner waits for */
	int most_runs;  /* that the limit on open files allows */
	bool isolating; /* a thread suspected of crashes runs alone */
	guint kick;
	Alarm *alarm;
	Time linger;
	bool recovered;
} Scheduler;

bool
scheduler_is_active(Desk *desk, const char *thread)
{
	return thread_row_exists(desk->table, thread);
}

Run *
scheduler_find(const Desk *desk, const char *thread)
{
	return desk->scheduler ? g_hash_table_lookup(desk->scheduler->runs, thread)
	                       : NULL;
}

/* Parks a thread that has work, until its transcript is tried again. */
static void
hold_unreadable(Desk *desk, const char *thread, const char *reason)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread);
	if (row->state == STATE_NEW || row->state == STATE_WAITING_EVENT ||
	    (row->state == STATE_WAITING_APPROVAL && !row->hold.kind))
		return;
	thread_row_set(row, STATE_RETRY_SCHEDULED, desk_now(desk), reason);
	thread_row_set_hold(row, (Hold){ .kind = HOLD_TRANSCRIPT });
	row->not_before = desk_now(desk) + UNREADABLE_RETRY;
	scheduler_place(desk, row);
}

Run *
scheduler_open_run(Desk *desk, const char *thread)
{
	Run *run = scheduler_find(desk, thread);
	if (run)
		return run;
	g_autoptr(GError) err = NULL;
	g_autofree char *cause = id_key("transcript/", thread);
	if ((run = run_load(desk, thread, &err))) {
		g_hash_table_insert(desk->scheduler->runs, run->thread->name, run);
		messages_all_clear(desk, cause);
		return run;
	}
	messages_notice(desk, thread, cause,
	    "A transcript cannot be read: %s. Nothing is lost: its thread waits, and goes on "
	    "once that is mended. Until then it cannot be cancelled or started anew.",
	    err->message);
	hold_unreadable(desk, thread, err->message);
	return NULL;
}

static bool
is_paused(const Desk *desk, const ThreadRow *row)
{
	return thread_blockers(desk->table, row, NULL) & BLOCKED_PAUSED;
}

static GQueue *
first_queue(Scheduler *scheduler)
{
	for (Rank rank = 0; rank < RANK_COUNT; rank++)
		if (scheduler->ready[rank].length)
			return &scheduler->ready[rank];
	return NULL;
}

void
scheduler_acquire_worker(Run *run)
{
	run->has_worker = true;
	run->desk->scheduler->working++;
}

/* Background work does not count against the owner, who so never waits behind it. */
static bool
has_free_worker(const Desk *desk, bool for_owner)
{
	const Scheduler *scheduler = desk->scheduler;
	if (for_owner && !scheduler->answering)
		return true;
	return scheduler->working < scheduler->most_runs &&
	    (for_owner ? scheduler->answering : scheduler->working) <
	    desk->config->workers;
}

static bool
has_work_and_worker(const Desk *desk)
{
	Scheduler *scheduler = desk->scheduler;
	const GQueue *queue = first_queue(scheduler);
	return queue && !scheduler->isolating &&
	    has_free_worker(desk, queue == &scheduler->ready[RANK_OWNER]);
}

/* False if nothing more can start for now. */
static bool
start_next(Desk *desk)
{
	Scheduler *scheduler = desk->scheduler;
	GQueue *queue = first_queue(scheduler);
	bool for_owner = queue == &scheduler->ready[RANK_OWNER];
	if (!has_work_and_worker(desk))
		return false;

	g_autoptr(ThreadRow) row = thread_row_load(desk->table, g_queue_peek_head(queue));
	bool due =
	    row->state == STATE_QUEUED && !row->not_before && !is_paused(desk, row);
	if (due && crashes_suspect(row) && scheduler->working)
		return false;
	if (due && !budget_day_allows(desk, !row->interrupted)) {
		alarm_set_by(scheduler->alarm, budget_next_day(desk));
		return false;
	}
	g_free(g_queue_pop_head(queue));
	if (!due)
		return true;

	Run *run = scheduler_open_run(desk, row->name);
	if (!run)
		return true;
	scheduler_acquire_worker(run);
	run->for_owner = for_owner;
	scheduler->answering += for_owner;
	scheduler->isolating = crashes_suspect(row);
	run_start(run, row);
	return true;
}

static gboolean
on_kick(void *data)
{
	Desk *desk = data;
	desk->scheduler->kick = 0;
	while (!desk_is_leaving(desk) && !desk_is_paused(desk, NULL) && start_next(desk))
		continue;
	return G_SOURCE_REMOVE;
}

void
scheduler_kick(Desk *desk)
{
	/* The kick outranks the store's commit, so that an event and the start of its run
	 * share a cycle. */
	Scheduler *scheduler = desk->scheduler;
	if (scheduler && !scheduler->kick && has_work_and_worker(desk))
		scheduler->kick =
		    g_idle_add_full(G_PRIORITY_DEFAULT - 1, on_kick, desk, NULL);
}

static void
enqueue(Desk *desk, const ThreadRow *row)
{
	if (row->state != STATE_QUEUED || row->not_before)
		return;
	g_queue_push_tail(
	    &desk->scheduler->ready[CLAMP(row->rank, 0, RANK_LOW)], g_strdup(row->name));
	scheduler_kick(desk);
}

void
scheduler_place(Desk *desk, ThreadRow *row)
{
	Scheduler *scheduler = desk->scheduler;
	thread_row_save(desk->store, row);
	enqueue(desk, row);
	alarm_set_by(scheduler->alarm, row->indexed_wake);
	if (row->state == STATE_RETRY_SCHEDULED &&
	    row->not_before - desk_now(desk) <= LINGER)
		scheduler->linger = MAX(scheduler->linger, row->not_before);
}

static void
on_published(void *data)
{
	Run *run = data;
	if (--run->pending_releases == 0 && !run->has_worker)
		g_hash_table_remove(run->desk->scheduler->runs, run->thread->name);
}

void
scheduler_release_worker(Run *run)
{
	Scheduler *scheduler = run->desk->scheduler;
	if (run->has_worker) {
		scheduler->working--;
		scheduler->answering -= run->for_owner;
		scheduler->isolating = run->has_worker = run->for_owner = false;
	}
	run->pending_releases++;
	store_then(run->desk->store, on_published, run);
	scheduler_kick(run->desk);
}

static Rank
rank_of(const Event *event)
{
	if (event_is_owners_message(event) || event->debt == DEBT_REPLY ||
	    field_bool(event->outcome, "answering"))
		return RANK_OWNER;
	if (event->priority == PRIORITY_HIGH || event->outcome)
		return RANK_HIGH;
	return event->priority == PRIORITY_LOW ? RANK_LOW : RANK_NORMAL;
}

/* Whether the event changes when, or in which place, the thread runs. */
static bool
queue_for(Desk *desk, ThreadRow *row, const Event *event)
{
	Time window = event->batch && event->priority != PRIORITY_HIGH
	    ? events_window(desk, row->name)
	    : 0;
	if (row->state == STATE_QUEUED && rank_of(event) >= row->rank &&
	    (!row->not_before || window))
		return false;
	if (row->state == STATE_QUEUED && !row->not_before)
		window = 0;
	row->rank =
	    row->state == STATE_QUEUED ? MIN(row->rank, rank_of(event)) : rank_of(event);
	thread_row_set(
	    row, STATE_QUEUED, desk_now(desk), window ? "gathering a batch" : NULL);
	row->not_before = window;
	if (!row->timer)
		row->timer = g_strdup(event->settings.timer);
	return true;
}

void
scheduler_wake(Desk *desk, const Event *event)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, event->thread);
	bool stalled = thread_blockers(desk->table, row, NULL) & BLOCKED_STALLED;
	Run *run = scheduler_find(desk, event->thread);
	if (stalled && !event_is_owners_message(event))
		events_forward(desk, event, "its thread is held up");
	else if (run && run->has_worker)
		run_hear(run, event);
	else if (row->state != STATE_RUNNING && queue_for(desk, row, event))
		scheduler_place(desk, row);
}

bool
scheduler_requeue(Desk *desk, ThreadRow *row)
{
	g_autoptr(GPtrArray) events = events_of(desk, row->name, 100);
	for (guint i = 0; i < events->len; i++) {
		Event event = event_from_json(((const Row *)events->pdata[i])->value);
		queue_for(desk, row, &event);
	}
	return events->len > 0;
}

Debt
scheduler_end_wait(Desk *desk, const char *thread, const char *key)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread);
	int index = waits_find(row->waits, &(Wait){ .key = key });
	Debt debt = waits_get(row->waits, index).debt;
	json_array_remove(row->waits, index);
	thread_row_save(desk->store, row);
	return debt;
}

static void
unblock(Desk *desk, ThreadRow *row)
{
	thread_row_set(row, STATE_QUEUED, desk_now(desk), NULL);
	scheduler_place(desk, row);
}

static char *
describe_timeout(const Desk *desk, const Wait *wait)
{
	if (wait->outage)
		return g_strdup(
		    "A source was down when you last tried it. Try it again now, and finish that work. "
		    "Do not repeat what the owner has been told.");
	if (wait->key)
		return g_strdup_printf(
		    "Your wait is over, and no event with the key %s came.", wait->key);
	g_autofree char *time = when_format(wait->until, desk->config->zone);
	return g_strdup_printf("Your wait is over: the one until %s.", time);
}

static void
wake(Desk *desk, const char *thread)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread);
	g_autoptr(json_t) waits = json_copy(row->waits);
	int index = waits_first_due(waits);
	Wait wait = waits_get(waits, index);
	if (!wait.until || wait.until > desk_now(desk)) {
		unblock(desk, row);
		return;
	}
	json_array_remove(row->waits, index);
	/* One try serves for all the sources that were down. */
	for (size_t i = json_array_size(row->waits); wait.outage && i-- > 0;)
		if (waits_get(row->waits, i).outage)
			json_array_remove(row->waits, i);
	thread_row_save(desk->store, row);
	g_autofree char *text = describe_timeout(desk, &wait);
	events_accept(desk,
	    &(Event){ .thread = thread,
	        .source = "wait",
	        .awaited = true,
	        .text = text,
	        .own = true,
	        .tainted = wait.key && wait.tainted,
	        .private = wait.key && wait.private,
	        .debt = wait.debt });
}

static void
on_alarm(void *data)
{
	Desk *desk = data;
	Time now = desk_now(desk);
	for (;;) {
		g_autofree char *thread = NULL;
		Time when = thread_row_first_wake(desk->table, &thread);
		if (!when || when > now) {
			alarm_set(desk->scheduler->alarm, when);
			break;
		}
		wake(desk, thread);
	}
	if (desk->scheduler->linger <= now)
		desk->scheduler->linger = 0;
	alarm_set_by(desk->scheduler->alarm, desk->scheduler->linger);
	scheduler_kick(desk);
}

void
scheduler_interrupt(Desk *desk)
{
	g_autoptr(GList) runs = g_hash_table_get_values(desk->scheduler->runs);
	for (GList *item = runs; item; item = item->next) {
		Run *run = item->data;
		g_autoptr(ThreadRow) row =
		    thread_row_load(desk->table, run->thread->name);
		if (run->has_worker && (desk_is_leaving(desk) || is_paused(desk, row)))
			run_suspend(run);
	}
}

void
scheduler_release(Desk *desk, Hold hold)
{
	g_autoptr(GPtrArray) rows = thread_row_list(desk->table,
	    STATE_BIT(STATE_WAITING_APPROVAL) | STATE_BIT(STATE_RETRY_SCHEDULED));
	for (guint i = 0; i < rows->len; i++) {
		ThreadRow *row = rows->pdata[i];
		if (hold.kind ? hold_equal(row->hold, hold) : row->interrupted)
			unblock(desk, row);
	}
	scheduler_kick(desk);
}

void
scheduler_verdict(Desk *desk, Hold hold, bool approved)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, hold.name);
	if (!hold_equal(row->hold, hold))
		return;
	if (approved) {
		row->granted = true;
		unblock(desk, row);
		return;
	}
	Run *run = scheduler_open_run(desk, hold.name);
	if (run)
		run_fail(run, "it reached a limit, and was given no more", false);
}

GPtrArray *
scheduler_select(const Desk *desk, const char *thread, const char *timer)
{
	GPtrArray *rows = thread_row_list(desk->table, thread ? 0 : ANY_STATE);
	if (thread && thread_row_exists(desk->table, thread))
		g_ptr_array_add(rows, thread_row_load(desk->table, thread));
	for (guint i = rows->len; i-- > 0;) {
		const ThreadRow *row = rows->pdata[i];
		if (timer && g_strcmp0(row->timer, timer) != 0)
			g_ptr_array_remove_index_fast(rows, i);
	}
	return rows;
}

void
scheduler_renew(Desk *desk, const char *thread)
{
	json_decref(unanswered_take(desk, G_MAXINT64));
	Run *run = scheduler_open_run(desk, thread);
	if (!run)
		return;
	if (run->thread->session.prompt)
		run_record(run, "new", NULL);
	if (!run->has_worker)
		scheduler_release_worker(run);
}

void
scheduler_retry(Desk *desk, const char *thread, const char *timer)
{
	g_autoptr(GPtrArray) rows = scheduler_select(desk, thread, timer);
	for (guint i = 0; i < rows->len; i++) {
		ThreadRow *row = rows->pdata[i];
		if (row->not_before || row->hold.kind)
			unblock(desk, row);
	}
	scheduler_kick(desk);
}

static int
by_age(const void *a, const void *b)
{
	Time x = (*(ThreadRow *const *)a)->since, y = (*(ThreadRow *const *)b)->since;
	return (x > y) - (x < y);
}

static void
resume(Desk *desk)
{
	Scheduler *scheduler = desk->scheduler;
	if (!scheduler->recovered)
		crashes_recover(desk);
	scheduler->recovered = true;
	scheduler_release(desk, (Hold){ .kind = HOLD_TRANSCRIPT });

	for (Rank rank = 0; rank < RANK_COUNT; rank++)
		g_queue_clear_full(&scheduler->ready[rank], g_free);
	g_autoptr(GPtrArray) rows = thread_row_list(desk->table, STATE_BIT(STATE_QUEUED));
	g_ptr_array_sort(rows, by_age);
	bool interrupted = false;
	for (guint i = 0; i < rows->len; i++) {
		enqueue(desk, rows->pdata[i]);
		interrupted |= ((const ThreadRow *)rows->pdata[i])->interrupted;
	}
	/* The inbox is read first: a message in it may steer a run that goes on. */
	if (interrupted) {
		g_clear_handle_id(&scheduler->kick, g_source_remove);
		scheduler->kick =
		    g_idle_add_full(G_PRIORITY_DEFAULT, on_kick, desk, NULL);
	}
	on_alarm(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->scheduler = g_new0(Scheduler, 1);
	desk->scheduler->runs = g_hash_table_new_full(
	    g_str_hash, g_str_equal, NULL, (GDestroyNotify)run_free);
	desk->scheduler->most_runs = (int)fd_limit_runs(G_MAXINT);
	desk->scheduler->alarm = alarm_new(desk->clock, on_alarm, desk);
	return true;
}

static bool
busy(Desk *desk)
{
	const Scheduler *scheduler = desk->scheduler;
	return scheduler->working || scheduler->kick ||
	    (!desk_is_leaving(desk) && scheduler->linger);
}

static void
stop(Desk *desk)
{
	Scheduler *scheduler = desk->scheduler;
	g_hash_table_unref(scheduler->runs);
	for (Rank rank = 0; rank < RANK_COUNT; rank++)
		g_queue_clear_full(&scheduler->ready[rank], g_free);
	g_clear_handle_id(&scheduler->kick, g_source_remove);
	alarm_free(scheduler->alarm);
	g_clear_pointer(&desk->scheduler, g_free);
}

static bool
owes_reply(const Desk *desk, const char *thread)
{
	const Run *run = scheduler_find(desk, thread);
	return run && run->thread->run.answering;
}

/* Moves back-offs and batch windows. Waits and daily limits keep calendar time. */
static void
clock_stepped(Desk *desk, GTimeSpan step)
{
	g_autoptr(GPtrArray) rows = thread_row_list(
	    desk->table, STATE_BIT(STATE_QUEUED) | STATE_BIT(STATE_RETRY_SCHEDULED));
	for (guint i = 0; i < rows->len; i++) {
		ThreadRow *row = rows->pdata[i];
		if (!row->not_before)
			continue;
		row->not_before = time_shift(row->not_before, step);
		thread_row_save(desk->store, row);
	}
	desk->scheduler->linger = time_shift(desk->scheduler->linger, step);
	alarm_set(desk->scheduler->alarm, desk_now(desk));
}

static bool
works_in_private(const Desk *desk, const char *thread)
{
	const Run *run = scheduler_find(desk, thread);
	return run && run->thread->session.private;
}

const Part scheduler_part = {
	.start = start,
	.resume = resume,
	.busy = busy,
	.foreground = true,
	.stop = stop,
	.message_sent = run_note_message,
	.owes_reply = owes_reply,
	.works_in_private = works_in_private,
	.clock_stepped = clock_stepped,
};
