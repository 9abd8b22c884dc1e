#include "daemon/run/scheduler.h"

#include "base/id.h"
#include "daemon/events/events.h"
#include "daemon/run/budget.h"
#include "daemon/run/models.h"
#include "daemon/run/run.h"
#include "sys/alarm.h"

/*
 * A thread that was in this many crashes runs alone, and after this many alone it fails.
 */
#define SUSPICIOUS 2
#define FATAL_CRASHES 3

/* `run --once` waits for a retry that is this near. */
#define LINGER (2 * G_TIME_SPAN_SECOND)

typedef struct Scheduler {
	GHashTable *runs;         /* by thread */
	GQueue ready[RANK_COUNT]; /* names; a hint, which is checked against the slot */
	int working;
	bool alone;
	guint kick;
	Alarm *alarm;
	Time linger;
	bool recovered;
} Scheduler;

bool
scheduler_is_active(Desk *desk, const char *thread)
{
	g_autofree char *key = id_key("thread/", thread);
	return table_has(desk->table, key);
}

Run *
scheduler_find(const Desk *desk, const char *thread)
{
	return desk->scheduler ? g_hash_table_lookup(desk->scheduler->runs, thread)
	                       : NULL;
}

static Run *
open_run(Desk *desk, const char *thread)
{
	Run *run = scheduler_find(desk, thread);
	if (!run) {
		run = run_load(desk, thread);
		g_hash_table_insert(desk->scheduler->runs, run->thread->name, run);
	}
	return run;
}

static bool
is_paused(const Desk *desk, const ThreadRow *slot)
{
	g_autofree char *timer =
	    slot->timer ? id_key("paused/timer/", slot->timer) : NULL;
	return desk_is_paused(desk, slot->name) ||
	    (timer && table_has(desk->table, timer));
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
	run->working = true;
	run->desk->scheduler->working++;
}

/* False if nothing more can start for now. */
static bool
start_next(Desk *desk)
{
	Scheduler *scheduler = desk->scheduler;
	GQueue *queue = first_queue(scheduler);
	if (!queue || scheduler->alone || scheduler->working >= desk->config->workers)
		return false;

	g_autoptr(ThreadRow) slot =
	    thread_row_load(desk->table, g_queue_peek_head(queue));
	bool due =
	    slot->state == STATE_QUEUED && !slot->not_before && !is_paused(desk, slot);
	if (due && slot->suspected >= SUSPICIOUS && scheduler->working)
		return false;
	if (due && !budget_day_allows(desk, !slot->interrupted)) {
		alarm_set_by(scheduler->alarm, budget_next_day(desk));
		return false;
	}
	g_free(g_queue_pop_head(queue));
	if (!due)
		return true;

	Run *run = open_run(desk, slot->name);
	scheduler_acquire_worker(run);
	scheduler->alone = slot->suspected >= SUSPICIOUS;
	run_start(run, slot);
	return true;
}

static gboolean
on_kick(void *data)
{
	Desk *desk = data;
	desk->scheduler->kick = 0;
	while (!desk->leaving && !desk_is_paused(desk, NULL) && start_next(desk))
		continue;
	return G_SOURCE_REMOVE;
}

void
scheduler_kick(Desk *desk)
{
	/* Ahead of the store, so that an event and the start of its run share a cycle. */
	Scheduler *scheduler = desk->scheduler;
	if (scheduler && !scheduler->kick && first_queue(scheduler))
		scheduler->kick =
		    g_idle_add_full(G_PRIORITY_DEFAULT - 1, on_kick, desk, NULL);
}

static void
line_up(Desk *desk, const ThreadRow *slot)
{
	if (slot->state != STATE_QUEUED || slot->not_before)
		return;
	g_queue_push_tail(&desk->scheduler->ready[CLAMP(slot->rank, 0, RANK_LOW)],
	    g_strdup(slot->name));
	scheduler_kick(desk);
}

void
scheduler_place(Desk *desk, ThreadRow *slot)
{
	Scheduler *scheduler = desk->scheduler;
	thread_row_save(desk->store, slot);
	line_up(desk, slot);
	alarm_set_by(scheduler->alarm, slot->indexed_wake);
	if (slot->state == STATE_RETRY_SCHEDULED &&
	    slot->not_before - desk_now(desk) <= LINGER)
		scheduler->linger = MAX(scheduler->linger, slot->not_before);
}

