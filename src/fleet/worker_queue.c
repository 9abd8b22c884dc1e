#include "fleet/worker_queue.h"

#include "daemon/main/idle_exit.h"

/* How long a worker has to make room, before it is stopped; and then, to stop. */
#define GRACE_PERIOD (15 * G_TIME_SPAN_MINUTE)
#define EVICTION_SECONDS 30

typedef struct {
	const Worker *worker;
	gint64 asked; /* monotonic: when it was asked to make room, or 0 */
} RunningWorker;

struct WorkerQueue {
	guint capacity;
	WorkerQueueTurn *turn;
	GQueue waiting;
	GArray *workers;
	guint dispatcher, evictor;
	bool closed;
};

WorkerQueue *
worker_queue_new(int capacity, WorkerQueueTurn *turn)
{
	WorkerQueue *queue = g_new(WorkerQueue, 1);
	*queue = (WorkerQueue){ .capacity = capacity,
		.turn = turn,
		.workers = g_array_new(FALSE, FALSE, sizeof(RunningWorker)) };
	return queue;
}

void
worker_queue_free(WorkerQueue *queue)
{
	g_clear_handle_id(&queue->dispatcher, g_source_remove);
	g_clear_handle_id(&queue->evictor, g_source_remove);
	g_queue_clear(&queue->waiting);
	g_array_unref(queue->workers);
	g_free(queue);
}

static gboolean
evict_overdue(void *data)
{
	WorkerQueue *queue = data;
	if (!queue->waiting.length) {
		queue->evictor = 0;
		return G_SOURCE_REMOVE;
	}
	for (guint i = 0; i < queue->workers->len; i++) {
		const RunningWorker *running =
		    &g_array_index(queue->workers, RunningWorker, i);
		GTimeSpan late = g_get_monotonic_time() - running->asked - GRACE_PERIOD;
		bool was_told = late > EVICTION_SECONDS * G_TIME_SPAN_SECOND;
		if (running->asked && late > 0)
			worker_signal(running->worker, was_told ? SIGKILL : SIGTERM);
	}
	return G_SOURCE_CONTINUE;
}

/* Asks every worker to exit when idle, since we cannot tell which will be first. */
static void
ask_for_room(WorkerQueue *queue)
{
	for (guint i = 0; i < queue->workers->len; i++) {
		RunningWorker *running = &g_array_index(queue->workers, RunningWorker, i);
		if (running->asked)
			continue;
		running->asked = g_get_monotonic_time();
		worker_signal(running->worker, NAP_SIGNAL);
	}
	if (!queue->evictor)
		queue->evictor =
		    g_timeout_add_seconds(EVICTION_SECONDS, evict_overdue, queue);
}

static gboolean
dispatch_next(void *data)
{
	WorkerQueue *queue = data;
	bool wanted = queue->waiting.length && !queue->closed;
	if (wanted && queue->workers->len < queue->capacity) {
		queue->turn(g_queue_pop_head(&queue->waiting));
		return G_SOURCE_CONTINUE;
	}
	if (wanted)
		ask_for_room(queue);
	queue->dispatcher = 0;
	return G_SOURCE_REMOVE;
}

static void
dispatch_soon(WorkerQueue *queue)
{
	if (!queue->dispatcher)
		queue->dispatcher =
		    g_idle_add_full(G_PRIORITY_DEFAULT, dispatch_next, queue, NULL);
}

void
worker_queue_join(WorkerQueue *queue, void *member)
{
	g_queue_push_tail(&queue->waiting, member);
	dispatch_soon(queue);
}

void
worker_queue_promote(WorkerQueue *queue, void *member)
{
	if (g_queue_remove(&queue->waiting, member))
		g_queue_push_head(&queue->waiting, member);
}

void
worker_queue_start(WorkerQueue *queue, const Worker *worker)
{
	RunningWorker running = { .worker = worker };
	g_array_append_val(queue->workers, running);
}

void
worker_queue_finish(WorkerQueue *queue, const Worker *worker)
{
	for (guint i = 0; i < queue->workers->len; i++)
		if (g_array_index(queue->workers, RunningWorker, i).worker == worker)
			g_array_remove_index_fast(queue->workers, i);
	dispatch_soon(queue);
}

guint
worker_queue_waiting(const WorkerQueue *queue)
{
	return queue->waiting.length;
}

guint
worker_queue_running(const WorkerQueue *queue)
{
	return queue->workers->len;
}

void
worker_queue_close(WorkerQueue *queue, int signal)
{
	queue->closed = true;
	for (guint i = 0; i < queue->workers->len; i++)
		worker_signal(
		    g_array_index(queue->workers, RunningWorker, i).worker, signal);
}
