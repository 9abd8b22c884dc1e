/*
 * mount.h - file systems that other machines write too.
 *
 * There inotify and file leases know only this machine, a mapped file can vanish,
 * and a lock is lost with the connection.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Whether fd lies on FUSE, as GlusterFS does, or on a network file system. */
bool mount_is_shared(int fd);