static void
on_published(void *data)
{
	Run *run = data;
	if (--run->dismissals == 0 && !run->working)
		g_hash_table_remove(run->desk->scheduler->runs, run->thread->name);
}

void
scheduler_release_worker(Run *run)
{
	Scheduler *scheduler = run->desk->scheduler;
	if (run->working) {
		scheduler->working--;
		scheduler->alone = run->working = false;
	}
	run->dismissals++;
	store_then(run->desk->store, on_published, run);
	scheduler_kick(run->desk);
}

static Rank
rank_of(const Event *event)
{
	if (event_is_owners_message(event))
		return RANK_OWNER;
	if (event->priority == PRIORITY_HIGH || event->outcome)
		return RANK_HIGH;
	return event->priority == PRIORITY_LOW ? RANK_LOW : RANK_NORMAL;
}

/* Whether the event changes when, or in which place, the thread runs. */
static bool
queue_for(Desk *desk, ThreadRow *slot, const Event *event)
{
	Time window = event->batch && event->priority != PRIORITY_HIGH
	    ? events_window(desk, slot->name)
	    : 0;
	if (slot->state == STATE_QUEUED && rank_of(event) >= slot->rank &&
	    (!slot->not_before || window))
		return false;
	if (slot->state == STATE_QUEUED && !slot->not_before)
		window = 0;
	slot->rank = slot->state == STATE_QUEUED ? MIN(slot->rank, rank_of(event))
	                                         : rank_of(event);
	thread_row_set(
	    slot, STATE_QUEUED, desk_now(desk), window ? "gathering a batch" : NULL);
	slot->not_before = window;
	if (!slot->timer)
		slot->timer = g_strdup(field_str(event->settings, "timer"));
	return true;
}

void
scheduler_wake(Desk *desk, const Event *event)
{
	g_autoptr(ThreadRow) slot = thread_row_load(desk->table, event->thread);
	bool stalled = slot->state == STATE_RETRY_SCHEDULED ||
	    (slot->state == STATE_WAITING_APPROVAL && slot->hold);
	if (stalled && !event_is_owners_message(event))
		events_forward(desk, event, "its thread is held up");
	else if (slot->state != STATE_RUNNING && queue_for(desk, slot, event))
		scheduler_place(desk, slot);
}

bool
scheduler_requeue(Desk *desk, ThreadRow *slot)
{
	g_autoptr(GPtrArray) rows = events_of(desk, slot->name, 100);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		queue_for(desk, slot, &event);
	}
	return rows->len > 0;
}

json_t *
scheduler_waiters(Desk *desk, const char *key)
{
	g_autofree char *prefix = thread_row_await_prefix(key);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 0);
	json_t *names = json_array();
	for (guint i = 0; i < rows->len; i++)
		json_array_append(names, ((const Row *)rows->pdata[i])->value);
	return names;
}

bool
scheduler_end_wait(Desk *desk, const char *thread)
{
	g_autoptr(ThreadRow) slot = thread_row_load(desk->table, thread);
	bool owed = slot->owes_reply;
	slot->until = slot->owes_reply = 0;
	thread_row_set_text(&slot->key, NULL);
	thread_row_save(desk->store, slot);
	return owed;
}

static void
go_on(Desk *desk, ThreadRow *slot)
{
	thread_row_set(slot, STATE_QUEUED, desk_now(desk), NULL);
	scheduler_place(desk, slot);
}

static void
wake(Desk *desk, const char *thread)
{
	g_autoptr(ThreadRow) slot = thread_row_load(desk->table, thread);
	if (!slot->until || slot->until > desk_now(desk)) {
		go_on(desk, slot);
		return;
	}
	g_autofree char *text = slot->key
	    ? g_strdup_printf(
	          "Your wait is over, and no event with the key %s came.", slot->key)
	    : g_strdup("Your wait is over.");
	bool owed = scheduler_end_wait(desk, thread);
	events_accept(desk,
	    &(Event){ .thread = thread,
	        .source = "wait",
	        .text = text,
	        .own = true,
	        .message = owed });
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
		g_autoptr(ThreadRow) slot =
		    thread_row_load(desk->table, run->thread->name);
		if (run->working && (desk->leaving || is_paused(desk, slot)))
			run_suspend(run);
	}
}

void
scheduler_release(Desk *desk, const char *hold)
{
	g_autoptr(GPtrArray) slots =
	    thread_row_list(desk->table, hold ? "\"hold\":" : "\"interrupted\":");
	for (guint i = 0; i < slots->len; i++) {
		ThreadRow *slot = slots->pdata[i];
		if (slot->state != STATE_RUNNING && slot->state != STATE_QUEUED &&
		    (!hold || g_strcmp0(slot->hold, hold) == 0))
			go_on(desk, slot);
	}
	scheduler_kick(desk);
}

