#include "daemon/main/mount_poll.h"

#include "base/mount.h"
#include "daemon/main/parts.h"
#include "state/watched_dirs.h"

/* Each tick looks at the front doors and at one of the others. */
#define TICK_MS 500

/* A slow mount is polled less: the pause is this many times what a tick took. */
#define RESTRAINT 10
#define LONGEST_TICK_MS 5000

/* After so many, everything is read again: tools, for one, lie behind no door. */
#define TICKS_TO_RESCAN 120

typedef struct MountPoll {
	guint64 prints[WATCHED_DIR_COUNT];
	guint tick, ticks;
} MountPoll;

static guint64
look_at(Desk *desk, int door)
{
	guint64 print = watched_dir_fingerprint(desk->root, door);
	if (desk->mount_poll && desk->mount_poll->prints[door] != print) {
		desk->mount_poll->prints[door] = print;
		watch_rescan(desk->watch, watched_dirs[door]);
	}
	return print;
}

guint64
mount_poll_catch_up(Desk *desk)
{
	guint64 sum = 0;
	for (int door = 0; door < WATCHED_DIR_COUNT; door++)
		sum += look_at(desk, door);
	watch_drain(desk->watch);
	return sum;
}

static gboolean
on_tick(void *data)
{
	Desk *desk = data;
	guint ticks = ++desk->mount_poll->ticks;
	gint64 start = g_get_monotonic_time();
	if (!store_confirm(desk->store))
		return G_SOURCE_CONTINUE;
	for (int door = 0; door < FRONT_DOORS; door++)
		look_at(desk, door);
	look_at(desk, FRONT_DOORS + (int)(ticks % (WATCHED_DIR_COUNT - FRONT_DOORS)));
	if (ticks % TICKS_TO_RESCAN == 0)
		watch_rescan(desk->watch, NULL);

	gint64 pause =
	    (g_get_monotonic_time() - start) * RESTRAINT / G_TIME_SPAN_MILLISECOND;
	desk->mount_poll->tick =
	    g_timeout_add(CLAMP(pause, TICK_MS, LONGEST_TICK_MS), on_tick, desk);
	return G_SOURCE_REMOVE;
}

/* Before the parts that read the doors, so that no change falls in between. */
static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	if (!mount_is_shared(desk->root))
		return true;
	desk->mount_poll = g_new0(MountPoll, 1);
	for (int door = 0; door < WATCHED_DIR_COUNT; door++)
		desk->mount_poll->prints[door] =
		    watched_dir_fingerprint(desk->root, door);
	desk->mount_poll->tick = g_timeout_add(TICK_MS, on_tick, desk);
	return true;
}

static void
stop(Desk *desk)
{
	if (desk->mount_poll)
		g_source_remove(desk->mount_poll->tick);
	g_clear_pointer(&desk->mount_poll, g_free);
}

const Part mount_poll_part = { .start = start, .stop = stop };
