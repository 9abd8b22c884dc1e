#include "fleet/worker_queue.h"

#include "daemon/main/idle_exit.h"

/* How long a worker has to make room, before it is stopped; and then, to stop. */
#define PATIENCE (15 * G_TIME_SPAN_MINUTE)
#define EVICTION_SECONDS 30

typedef struct {
	const Worker *worker;
	gint64 asked; /* monotonic: when it was asked to make room, or 0 */
} Seat;

struct WorkerQueue {
	guint places;
	LineTurn *turn;
	GQueue waiting;
	GArray *seats;
	guint caller, evictor;
	bool closed;
};

WorkerQueue *
worker_queue_new(int places, LineTurn *turn)
{
	WorkerQueue *line = g_new(WorkerQueue, 1);
	*line = (WorkerQueue){ .places = places,
		.turn = turn,
		.seats = g_array_new(FALSE, FALSE, sizeof(Seat)) };
	return line;
}

void
worker_queue_free(WorkerQueue *line)
{
	g_clear_handle_id(&line->caller, g_source_remove);
	g_clear_handle_id(&line->evictor, g_source_remove);
	g_queue_clear(&line->waiting);
	g_array_unref(line->seats);
	g_free(line);
}

static gboolean
evict_laggards(void *data)
{
	WorkerQueue *line = data;
	if (!line->waiting.length) {
		line->evictor = 0;
		return G_SOURCE_REMOVE;
	}
	for (guint i = 0; i < line->seats->len; i++) {
		const Seat *seat = &g_array_index(line->seats, Seat, i);
		GTimeSpan late = g_get_monotonic_time() - seat->asked - PATIENCE;
		bool was_told = late > EVICTION_SECONDS * G_TIME_SPAN_SECOND;
		if (seat->asked && late > 0)
			worker_signal(seat->worker, was_told ? SIGKILL : SIGTERM);
	}
	return G_SOURCE_CONTINUE;
}

/* All are asked, since we cannot tell which of them will be done first. */
static void
ask_for_room(WorkerQueue *line)
{
	for (guint i = 0; i < line->seats->len; i++) {
		Seat *seat = &g_array_index(line->seats, Seat, i);
		if (seat->asked)
			continue;
		seat->asked = g_get_monotonic_time();
		worker_signal(seat->worker, NAP_SIGNAL);
	}
	if (!line->evictor)
		line->evictor =
		    g_timeout_add_seconds(EVICTION_SECONDS, evict_laggards, line);
}

static gboolean
call_next(void *data)
{
	WorkerQueue *line = data;
	bool wanted = line->waiting.length && !line->closed;
	if (wanted && line->seats->len < line->places) {
		line->turn(g_queue_pop_head(&line->waiting));
		return G_SOURCE_CONTINUE;
	}
	if (wanted)
		ask_for_room(line);
	line->caller = 0;
	return G_SOURCE_REMOVE;
}

static void
call_soon(WorkerQueue *line)
{
	if (!line->caller)
		line->caller = g_idle_add_full(G_PRIORITY_DEFAULT, call_next, line, NULL);
}

void
worker_queue_join(WorkerQueue *line, void *member)
{
	g_queue_push_tail(&line->waiting, member);
	call_soon(line);
}

void
worker_queue_promote(WorkerQueue *line, void *member)
{
	if (g_queue_remove(&line->waiting, member))
		g_queue_push_head(&line->waiting, member);
}

void
worker_queue_start(WorkerQueue *line, const Worker *worker)
{
	Seat seat = { .worker = worker };
	g_array_append_val(line->seats, seat);
}

void
worker_queue_finish(WorkerQueue *line, const Worker *worker)
{
	for (guint i = 0; i < line->seats->len; i++)
		if (g_array_index(line->seats, Seat, i).worker == worker)
			g_array_remove_index_fast(line->seats, i);
	call_soon(line);
}

guint
worker_queue_waiting(const WorkerQueue *line)
{
	return line->waiting.length;
}

guint
worker_queue_running(const WorkerQueue *line)
{
	return line->seats->len;
}

void
worker_queue_close(WorkerQueue *line, int signal)
{
	line->closed = true;
	for (guint i = 0; i < line->seats->len; i++)
		worker_signal(g_array_index(line->seats, Seat, i).worker, signal);
}