void
scheduler_verdict(Desk *desk, const char *thread, const char *hold, bool approved)
{
	g_autoptr(ThreadRow) slot = thread_row_load(desk->table, thread);
	if (g_strcmp0(slot->hold, hold) != 0)
		return;
	if (approved) {
		slot->granted = true;
		go_on(desk, slot);
	} else {
		run_fail(open_run(desk, thread),
		    "it reached a limit, and was given no more", false);
	}
}

static GPtrArray *
select_slots(const Desk *desk, const char *thread, const char *timer)
{
	/* Only rows that hold the name are parsed. */
	g_autoptr(json_t) name = json_string(thread ? thread : timer);
	g_autofree char *needle = name ? json_to_text(name) : NULL;
	GPtrArray *slots = thread_row_list(desk->table, needle);
	for (guint i = slots->len; i-- > 0;) {
		const ThreadRow *slot = slots->pdata[i];
		if ((thread && !g_str_equal(slot->name, thread)) ||
		    (timer && g_strcmp0(slot->timer, timer) != 0))
			g_ptr_array_remove_index_fast(slots, i);
	}
	return slots;
}

void
scheduler_cancel(Desk *desk, const char *thread, const char *timer)
{
	g_autoptr(GPtrArray) slots = select_slots(desk, thread, timer);
	for (guint i = 0; i < slots->len; i++)
		run_cancel(open_run(desk, ((const ThreadRow *)slots->pdata[i])->name));
}

void
scheduler_retry(Desk *desk, const char *thread, const char *timer)
{
	g_autoptr(GPtrArray) slots = select_slots(desk, thread, timer);
	for (guint i = 0; i < slots->len; i++) {
		ThreadRow *slot = slots->pdata[i];
		if (slot->not_before || slot->hold)
			go_on(desk, slot);
	}
	scheduler_kick(desk);
}

/* A daemon that leaves in order leaves no thread running. */
static GPtrArray *
abandoned_slots(const Desk *desk)
{
	/* Control orders come first, so a cancel may be settling a call already. */
	GPtrArray *slots = thread_row_list(desk->table, "\"state\":\"running\"");
	for (guint i = slots->len; i-- > 0;)
		if (scheduler_find(desk, ((const ThreadRow *)slots->pdata[i])->name))
			g_ptr_array_remove_index(slots, i);
	return slots;
}

static void
recover(Desk *desk)
{
	g_autoptr(GPtrArray) slots = abandoned_slots(desk);
	if (slots->len)
		desk_count(desk, "takeovers", 1);
	for (guint i = 0; i < slots->len; i++) {
		ThreadRow *slot = slots->pdata[i];
		slot->suspected++;
		slot->crashes += slots->len == 1;
		slot->interrupted = true;
		thread_row_set(slot, STATE_QUEUED, desk_now(desk), "the daemon died");
		thread_row_save(desk->store, slot);
		if (slot->crashes > FATAL_CRASHES)
			run_fail(open_run(desk, slot->name),
			    "the daemon died each time it ran", true);
	}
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
		recover(desk);
	scheduler->recovered = true;

	for (Rank rank = 0; rank < RANK_COUNT; rank++)
		g_queue_clear_full(&scheduler->ready[rank], g_free);
	g_autoptr(GPtrArray) slots = thread_row_list(desk->table, "\"state\":\"queued\"");
	g_ptr_array_sort(slots, by_age);
	for (guint i = 0; i < slots->len; i++)
		line_up(desk, slots->pdata[i]);
	on_alarm(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->scheduler = g_new0(Scheduler, 1);
	desk->scheduler->runs = g_hash_table_new_full(
	    g_str_hash, g_str_equal, NULL, (GDestroyNotify)run_free);
	desk->scheduler->alarm = alarm_new(on_alarm, desk);
	return true;
}

static bool
busy(Desk *desk)
{
	const Scheduler *scheduler = desk->scheduler;
	return scheduler->working || scheduler->kick ||
	    (!desk->leaving && scheduler->linger);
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

const Part scheduler_part = {
	.start = start,
	.resume = resume,
	.busy = busy,
	.foreground = true,
	.stop = stop,
	.message_sent = run_note_message,
	.owes_reply = owes_reply,
};
