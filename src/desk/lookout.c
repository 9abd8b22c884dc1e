#include "desk/lookout.h"

#include "base/mount.h"
#include "desk/doors.h"
#include "desk/parts.h"

/* Each tick looks at the front doors and at one of the others. */
#define TICK_MS 500

/* A slow mount is polled less: the pause is this many times what a tick took. */
#define RESTRAINT 10
#define LONGEST_TICK_MS 5000

/* After so many, everything is read again: tools, for one, lie behind no door. */
#define TICKS_TO_RESCAN 120

typedef struct Lookout {
	guint64 prints[DOOR_COUNT];
	guint tick, ticks;
} Lookout;

static guint64
look_at(Desk *desk, int door)
{
	guint64 print = door_print(desk->root, door);
	if (desk->lookout && desk->lookout->prints[door] != print) {
		desk->lookout->prints[door] = print;
		watch_rescan(desk->watch, doors[door]);
	}
	return print;
}

guint64
lookout_catch_up(Desk *desk)
{
	guint64 sum = 0;
	for (int door = 0; door < DOOR_COUNT; door++)
		sum += look_at(desk, door);
	watch_drain(desk->watch);
	return sum;
}

static gboolean
on_tick(void *data)
{
	Desk *desk = data;
	guint ticks = ++desk->lookout->ticks;
	gint64 start = g_get_monotonic_time();
	if (!store_confirm(desk->store))
		return G_SOURCE_CONTINUE;
	for (int door = 0; door < FRONT_DOORS; door++)
		look_at(desk, door);
	look_at(desk, FRONT_DOORS + (int)(ticks % (DOOR_COUNT - FRONT_DOORS)));
	if (ticks % TICKS_TO_RESCAN == 0)
		watch_rescan(desk->watch, NULL);

	gint64 pause =
	    (g_get_monotonic_time() - start) * RESTRAINT / G_TIME_SPAN_MILLISECOND;
	desk->lookout->tick =
	    g_timeout_add(CLAMP(pause, TICK_MS, LONGEST_TICK_MS), on_tick, desk);
	return G_SOURCE_REMOVE;
}

/* Before the parts that read the doors, so that no change falls in between. */
static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	if (!mount_is_shared(desk->root))
		return true;
	desk->lookout = g_new0(Lookout, 1);
	for (int door = 0; door < DOOR_COUNT; door++)
		desk->lookout->prints[door] = door_print(desk->root, door);
	desk->lookout->tick = g_timeout_add(TICK_MS, on_tick, desk);
	return true;
}

static void
stop(Desk *desk)
{
	if (desk->lookout)
		g_source_remove(desk->lookout->tick);
	g_clear_pointer(&desk->lookout, g_free);
}

const Part lookout_part = { .start = start, .stop = stop };
