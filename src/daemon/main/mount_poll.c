#include "daemon/main/mount_poll.h"

#include "base/mount.h"
#include "daemon/main/parts.h"
#include "state/watched_dirs.h"

/* Each tick polls the urgent folders, and one of the others. */
#define TICK_MS 500

/* A slow mount is polled less: the pause is this many times what a tick took. */
#define PAUSE_FACTOR 10
#define LONGEST_TICK_MS 5000

/* After so many ticks everything is rescanned, since tools/, for one, is not polled. */
#define TICKS_TO_RESCAN 120

typedef struct MountPoll {
	guint64 fingerprints[WATCHED_DIR_COUNT];
	guint tick, ticks;
} MountPoll;

static guint64
poll_dir(Desk *desk, int dir)
{
	guint64 fingerprint = watched_dir_fingerprint(desk->root, dir);
	if (desk->mount_poll && desk->mount_poll->fingerprints[dir] != fingerprint) {
		desk->mount_poll->fingerprints[dir] = fingerprint;
		watch_rescan(desk->watch, watched_dirs[dir]);
	}
	return fingerprint;
}

guint64
mount_poll_catch_up(Desk *desk)
{
	guint64 sum = 0;
	for (int dir = 0; dir < WATCHED_DIR_COUNT; dir++)
		sum += poll_dir(desk, dir);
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
	for (int dir = 0; dir < URGENT_DIR_COUNT; dir++)
		poll_dir(desk, dir);
	poll_dir(desk,
	    URGENT_DIR_COUNT + (int)(ticks % (WATCHED_DIR_COUNT - URGENT_DIR_COUNT)));
	if (ticks % TICKS_TO_RESCAN == 0)
		watch_rescan(desk->watch, NULL);

	gint64 pause =
	    (g_get_monotonic_time() - start) * PAUSE_FACTOR / G_TIME_SPAN_MILLISECOND;
	desk->mount_poll->tick =
	    g_timeout_add(CLAMP(pause, TICK_MS, LONGEST_TICK_MS), on_tick, desk);
	return G_SOURCE_REMOVE;
}

/* It starts before the parts that read these folders, so that no change is missed. */
static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	if (!mount_is_shared(desk->root))
		return true;
	desk->mount_poll = g_new0(MountPoll, 1);
	for (int dir = 0; dir < WATCHED_DIR_COUNT; dir++)
		desk->mount_poll->fingerprints[dir] =
		    watched_dir_fingerprint(desk->root, dir);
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
