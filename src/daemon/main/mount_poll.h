/*
 * mount_poll.h - on a shared mount, see what inotify cannot hear.
 *
 * It polls the watched folders, and checks as often that the lease still holds.
 * On a local disk it makes no wake-up.
 */
#pragma once

#include "daemon/desk/desk.h"

/* Tells the watch's listeners of all that has changed. Returns the fingerprint. */
guint64 mount_poll_catch_up(Desk *desk);
