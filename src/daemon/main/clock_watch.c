/*
 * clock_watch.c - see the wall clock part from the time that the machine is awake.
 *
 * Rows hold times on the wall clock. When that is set, or runs on through a suspend,
 * each part moves the waits that should count only time awake. This happens before any
 * other source of the main loop can act on the new time.
 */
#include <time.h>

#include "daemon/main/parts.h"
#include "state/clock_row.h"

/* A smaller difference between two clocks is no step. */
#define LEAST_STEP G_TIME_SPAN_SECOND

#define SAVE_EVERY G_TIME_SPAN_MINUTE

/* Under the default retention a desk wakes at least monthly; a longer gap is suspect. */
#define LONGEST_GAP (60 * G_TIME_SPAN_DAY)

/* How far the wall clock is ahead of two others. */
typedef struct {
	GTimeSpan awake; /* the monotonic clock, which stops in suspend */
	GTimeSpan boot;  /* the one that goes on */
} ClockOffsets;

typedef struct ClockWatch {
	GSource source;
	Desk *desk;
	ClockOffsets offsets;
	gint64 saved;       /* monotonic; 0 until the row is first written */
	GTimeSpan set_back; /* while no daemon ran; the parts are yet to hear of it */
} ClockWatch;

/* Reads the clocks again if the process was held up between the readings. */
static ClockOffsets
read_offsets(const Desk *desk)
{
	for (;;) {
		Time awake = wall_clock_awake(desk->clock), now = desk_now(desk);
		struct timespec boot;
		clock_gettime(CLOCK_BOOTTIME, &boot);
		if (wall_clock_awake(desk->clock) - awake < LEAST_STEP / 10)
			return (
			    ClockOffsets){ now - awake, now - time_from_timespec(boot) };
	}
}

static void
save(ClockWatch *watch, bool leapt)
{
	Desk *desk = watch->desk;
	ClockRow row = clock_row_get(desk->table);
	row.seen = desk_now(desk);
	row.leapt = leapt ? row.seen : row.leapt;
	clock_row_put(desk->store, row);
	watch->saved = g_get_monotonic_time();
}

static bool
has_stepped(const ClockWatch *watch)
{
	const Desk *desk = watch->desk;
	GTimeSpan offset = desk_now(desk) - wall_clock_awake(desk->clock);
	return ABS(offset - watch->offsets.awake) >= LEAST_STEP;
}

/* The row is saved only along with other work, so that an idle desk writes nothing. */
static gboolean
is_due(GSource *source)
{
	const ClockWatch *watch = (ClockWatch *)source;
	return has_stepped(watch) ||
	    (store_is_busy(watch->desk->store) &&
	        (!watch->saved ||
	            g_source_get_time(source) - watch->saved >= SAVE_EVERY));
}

static gboolean
dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	ClockWatch *watch = (ClockWatch *)source;
	ClockOffsets before = watch->offsets, now = read_offsets(watch->desk);
	GTimeSpan step = now.awake - before.awake;
	bool stepped = ABS(step) >= LEAST_STEP;
	save(watch, stepped && ABS(now.boot - before.boot) >= LEAST_STEP);
	if (stepped) {
		watch->offsets = now;
		desk_clock_stepped(watch->desk, step);
	}
	return G_SOURCE_CONTINUE;
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	static const GSourceFuncs funcs = { .check = is_due, .dispatch = dispatch };
	ClockWatch *watch = desk->clock_watch =
	    (ClockWatch *)g_source_new((GSourceFuncs *)&funcs, sizeof(ClockWatch));
	watch->desk = desk;
	watch->offsets = read_offsets(desk);
	g_source_set_priority(&watch->source, G_PRIORITY_HIGH);
	g_source_attach(&watch->source, NULL);

	Time seen = clock_row_get(desk->table).seen;
	GTimeSpan gap = seen ? desk_now(desk) - seen : 0;
	if (gap <= -LEAST_STEP || gap > LONGEST_GAP)
		save(watch, true);
	watch->set_back = gap <= -LEAST_STEP ? gap : 0;
	return true;
}

/* A clock that was set back while no daemon ran would prolong every wait. */
static void
resume(Desk *desk)
{
	GTimeSpan step = desk->clock_watch->set_back;
	desk->clock_watch->set_back = 0;
	if (step)
		desk_clock_stepped(desk, step);
}

static void
stop(Desk *desk)
{
	g_source_destroy(&desk->clock_watch->source);
	g_source_unref(&g_steal_pointer(&desk->clock_watch)->source);
}

const Part clock_watch_part = { .start = start, .resume = resume, .stop = stop };
